"""Chooses colours, and applies brightness maps to them."""

import cv2
import numpy as np

from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng

Palette = tuple[tuple[int, int, int], ...]


def random_colour(rng: Rng, palette: Palette, jitter: float = 0.06) -> Array:
    """Returns one of the palette's colours, with each channel changed by about the share `jitter`."""
    return np.asarray(rng.choice(palette) * np.exp(rng.normal(0, jitter, 3)))


def modulate(colour: Array, brightness: Array) -> Array:
    """Returns a single colour, or an image, multiplied by a brightness for each pixel."""
    brightness = brightness.astype(np.float32, copy=False)
    if colour.ndim == 1:
        return cv2.merge([brightness * float(channel) for channel in colour])
    return np.asarray(colour * cv2.merge([brightness] * 3))
