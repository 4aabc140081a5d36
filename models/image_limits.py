"""The largest image that is decoded. A file of a few bytes can declare any size."""

import os

MAX_PIXELS = 1 << 28
MAX_SIDE_PX = 1 << 17
MAX_FILE_MIB = 2048


def limit_decoders() -> None:
    """Makes OpenCV refuse by the file's header. It reads these once, so call this before it is imported."""
    os.environ["OPENCV_IO_MAX_IMAGE_PIXELS"] = str(MAX_PIXELS)
    os.environ["OPENCV_IO_MAX_IMAGE_WIDTH"] = os.environ["OPENCV_IO_MAX_IMAGE_HEIGHT"] = str(MAX_SIDE_PX)
