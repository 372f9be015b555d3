"""Makes the procedural noise from which textures are built, and blurs it cheaply."""

import cv2
import numpy as np

from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng

FINEST_OCTAVE_PX = 1.5
LACUNARITY = 2.3  # the ratio of one octave's size to the next; not a whole number, so that their grids do not align
_BOX_SIDE_PER_SIGMA = 2.45  # the square root of 6, at which two box filters have a Gaussian's variance


def value_noise(rng: Rng, shape: tuple[int, ...], across_px: float, down_px: float | None = None) -> Array:
    """Returns smooth noise with a deviation of about one, and features of about this size."""
    height, width = shape[:2]
    if down_px is None:
        down_px = across_px
    grid = rng.standard_normal((int(height / down_px) + 2, int(width / across_px) + 2), np.float32)
    return cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC)


def fractal_noise(rng: Rng, shape: tuple[int, ...], largest_px: float, persistence: float = 0.6) -> Array:
    """Returns octaves of value noise, with features of every size up to this one and a deviation of about one."""
    total = np.zeros(shape[:2], np.float32)
    amplitude = 1.0
    size_px = max(largest_px, FINEST_OCTAVE_PX)
    while size_px >= FINEST_OCTAVE_PX:
        total += amplitude * value_noise(rng, shape, size_px)
        amplitude *= persistence
        size_px /= LACUNARITY
    return np.asarray(total * (1 - persistence**2) ** 0.5)


def fast_blur(image: Array, sigma_px: float) -> Array:
    """Approximates a Gaussian blur by two box filters, in a time that does not grow with its width."""
    side = int(sigma_px * _BOX_SIDE_PER_SIGMA) | 1  # odd, so that the image does not shift
    return np.asarray(cv2.blur(cv2.blur(image, (side, side)), (side, side)))
