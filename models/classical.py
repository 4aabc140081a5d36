"""The three image-processing baselines of the DTA-Unet paper. Each takes one threshold."""

from collections.abc import Callable

import cv2
import numpy as np

from models.images import Grey


def canny(image: Grey, threshold: float) -> Grey:
    return np.asarray(cv2.Canny(cv2.GaussianBlur(image, (5, 5), 1), threshold / 2, threshold), np.uint8)


def laplacian_of_gaussian(image: Grey, threshold: float) -> Grey:
    """A dark line is a valley, where the Laplacian is positive."""
    response = cv2.Laplacian(cv2.GaussianBlur(image.astype(np.float32), (0, 0), 2), cv2.CV_32F, ksize=5)
    return (response > threshold).astype(np.uint8) * np.uint8(255)


def sobel(image: Grey, threshold: float) -> Grey:
    across, down = cv2.spatialGradient(cv2.GaussianBlur(image, (5, 5), 1))
    return (np.hypot(across, down) > threshold).astype(np.uint8) * np.uint8(255)


METHODS: dict[str, Callable[[Grey, float], Grey]] = {"canny": canny, "log": laplacian_of_gaussian, "sobel": sobel}
