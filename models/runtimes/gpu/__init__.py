"""TensorRT engines, with pycuda for memory and streams. Only `extra` can be imported without the gpu extra."""
