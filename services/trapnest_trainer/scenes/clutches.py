"""Arranges a clutch. Its eggs roll towards the hollow until they touch, and are then projected into the camera."""

from typing import NamedTuple

import numpy as np

from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng, chance, log_uniform

MAX_EGGS = 15
SINGLE_EGG_CHANCE = 0.16
PACKED_SHARE = 0.6  # of a round hollow's area, which eggs can fill
PULLING_STEPS = 20
SEPARATING_STEPS = 4  # at the end, with no pull, so that the eggs come to rest apart
PULL_SHARE = 0.1  # of the way to the hollow, in each step
NEIGHBOUR_WIDTHS = 1.5  # an egg can slip under or onto another that is this near


class EggPose(NamedTuple):
    """One egg as the camera sees it."""

    offset_px: Array
    """From the nest's hollow."""
    height_px: float
    length_px: float
    width_px: float
    angle: float


def arrange_clutch(egg_px: float, nest_px: float, elevation: float, rng: Rng) -> list[EggPose]:
    """Returns the eggs, the farthest first. An elevation of a quarter turn looks straight down."""
    count = _egg_count(egg_px, nest_px, rng)
    lengths = egg_px * rng.normal(1, rng.choice((0.03, 0.08)), count)
    widths = lengths / rng.uniform(1.22, 1.52)
    headings = rng.uniform(0, 2 * np.pi, count)
    positions = _settle(lengths, widths, headings, nest_px, rng)
    heights = _pile_up(positions, widths, rng)
    pitches = rng.normal(0, 0.3, count)

    sine = np.sin(elevation)
    cosine = np.cos(elevation)
    offsets = np.column_stack([positions[:, 0], positions[:, 1] * sine - heights * cosine])
    axes_x = np.cos(headings) * np.cos(pitches)
    axes_y = np.sin(headings) * np.cos(pitches) * sine - np.sin(pitches) * cosine
    projected_lengths = np.sqrt(widths**2 + (lengths**2 - widths**2) * (axes_x**2 + axes_y**2))
    angles = np.arctan2(axes_y, axes_x)
    nearness = positions[:, 1] * cosine + heights * sine
    return [
        EggPose(offsets[egg], heights[egg], projected_lengths[egg], widths[egg], angles[egg])
        for egg in np.argsort(nearness)
    ]


def _egg_count(egg_px: float, nest_px: float, rng: Rng) -> int:
    if chance(rng, SINGLE_EGG_CHANCE):
        return 1
    capacity = int(np.clip(PACKED_SHARE * (nest_px / egg_px) ** 2, 3, MAX_EGGS))
    most = min(rng.choice((6, 9, MAX_EGGS)), capacity)
    return int(rng.integers(2, most + 1))


def _settle(lengths: Array, widths: Array, headings: Array, nest_px: float, rng: Rng) -> Array:
    """Returns positions on the ground, by relaxation: each step pulls the eggs inwards and parts those that overlap."""
    count = len(lengths)
    is_stray = rng.random(count) < rng.choice((0, 0, 0.2, 0.9))  # a stray stays where it fell
    pulls = np.where(is_stray, 0, PULL_SHARE)
    positions = rng.uniform(-0.33, 0.33, (count, 2)) * nest_px
    hollow = rng.normal(0, 0.05 * nest_px, 2)
    pull_by_axis = np.array([log_uniform(rng, 0.5, 1), 1])
    spacing = rng.triangular(0.78, 0.95, 1.05)  # below one, eggs lean on each other
    for step in range(PULLING_STEPS + SEPARATING_STEPS):
        if step < PULLING_STEPS:
            positions += (hollow - positions) * pulls[:, None] * pull_by_axis
        positions += _separation(positions, lengths, widths, headings, spacing)
    return positions


def _separation(positions: Array, lengths: Array, widths: Array, headings: Array, spacing: float) -> Array:
    """Returns the move that takes each egg half of the way out of every neighbour."""
    between = positions[:, None] - positions
    distances = np.linalg.norm(between, axis=2) + 1e-6
    bearings = np.arctan2(between[..., 1], between[..., 0])
    alignment = np.cos(bearings - headings[:, None]) ** 2  # 1 where the egg points at its neighbour
    radii = (widths[:, None] + (lengths - widths)[:, None] * alignment) / 2
    penetration = (spacing * (radii + radii.T) - distances).clip(0)
    return np.asarray(0.5 * (between * (penetration / distances)[..., None]).sum(1))


def _pile_up(positions: Array, widths: Array, rng: Rng) -> Array:
    """Returns the heights of the eggs' centres. Some slip under or onto their neighbours, and `positions` follows."""
    count = len(widths)
    heights = widths * (rng.uniform(0.15, 0.5) + rng.normal(0, 0.07, count))
    slips = rng.random(count) < rng.choice((0, 0.2, 0.4))
    for egg in np.flatnonzero(slips):
        distances = np.linalg.norm(positions - positions[egg], axis=1)
        nearest_two = np.argsort(distances)[1:3]
        if len(nearest_two) == 2 and distances[nearest_two[0]] < NEIGHBOUR_WIDTHS * widths[egg]:
            between_them = positions[nearest_two].mean(0)
            positions[egg] += (between_them - positions[egg]) * rng.uniform(0.3, 0.75)
            heights[egg] += widths[egg] * rng.choice((-0.2, -0.2, 0.4))
    return np.asarray(heights)
