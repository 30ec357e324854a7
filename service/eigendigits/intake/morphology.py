"""Grey morphology with rectangular windows, which reach so far down and across; and blurring."""

from functools import lru_cache

import cv2
import numpy as np

from eigendigits.arrays import Array, Bools, Pixels


def dilate(image: Pixels, down: int, across: int) -> Array:
    return cv2.dilate(image, _window(down, across))


def erode(image: Pixels, down: int, across: int) -> Array:
    return cv2.erode(image, _window(down, across))


def close(image: Pixels, down: int, across: int) -> Array:
    """Fill the dark parts that the window does not fit in. What meets the border goes on beyond."""
    framed = cv2.copyMakeBorder(image, down, down, across, across, cv2.BORDER_REPLICATE)
    closed = cv2.morphologyEx(framed, cv2.MORPH_CLOSE, _window(down, across))
    return closed[down : down + image.shape[0], across : across + image.shape[1]]


def black_hat(image: Pixels, reach: int) -> Array:
    """Return how much darker each pixel is than the paper, which a closing finds."""
    return cv2.morphologyEx(image, cv2.MORPH_BLACKHAT, _window(reach, reach))


def grow(mask: Bools, down: int, across: int) -> Bools:
    return dilate(mask.view(np.uint8), down, across).view(np.bool_)


def blur(levels: Array, sigma: float) -> Array:
    """Not by GaussianBlur, which wakes OpenCV's threads for the smallest picture."""
    taps = cv2.getGaussianKernel(round(8 * sigma + 1) | 1, sigma)
    return cv2.sepFilter2D(levels, -1, taps, taps, borderType=cv2.BORDER_REPLICATE)


def smooth(grey: Pixels) -> Array:
    """Blur by 1-2-1 down and then across, which leaves a third of the grain."""
    down = cv2.GaussianBlur(grey, (1, 3), 0, borderType=cv2.BORDER_REPLICATE)
    return cv2.GaussianBlur(down, (3, 1), 0, borderType=cv2.BORDER_REPLICATE)


@lru_cache(256)
def _window(down: int, across: int) -> Pixels:
    return np.ones((2 * down + 1, 2 * across + 1), np.uint8)
