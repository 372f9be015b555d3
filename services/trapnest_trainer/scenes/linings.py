"""What a bird makes of her nest: a woven rim, a bed of down, and the wisps that drift over her eggs."""

import cv2
import numpy as np

from trapnest_trainer.examples import Floats, Random, log_uniform
from trapnest_trainer.scenes.bedding import LITTER_COLOURS
from trapnest_trainer.scenes.canvas import Canvas
from trapnest_trainer.scenes.nests import Nest
from trapnest_trainer.scenes.paint import Sprite, any_colour, blurred, clouds, fractal, lit

DOWN_COLOURS = ((235, 236, 238), (222, 226, 230), (185, 186, 190), (150, 152, 158), (125, 135, 150), (75, 82, 95))
SUBPIXELS = 4  # bits, for OpenCV's lines
LAYERS = 14


def scrape(canvas: Canvas, nest: Nest, cup_px: float, random: Random) -> None:
    """Raises a rim around the hollow, and darkens the hollow."""
    rim = (_distance(canvas, nest, cup_px) - 0.75).clip(0, 0.6) / 0.6
    canvas.colour = lit(canvas.colour, 1 - random.uniform(0, 0.55) * (1 - rim))


def weave(canvas: Canvas, nest: Nest, cup_px: float, random: Random) -> None:
    """Lays grass or twigs round and round the hollow, the lower layers in shade."""
    colour = any_colour(random, LITTER_COLOURS) * random.uniform(0.6, 1.1)
    outer = random.uniform(1.4, 2.4)
    thickness_px = max(nest.egg_px * log_uniform(random, 0.015, 0.07), 1)
    disorder = log_uniform(random, 0.04, 0.3)
    count = int(np.clip(0.55 * cup_px * outer / thickness_px / 3, 8, 60))
    image = cv2.convertScaleAbs(canvas.colour)
    for layer in range(LAYERS):
        angles = random.uniform(0, 2 * np.pi, (count, 1)) + np.outer(random.uniform(0.3, 1.3, count), np.arange(6) / 5)
        radii = outer * np.sqrt(random.uniform(0.02, 1, (count, 1))) + random.normal(
            0, disorder / 2, (count, 1)
        ) * np.arange(6)
        ring = np.stack([np.cos(angles), np.sin(angles) * np.sin(nest.elevation)], 2)
        strands = nest.hollow + cup_px * radii[..., None] * ring
        shade = (0.45 + 0.65 * layer / LAYERS) * random.normal(1, 0.12) * random.normal(1, 0.04, 3)
        _draw(image, strands + np.array([0.6, 1.2]), colour * shade * 0.4, thickness_px)
        _draw(image, strands, colour * shade, thickness_px * random.uniform(0.6, 1.3))
    canvas.colour = image.astype(np.float32)


def down(canvas: Canvas, nest: Nest, cup_px: float, random: Random) -> Sprite:
    """Lines the nest with down. Returns the part that may lie over the eggs, which is as large as the canvas."""
    shape = canvas.shape
    puff_px = nest.egg_px * log_uniform(random, 0.25, 0.9)
    puffs = fractal(random, shape, puff_px, random.uniform(0.4, 0.65))
    barbs = _barbs(shape, puff_px, random)
    lit_side = np.roll(puffs, (int(puff_px * 0.15) + 1, 0), (0, 1))
    brightness = 0.88 + random.uniform(0.03, 0.14) * puffs + 0.1 * (puffs - lit_side) + 0.035 * barbs
    colour = lit(any_colour(random, DOWN_COLOURS, 0.025), brightness)
    if random.random() < 0.5:  # grey down has pale centres
        tufts = (fractal(random, shape, puff_px * 0.6) + 0.3 * barbs - 0.9).clip(0, 1)
        colour += lit(235 - colour, 0.8 * tufts)
    distance = _distance(canvas, nest, cup_px)
    fluff = 0.22 * puffs + 0.09 * barbs
    bed = (random.uniform(1.3, 2.4) - distance).clip(max=random.uniform(0.1, 0.8))
    canvas.paste(Sprite(colour, (3 * (bed + fluff)).clip(0, 1).astype(np.float32)), _middle(canvas))
    drift = np.minimum(distance - random.uniform(0.8, 1.15), 1.25 - distance)
    return Sprite(colour, (2.5 * (drift + fluff)).clip(0, 0.95).astype(np.float32))


def cover(canvas: Canvas, layer: Sprite) -> None:
    canvas.paste(layer, _middle(canvas))


def strew(canvas: Canvas, place: Floats, egg_px: float, colour: Floats, random: Random) -> None:
    """Drops a few strands across an egg."""
    side = int(2.4 * egg_px)
    mask = np.zeros((side, side), np.uint8)
    count = random.integers(1, 5)
    headings = random.uniform(0, 2 * np.pi, (count, 1)) + random.normal(0, 0.2, (count, 5)).cumsum(1)
    strands = (np.stack([np.cos(headings), np.sin(headings)], 2) * egg_px * random.uniform(0.15, 0.35)).cumsum(1)
    strands += random.normal(side / 2, 0.3 * egg_px, (count, 1, 2)) - strands.mean(1, keepdims=True)
    _draw(mask, strands, np.full(3, 255), egg_px * log_uniform(random, 0.02, 0.09))
    alpha = mask.astype(np.float32) / 255
    canvas.shadow(alpha, place + 0.04 * egg_px, 0.03 * egg_px, random.uniform(0.1, 0.5))
    canvas.paste(Sprite(lit(colour, 1.15 + 0.15 * clouds(random, mask.shape, 6)), alpha), place)


def _middle(canvas: Canvas) -> Floats:
    return np.multiply(canvas.shape[::-1], 0.5)


def _distance(canvas: Canvas, nest: Nest, cup_px: float) -> Floats:
    """Each pixel's distance from the hollow along the ground, in radii of the cup."""
    across = (np.arange(canvas.shape[1]) - nest.hollow[0]) / cup_px
    back = (np.arange(canvas.shape[0]) - nest.hollow[1]) / (cup_px * (0.3 + 0.7 * np.sin(nest.elevation)))
    return np.asarray(np.hypot(across.astype(np.float32), back.astype(np.float32)[:, None]))


def _barbs(shape: tuple[int, ...], puff_px: float, random: Random) -> Floats:
    """Fine hairs that swirl: noise, smeared along a smooth field of directions."""
    noise = random.standard_normal(shape, np.float32)
    ys, xs = np.indices(shape, np.float32)
    heading = 2 * clouds(random, shape, max(puff_px * 1.5, 6))
    dx, dy = cv2.polarToCart(np.ones_like(heading), heading)
    for step_px in (1, 2, 4):
        noise = noise + cv2.remap(noise, xs + step_px * dx, ys + step_px * dy, cv2.INTER_LINEAR)
    return np.asarray((noise - blurred(noise, 3)) / 2)


def _draw(image: Floats, strands: Floats, colour: Floats, thickness_px: float) -> None:
    points = list((strands * (1 << SUBPIXELS)).astype(np.int32))
    cv2.polylines(image, points, False, colour.tolist(), max(round(thickness_px), 1), cv2.LINE_AA, SUBPIXELS)
