"""Draws what a bird makes of her nest: a woven rim, a bed of down, and the wisps that drift over her eggs.

`cup_px` is the radius of the hollow that holds the clutch.
"""

import cv2
import numpy as np

from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes.bedding import LITTER_COLOURS
from trapnest_trainer.scenes.canvas import SceneCanvas
from trapnest_trainer.scenes.colours import modulate, random_colour
from trapnest_trainer.scenes.nests import SceneNest
from trapnest_trainer.scenes.noise import fast_blur, fractal_noise, value_noise
from trapnest_trainer.scenes.sprites import RgbaSprite

DOWN_COLOURS = ((235, 236, 238), (222, 226, 230), (185, 186, 190), (150, 152, 158), (125, 135, 150), (75, 82, 95))
PALE_TUFTS_CHANCE = 0.5  # grey down has pale centres
TUFT_GREY = 235
WOVEN_LAYERS = 14
POINTS_PER_STRAND = 6
SUBPIXEL_BITS = 4  # for OpenCV's lines


def darken_hollow(canvas: SceneCanvas, nest: SceneNest, cup_px: float, rng: Rng) -> None:
    """Darkens the hollow, so that a rim seems to rise around it."""
    rim = (_distance_from_hollow(canvas, nest, cup_px) - 0.75).clip(0, 0.6) / 0.6
    canvas.colour = modulate(canvas.colour, 1 - rng.uniform(0, 0.55) * (1 - rim))


def weave_rim(canvas: SceneCanvas, nest: SceneNest, cup_px: float, rng: Rng) -> None:
    """Lays grass or twigs round and round the hollow, the lower layers in shade."""
    colour = random_colour(rng, LITTER_COLOURS) * rng.uniform(0.6, 1.1)
    outer_radius = rng.uniform(1.4, 2.4)  # in radii of the cup
    thickness_px = max(nest.egg_px * log_uniform(rng, 0.015, 0.07), 1)
    disorder = log_uniform(rng, 0.04, 0.3)
    count = int(np.clip(0.55 * cup_px * outer_radius / thickness_px / 3, 8, 60))
    shadow_offset_px = np.array([0.6, 1.2])
    points = np.arange(POINTS_PER_STRAND)
    image = cv2.convertScaleAbs(canvas.colour)
    for layer in range(WOVEN_LAYERS):
        start_angles = rng.uniform(0, 2 * np.pi, (count, 1))
        angles = start_angles + np.outer(rng.uniform(0.3, 1.3, count), points / (POINTS_PER_STRAND - 1))
        start_radii = outer_radius * np.sqrt(rng.uniform(0.02, 1, (count, 1)))
        radii = start_radii + rng.normal(0, disorder / 2, (count, 1)) * points
        directions = np.stack([np.cos(angles), np.sin(angles) * np.sin(nest.elevation)], 2)
        strands = nest.hollow + cup_px * radii[..., None] * directions
        shade = (0.45 + 0.65 * layer / WOVEN_LAYERS) * rng.normal(1, 0.12) * rng.normal(1, 0.04, 3)
        _draw_strands(image, strands + shadow_offset_px, colour * shade * 0.4, thickness_px)
        _draw_strands(image, strands, colour * shade, thickness_px * rng.uniform(0.6, 1.3))
    canvas.colour = image.astype(np.float32)


def line_with_down(canvas: SceneCanvas, nest: SceneNest, cup_px: float, rng: Rng) -> RgbaSprite:
    """Lines the nest with down. It returns the wisps that may lie over the eggs, as large as the canvas."""
    puff_px = nest.egg_px * log_uniform(rng, 0.25, 0.9)
    puffs = fractal_noise(rng, canvas.shape, puff_px, persistence=rng.uniform(0.4, 0.65))
    barbs = _barbs(canvas.shape, puff_px, rng)
    colour = _down_colour(puffs, barbs, puff_px, rng)

    distance = _distance_from_hollow(canvas, nest, cup_px)
    fluff = 0.22 * puffs + 0.09 * barbs
    bed = (rng.uniform(1.3, 2.4) - distance).clip(max=rng.uniform(0.1, 0.8))
    canvas.paste(RgbaSprite(colour, (3 * (bed + fluff)).clip(0, 1).astype(np.float32)), canvas.centre)
    along_rim = np.minimum(distance - rng.uniform(0.8, 1.15), 1.25 - distance)
    return RgbaSprite(colour, (2.5 * (along_rim + fluff)).clip(0, 0.95).astype(np.float32))


def strew_strands(canvas: SceneCanvas, position: Array, egg_px: float, colour: Array, rng: Rng) -> None:
    """Drops a few strands across an egg."""
    side_px = int(2.4 * egg_px)
    count = rng.integers(1, 5)
    headings = rng.uniform(0, 2 * np.pi, (count, 1)) + rng.normal(0, 0.2, (count, 5)).cumsum(1)
    segments = np.stack([np.cos(headings), np.sin(headings)], 2) * egg_px * rng.uniform(0.15, 0.35)
    strands = segments.cumsum(1)
    strands += rng.normal(side_px / 2, 0.3 * egg_px, (count, 1, 2)) - strands.mean(1, keepdims=True)
    mask = np.zeros((side_px, side_px), np.uint8)
    _draw_strands(mask, strands, np.full(3, 255), egg_px * log_uniform(rng, 0.02, 0.09))
    alpha = mask.astype(np.float32) / 255
    canvas.drop_shadow(alpha, position + 0.04 * egg_px, softness_px=0.03 * egg_px, darkness=rng.uniform(0.1, 0.5))
    brightness = 1.15 + 0.15 * value_noise(rng, mask.shape, 6)
    canvas.paste(RgbaSprite(modulate(colour, brightness), alpha), position)


def _down_colour(puffs: Array, barbs: Array, puff_px: float, rng: Rng) -> Array:
    lit_from_above = puffs - np.roll(puffs, int(puff_px * 0.15) + 1, axis=0)
    brightness = 0.88 + rng.uniform(0.03, 0.14) * puffs + 0.1 * lit_from_above + 0.035 * barbs
    colour = modulate(random_colour(rng, DOWN_COLOURS, jitter=0.025), brightness)
    if chance(rng, PALE_TUFTS_CHANCE):
        tufts = (fractal_noise(rng, puffs.shape, puff_px * 0.6) + 0.3 * barbs - 0.9).clip(0, 1)
        colour += modulate(TUFT_GREY - colour, 0.8 * tufts)
    return colour


def _distance_from_hollow(canvas: SceneCanvas, nest: SceneNest, cup_px: float) -> Array:
    """Returns each pixel's distance from the hollow along the ground, in radii of the cup."""
    foreshortening = 0.3 + 0.7 * np.sin(nest.elevation)
    across = (np.arange(canvas.shape[1]) - nest.hollow[0]) / cup_px
    back = (np.arange(canvas.shape[0]) - nest.hollow[1]) / (cup_px * foreshortening)
    return np.asarray(np.hypot(across.astype(np.float32), back.astype(np.float32)[:, None]))


def _barbs(shape: tuple[int, ...], puff_px: float, rng: Rng) -> Array:
    """Returns fine hairs that swirl, by line integral convolution: noise, smeared along a field of directions."""
    noise = rng.standard_normal(shape, np.float32)
    ys, xs = np.indices(shape, np.float32)
    headings = 2 * value_noise(rng, shape, max(puff_px * 1.5, 6))
    dx, dy = cv2.polarToCart(np.ones_like(headings), headings)
    for step_px in (1, 2, 4):
        noise = noise + cv2.remap(noise, xs + step_px * dx, ys + step_px * dy, cv2.INTER_LINEAR)
    return np.asarray((noise - fast_blur(noise, 3)) / 2)


def _draw_strands(image: Array, strands: Array, colour: Array, thickness_px: float) -> None:
    points = list((strands * (1 << SUBPIXEL_BITS)).astype(np.int32))
    cv2.polylines(image, points, False, colour.tolist(), max(round(thickness_px), 1), cv2.LINE_AA, SUBPIXEL_BITS)
