"""Cuts a random window from a sample: geometric augmentation by scale, rotation, stretch, flip and shift."""

import math
from dataclasses import dataclass

import numpy as np

from trapnest.pixels import Image
from trapnest_trainer.arrays import Array, Size, box_centre, rotation_matrix
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.randomness import Rng, chance, log_uniform

MAX_PADDING_GREY = 160  # the padding's grey is random, so that the network learns no one grey as an edge


@dataclass(frozen=True)
class GeometricAugmentation:
    """The limits of a window's random warp. Every window is also mirrored half of the time."""

    max_rotation_degrees: float
    """Either way."""
    quarter_turn_chance: float
    """The share of windows that are turned by one to three quarter turns, as overhead cameras are hung."""
    max_zoom: float
    """In or out."""
    max_stretch: float
    half_turn_chance: float = 0
    """The share of windows that are turned by half a turn, which with the mirroring is a vertical flip."""


def random_window(
    sample: TrainingSample,
    scale: float | Array,
    focus: Array | None,
    size: Size,
    augmentation: GeometricAugmentation,
    rng: Rng,
    backdrop: Image | None = None,
) -> TrainingSample:
    """Returns a randomly warped window at about this scale, around the box `focus` if there is one."""
    scale = np.full(2, scale) * log_uniform(rng, 1 / augmentation.max_zoom, augmentation.max_zoom)
    stretch = math.sqrt(log_uniform(rng, 1 / augmentation.max_stretch, augmentation.max_stretch))
    angle = _random_angle(augmentation, rng)
    mirror_sign = rng.choice((-1, 1))
    linear = np.diag(scale * (stretch * mirror_sign, 1 / stretch)) @ rotation_matrix(angle)

    half_window = np.array(size) / 2 / scale  # in the sample's pixels
    margin = np.minimum(half_window, sample.size / 2)
    centre = _random_centre(sample, focus, margin, rng).clip(margin, sample.size - margin)
    if backdrop is None:
        return sample.window(centre, linear, size, rng.uniform(0, MAX_PADDING_GREY))
    room = half_window - margin  # an image smaller than the window may lie anywhere in it
    return sample.window(centre + rng.uniform(-1, 1, 2) * room, linear, size, backdrop)


def _random_centre(sample: TrainingSample, focus: Array | None, max_shift: Array, rng: Rng) -> Array:
    if focus is None:
        return np.asarray(rng.random(2) * sample.size)
    return np.asarray(box_centre(focus) + rng.triangular(-1, 0, 1, 2) * max_shift)


def _random_angle(augmentation: GeometricAugmentation, rng: Rng) -> float:
    angle = math.radians(rng.triangular(-1, 0, 1) * augmentation.max_rotation_degrees)
    if chance(rng, augmentation.quarter_turn_chance):
        angle += rng.integers(1, 4) * math.pi / 2
    if augmentation.half_turn_chance and chance(rng, augmentation.half_turn_chance):
        angle += math.pi
    return angle
