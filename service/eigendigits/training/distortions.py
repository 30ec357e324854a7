"""Distorted copies of model-ready images: what another hand, pen or camera might have made."""

import cv2
import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Floats, Pixels

_TURN, _STRETCH, _BEND = 0.12, 0.12, 0.04  # deviations: radians, log scale, share of the side
_KNOTS = 4  # a side, of the grid whose points are moved to bend an image
_BLURRED = 0.1  # the share of copies that are out of focus
_SHARP, _BLUR = (0.01, 0.025), (0.025, 0.055)  # Gaussian widths, as shares of the side


def distort(images: Pixels, rng: Generator, strength: float = 1.0) -> Pixels:
    """Turn, stretch and bend each image, blur it, and redraw it with a finer or broader pen."""
    count, places = len(images), _places(images, rng, strength)
    blurred = rng.random(count) < _BLURRED * strength
    widths = np.where(blurred, rng.uniform(*_BLUR, count), rng.uniform(*_SHARP, count))
    levels = images.astype(np.float32)
    for image, (rows, columns), share in zip(levels, places, widths.tolist(), strict=True):
        down, across = (share * side for side in image.shape)
        warped = cv2.remap(image, columns, rows, cv2.INTER_LINEAR)
        cv2.GaussianBlur(warped, (0, 0), across, image, down, cv2.BORDER_CONSTANT)
    levels /= levels.max(axis=(1, 2), keepdims=True).clip(1e-6)
    # On a stroke's soft flank, where black ends and white begins decides its width.
    black = rng.uniform(0, 0.35 * strength, (count, 1, 1)).astype(np.float32)
    white = 1 - rng.uniform(0, 0.5 * strength, (count, 1, 1)).astype(np.float32)
    levels -= black
    levels *= 255 / (white - black).clip(0.2)
    copies: Pixels = levels.clip(0, 255, out=levels).astype(np.uint8)
    return copies


def _places(images: Pixels, rng: Generator, strength: float) -> Floats:
    """Return the row and the column that each pixel comes from, (N, 2, H, W)."""
    count, height, width = images.shape
    y, x = np.meshgrid(*[np.linspace(-0.5, 0.5, _KNOTS)] * 2, indexing="ij")
    turn, stretch = (rng.normal(0, s * strength, (count, 1, 1)) for s in (_TURN, _STRETCH))
    knots = np.stack([y + turn * x, x * np.exp(stretch) - turn * y], axis=1)
    knots += rng.normal(0, _BEND * strength, knots.shape)
    knots = (knots + 0.5) * (np.array([height, width]) - 1)[:, None, None]
    rows = _through_knots(height) @ knots.astype(np.float32)
    places: Floats = rows.reshape(-1, _KNOTS) @ _through_knots(width).T
    return places.reshape(count, 2, height, width)


def _through_knots(length: int) -> Floats:
    """Return the weights, (length, knots), of the polynomial through values at even knots."""
    at_pixels, at_knots = (np.vander(np.linspace(-1, 1, n), _KNOTS) for n in (length, _KNOTS))
    return np.asarray(at_pixels @ np.linalg.inv(at_knots), np.float32)
