"""Draws the textures of a nest's litter, and of the walls around it."""

from typing import NamedTuple

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest_trainer.arrays import Array, rotation_matrix
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes.colours import modulate, random_colour
from trapnest_trainer.scenes.noise import value_noise

TEXTURE_PX = 448
LAYERS = 36  # each has one brightness, tint and thickness, so that OpenCV can draw it in one call
MAX_STRANDS_PER_LAYER = 260  # bounds the time for fine litter
NEUTRAL_TINT = 128
STAINS_CHANCE = 0.5  # these two are shares of walls
SLATS_CHANCE = 0.4


class LitterStyle(NamedTuple):
    """The ranges of size, and the curl, of one kind of litter's strands."""

    length_px: tuple[float, float]
    width_px: tuple[float, float]
    curl: float
    """The deviation of the bend at each joint."""


LITTER_STYLES = (
    LitterStyle((40, 130), (1.5, 4), 0.12),  # straw
    LitterStyle((30, 90), (1, 2.5), 0.45),  # hay and wood wool
    LitterStyle((18, 60), (3, 7), 0.7),  # shredded paper
    LitterStyle((12, 40), (2.5, 6), 0.3),  # chopped straw, hemp
    LitterStyle((7, 22), (4, 10), 0.9),  # shavings, leaves
    LitterStyle((4, 10), (2, 5), 0.2),  # hulls, pellets, turf
)
LITTER_COLOURS = ((110, 180, 215), (140, 195, 220), (80, 140, 170), (190, 215, 230), (220, 220, 220), (200, 195, 195),
                  (70, 95, 120), (110, 150, 140), (130, 140, 150))  # fmt: skip
WALL_COLOURS = ((120, 160, 195), (170, 195, 215), (60, 85, 120), (150, 150, 150), (210, 210, 210), (55, 55, 55),
                (130, 140, 160), (90, 120, 80), (160, 120, 80), (70, 80, 160))  # fmt: skip


def litter_texture(rng: Rng) -> Image:
    """Returns strands heaped in layers, the lower ones in shade. Its channels are brightness, tint and height."""
    style = LITTER_STYLES[rng.integers(len(LITTER_STYLES))]
    length_px = log_uniform(rng, *style.length_px)
    width_px = log_uniform(rng, *style.width_px)
    coverage = rng.uniform(1.2, 2.2)
    strand_count = coverage * TEXTURE_PX**2 / (length_px * (width_px + 1))
    strands_per_layer = min(int(strand_count / LAYERS) + 1, MAX_STRANDS_PER_LAYER)
    depth = rng.uniform(0.25, 0.75)  # how much darker the lowest layer is
    brightness_deviation = rng.uniform(0.05, 0.2)
    mean_heading = rng.uniform(0, np.pi)
    heading_deviation = rng.choice((0.6, 3, 3))  # a third of litters lie mostly one way

    texture = np.full((TEXTURE_PX, TEXTURE_PX, 3), (170 * (1 - depth), NEUTRAL_TINT, 0), np.uint8)
    shadow_offset_px = np.array([1, 2], np.int32)
    for layer in range(LAYERS):
        height = (layer + 1) / LAYERS
        headings = rng.normal(mean_heading, heading_deviation, (strands_per_layer, 1))
        strands = _strands(headings, length_px, style.curl, rng)
        thickness = max(round(width_px * rng.uniform(0.5, 1.3)), 1)
        brightness = 200 * (1 - depth * (1 - height)) * rng.normal(1, brightness_deviation)
        shadow = (brightness * (1 - 0.8 * depth), NEUTRAL_TINT, 255 * height)
        surface = (brightness, rng.normal(NEUTRAL_TINT, 40), 255 * height)
        cv2.polylines(texture, list(strands + shadow_offset_px), False, shadow, thickness)
        cv2.polylines(texture, list(strands), False, surface, thickness)
    return np.asarray(cv2.GaussianBlur(texture, (3, 3), 0.7), np.uint8)


def _strands(headings: Array, length_px: float, curl: float, rng: Rng) -> Array:
    """Returns a polyline of three segments for each heading, anywhere on the texture."""
    count = len(headings)
    segment_headings = headings + rng.normal(0, curl, (count, 3)).cumsum(1)
    directions = np.stack([np.cos(segment_headings), np.sin(segment_headings)], 2)
    segments = directions * rng.uniform(0.15, 0.5, (count, 1, 1)) * length_px
    starts = rng.uniform(-20, TEXTURE_PX + 20, (count, 1, 2))
    return np.concatenate([starts, segments], 1).cumsum(1).astype(np.int32)


def spread_litter(texture: Image, shape: tuple[int, ...], scale: float, rng: Rng) -> tuple[Array, Array]:
    """Tiles the texture over a whole canvas. It returns the litter in some colour, and its height from 0 to 1."""
    foreshortening = rng.uniform(0.65, 1)
    linear = np.diag([scale, scale * foreshortening]) @ rotation_matrix(rng.uniform(0, 2 * np.pi))
    matrix = np.column_stack([linear, rng.uniform(0, 200, 2)])
    channels = cv2.warpAffine(texture, matrix, (shape[1], shape[0]), borderMode=cv2.BORDER_WRAP).astype(np.float32)
    colour_per_brightness = random_colour(rng, LITTER_COLOURS) / 190
    colour_per_tint = rng.normal(0, 0.12, 3)
    to_colour = np.column_stack([colour_per_brightness, colour_per_tint, np.zeros(3), -NEUTRAL_TINT * colour_per_tint])
    hollows = 1 + rng.uniform(0.03, 0.18) * value_noise(rng, shape, scale * rng.uniform(15, 70))
    return modulate(cv2.transform(channels, to_colour), hollows), channels[..., 2] / 255


def wall_texture(shape: tuple[int, ...], rng: Rng) -> Array:
    """Returns boards, sheet metal or plastic, with grain, stains, knots and screws."""
    brightness = 1 + rng.uniform(0.02, 0.14) * value_noise(rng, shape, rng.uniform(60, 200))
    grain_px = rng.permutation([log_uniform(rng, 1.5, 14), rng.uniform(40, 300)])  # it runs across or down
    brightness += log_uniform(rng, 0.005, 0.12) * value_noise(rng, shape, *grain_px)
    if chance(rng, STAINS_CHANCE):
        darkness = rng.uniform(0.1, 0.5)
        stains = (value_noise(rng, shape, log_uniform(rng, 3, 25)) - 1.1).clip(0, 1)
        brightness -= darkness * stains
    if chance(rng, SLATS_CHANCE):
        _draw_slats(brightness, rng)
    for _ in range(rng.integers(0, 5)):
        _draw_knot(brightness, rng)
    return modulate(random_colour(rng, WALL_COLOURS), brightness)


def _draw_slats(brightness: Array, rng: Rng) -> None:
    """Draws the gaps between boards or slats, across or down, or both for mesh."""
    pitch_px = int(log_uniform(rng, 8, 90))
    gap_px = rng.integers(1, 5)
    gap_brightness = log_uniform(rng, 0.3, 1.5)
    orientations = ([brightness], [brightness.T], [brightness, brightness.T])
    for rows in orientations[rng.integers(len(orientations))]:
        rows[np.arange(len(rows)) % pitch_px < gap_px] *= gap_brightness


def _draw_knot(brightness: Array, rng: Rng) -> None:
    centre = rng.uniform(0, brightness.shape[::-1])
    axes_px = rng.uniform(2, 14, 2)
    degrees = rng.uniform(0, 180)
    cv2.ellipse(brightness, (tuple(centre), tuple(axes_px), degrees), rng.uniform(0.15, 0.7), cv2.FILLED)
