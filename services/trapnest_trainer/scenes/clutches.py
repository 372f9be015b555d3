"""How eggs lie together. They roll towards the hollow until they touch, and are then seen from the camera's angle."""

from typing import NamedTuple

import numpy as np

from trapnest_trainer.examples import Floats, Random, log_uniform

MAX_EGGS = 15
SETTLING_STEPS = 24
PACKED_SHARE = 0.6  # of a round hollow's area, which eggs can fill


class Pose(NamedTuple):
    """One egg as the camera sees it."""

    offset_px: Floats
    """From the nest's hollow."""
    height_px: float
    length_px: float
    width_px: float
    angle: float


def clutch(egg_px: float, nest_px: float, elevation: float, random: Random) -> list[Pose]:
    """The farthest egg comes first. An elevation of a quarter turn looks straight down."""
    count = _count(egg_px, nest_px, random)
    lengths = egg_px * random.normal(1, random.choice((0.03, 0.08)), count)
    widths = lengths / random.uniform(1.22, 1.52)
    headings = random.uniform(0, 2 * np.pi, count)
    places = _settled(lengths, widths, headings, nest_px, random)
    heights = _heights(places, widths, random)
    sine, cosine = np.sin(elevation), np.cos(elevation)
    offsets = np.column_stack([places[:, 0], places[:, 1] * sine - heights * cosine])
    pitches = random.normal(0, 0.3, count)
    axes_x = np.cos(headings) * np.cos(pitches)
    axes_y = np.sin(headings) * np.cos(pitches) * sine - np.sin(pitches) * cosine
    seen_lengths = np.sqrt(widths**2 + (lengths**2 - widths**2) * (axes_x**2 + axes_y**2))
    angles = np.arctan2(axes_y, axes_x)
    order = np.argsort(places[:, 1] * cosine + heights * sine)
    return [Pose(offsets[i], heights[i], seen_lengths[i], widths[i], angles[i]) for i in order]


def _count(egg_px: float, nest_px: float, random: Random) -> int:
    if random.random() < 0.16:
        return 1
    room = int(np.clip(PACKED_SHARE * (nest_px / egg_px) ** 2, 3, MAX_EGGS))
    return int(random.integers(2, min(random.choice((6, 9, MAX_EGGS)), room) + 1))


def _settled(lengths: Floats, widths: Floats, headings: Floats, nest_px: float, random: Random) -> Floats:
    """Places on the ground. Each step pulls the eggs inwards, and pushes apart those that overlap."""
    count = len(lengths)
    pulls = np.where(random.random(count) < random.choice((0, 0, 0.2, 0.9)), 0, 0.1)  # a stray stays where it fell
    places = random.uniform(-0.33, 0.33, (count, 2)) * nest_px
    hollow = random.normal(0, 0.05 * nest_px, 2)
    pull_by_axis = np.array([log_uniform(random, 0.5, 1), 1])
    squeeze = random.triangular(0.78, 0.95, 1.05)  # below one, eggs lean on each other
    for step in range(SETTLING_STEPS):
        if step < SETTLING_STEPS - 4:
            places += (hollow - places) * pulls[:, None] * pull_by_axis
        between = places[:, None] - places
        distances = np.linalg.norm(between, axis=2) + 1e-6
        along = np.cos(np.arctan2(between[..., 1], between[..., 0]) - headings[:, None]) ** 2
        radii = (widths[:, None] + (lengths - widths)[:, None] * along) / 2
        overlaps = (squeeze * (radii + radii.T) - distances).clip(0)
        places += 0.5 * (between * (overlaps / distances)[..., None]).sum(1)
    return places


def _heights(places: Floats, widths: Floats, random: Random) -> Floats:
    """The heights of the eggs' centres. An egg that has slipped under a neighbour is moved there."""
    heights = widths * (random.uniform(0.15, 0.5) + random.normal(0, 0.07, len(widths)))
    for egg in np.flatnonzero(random.random(len(widths)) < random.choice((0, 0.2, 0.4))):
        distances = np.linalg.norm(places - places[egg], axis=1)
        if len(distances) > 2 and np.sort(distances)[1] < 1.5 * widths[egg]:
            neighbours = places[np.argsort(distances)[1:3]]
            places[egg] += (neighbours.mean(0) - places[egg]) * random.uniform(0.3, 0.75)
            heights[egg] += widths[egg] * random.choice((-0.2, -0.2, 0.4))
    return np.asarray(heights)
