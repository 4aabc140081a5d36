"""What others would run on the same frames, on every core. Each gives seconds a frame."""

import statistics
import time

import cv2
import numpy as np
import onnxruntime
import supervision
import torch
from safetensors.torch import load_file

from models.contrast import local_contrast
from models.manifest import SHIPPED, Tiling
from models.networks.unet import UNet
from models.training.courses import load_recipe
from models.training.export import to_onnx
from pipeline.machine import cores

TILE_PX = 256


def seconds(work, inputs):
    work(inputs[0])
    times = []
    for each in inputs:
        began = time.perf_counter()
        work(each)
        times.append(time.perf_counter() - began)
    return statistics.fmean(times)


def linenet():
    network = load_recipe(SHIPPED / "linenet/recipe.toml").network.build().eval()
    network.load_state_dict(load_file(SHIPPED / "linenet/weights.safetensors"))
    return network


def contrast(image, multiple=32):
    out = np.zeros([-(-side // multiple) * multiple for side in image.shape], np.int8)
    local_contrast(image, out)
    return out[None]


@torch.inference_mode()
def usual_script(frames):
    """The same crack weights in PyTorch, under supervision's slicer as it comes. It decodes and records nothing."""
    torch.set_num_threads(cores())
    network = linenet()

    def boxes(tile):
        cells = network(torch.from_numpy(contrast(np.ascontiguousarray(tile[..., 0]))).float())
        mask = torch.nn.functional.pixel_shuffle(cells.permute(0, 3, 1, 2), 4)[0, 0] > 0
        stats = cv2.connectedComponentsWithStats(mask[: tile.shape[0], : tile.shape[1]].numpy().astype(np.uint8))[2][1:]
        corners = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(np.float32)
        return supervision.Detections(corners, confidence=np.ones(len(stats)), class_id=np.zeros(len(stats), int))

    return seconds(supervision.InferenceSlicer(boxes), [frame[..., None] for frame in frames])


@torch.inference_mode()
def full_size_unet(frames, dta):
    """From a sample of tiles, with no overlap. Its weights are random, which changes no timing."""
    torch.set_num_threads(cores())
    tiles = [torch.from_numpy(contrast(frame[:TILE_PX, :TILE_PX].copy())).float() for frame in frames[:2]]
    return seconds(UNet(64, 1, dta=dta).eval(), tiles) * frames[0].size / TILE_PX**2


def onnx_runtime(frames):
    """The crack network's forward pass in FP32, and nothing else."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    graph = to_onnx(linenet(), Tiling(), "logits", {1: "rows", 2: "columns"}).SerializeToString()
    session = onnxruntime.InferenceSession(graph, options)
    return seconds(lambda each: session.run(None, {"image": each}), [contrast(frame) for frame in frames])


PEERS = {
    "The usual script": usual_script,
    "The bare forward pass in ONNX Runtime FP32": onnx_runtime,
    "The papers' U-Net": lambda frames: full_size_unet(frames, dta=False),
    "The papers' DTA-Unet": lambda frames: full_size_unet(frames, dta=True),
}
