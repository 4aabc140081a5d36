"""Made-up photographs of calibration boards, through OpenCV's own model of a lens."""

import cv2
import numpy as np

SQUARE_PX = 48


def chessboard(columns=9, rows=6):
    """By inner corners."""
    squares = np.indices((rows + 1, columns + 1)).sum(axis=0) % 2 * 255
    return np.kron(squares, np.ones((SQUARE_PX, SQUARE_PX))).astype(np.uint8)


def charuco(columns, rows, legacy=False):
    """By squares, with markers of 4X4_50 that are three quarters as wide."""
    board = cv2.aruco.CharucoBoard((columns, rows), 1, 0.75, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    board.setLegacyPattern(legacy)
    return board.generateImage((columns * SQUARE_PX, rows * SQUARE_PX))


def photographs(board, optics, seed, count=12, reach=0.27, height_share=0.45):
    """The board goes round the frame, `reach` of its size from the middle, and is tilted a new way each time."""
    rng, size = np.random.default_rng(seed), np.array([optics.width, optics.height])
    centre = (size - 1) / 2 + optics.centre_shift_px
    matrix = np.array([[optics.focal_px, 0, centre[0]], [0, optics.focal_px * optics.aspect, centre[1]], [0, 0, 1]])
    # Drawn at twice the size, as a pixel takes the mean of its area.
    pixels = np.ascontiguousarray((np.indices(size * 2).T.reshape(-1, 1, 2) + 0.5) / 2 - 0.5)
    plane = cv2.undistortPoints(pixels, matrix, np.array(optics.distortion)).reshape(*size[::-1] * 2, 2)
    plane = plane.astype(np.float32)
    range_px = optics.focal_px * board.shape[0] / (height_share * optics.height)
    printed = cv2.GaussianBlur(np.pad(board, SQUARE_PX, constant_values=255), (0, 0), 0.7)
    to_board = np.array([[1, 0, (printed.shape[1] - 1) / 2], [0, 1, (printed.shape[0] - 1) / 2], [0, 0, 1]])
    for number in range(count):
        place = (np.array([number % 3, number // 3 % 3]) - 1) * reach * size / optics.focal_px
        way, tilt = number * 2.4 + rng.uniform(0, 1), np.radians(rng.uniform(20, 40))
        turn = cv2.Rodrigues(np.array([tilt * np.cos(way), tilt * np.sin(way), rng.normal(0, 0.08)]))[0]
        pose = np.column_stack([turn[:, :2], np.append(place, 1) * range_px])
        places = cv2.perspectiveTransform(plane, to_board @ np.linalg.inv(pose))
        large = cv2.remap(printed, places, None, cv2.INTER_LINEAR, borderValue=140).astype(np.float32)
        image = cv2.GaussianBlur(cv2.resize(large, size.tolist(), interpolation=cv2.INTER_AREA), (0, 0), 0.6)
        yield (20 + 0.8 * image + rng.normal(0, 2, image.shape)).round().clip(0, 255).astype(np.uint8)


def save(folder, images):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"{number:02}.png"), image)
    return folder
