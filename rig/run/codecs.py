"""How a frame's pixels are stored."""

import cv2
import numpy as np
import zstandard

from rig.config import Codec
from rig.devices import Pixels

# Rows are differenced within bands, so that decoding takes 64 array additions and not one for each row.
_BAND_ROWS = 64
# Sensor noise has no repeats worth searching for: all the gain is in the entropy coder.
_ZSTD = zstandard.ZstdCompressionParameters(
    strategy=zstandard.STRATEGY_FAST, window_log=17, hash_log=8, search_log=1, min_match=7, target_length=0
)


def encode(pixels: Pixels, codec: Codec, jpeg_quality: int) -> memoryview:
    match codec:
        case "raw":
            return np.ascontiguousarray(pixels).reshape(-1).data
        case "jpeg":
            return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1].reshape(-1).data
        case "lossless":
            steps = np.empty(pixels.shape, np.uint8)
            np.subtract(pixels[1:], pixels[:-1], out=steps[1:])
            steps[::_BAND_ROWS] = pixels[::_BAND_ROWS]
            return memoryview(zstandard.ZstdCompressor(compression_params=_ZSTD).compress(steps.data))


def decode(payload: bytes, codec: Codec, into: Pixels) -> bool:
    """Fills the contiguous image `into`. False means that the payload isn't an image of that size."""
    match codec:
        case "raw":
            if len(payload) != into.size:
                return False
            into.reshape(-1)[:] = np.frombuffer(payload, np.uint8)
        case "jpeg":
            try:
                image = cv2.imdecode(np.frombuffer(payload, np.uint8), cv2.IMREAD_GRAYSCALE)
            except cv2.error:  # it is empty, or declares more pixels than any frame has
                return False
            if image is None or image.shape != into.shape:
                return False
            into[:] = image
        case "lossless":
            try:
                with zstandard.ZstdDecompressor().stream_reader(payload) as reader:
                    if reader.readinto(into.reshape(-1).data) != into.size:
                        return False
            except zstandard.ZstdError:
                return False
            for row in range(1, _BAND_ROWS):
                rows = into[row::_BAND_ROWS]
                rows += into[row - 1 :: _BAND_ROWS][: len(rows)]
    return True
