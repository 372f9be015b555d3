"""Eggs of every usual colour and marking, and the pebbles that must not be taken for them."""

from typing import NamedTuple

import cv2
import numpy as np

from trapnest_trainer.examples import Floats, Random, log_uniform, turning
from trapnest_trainer.scenes.canvas import Relief
from trapnest_trainer.scenes.clutches import Pose
from trapnest_trainer.scenes.paint import Light, Sprite, any_colour, blurred, clouds, fractal, lit

WHITE_SHELLS = ((235, 240, 242), (228, 232, 232), (215, 228, 238), (198, 216, 228), (210, 222, 215))
BROWN_SHELLS = ((185, 210, 232), (150, 185, 228), (120, 160, 215), (125, 155, 210), (95, 135, 200), (70, 100, 160))
OTHER_SHELLS = ((205, 215, 195), (160, 190, 185), (205, 190, 120), (120, 165, 175), (170, 175, 130), (150, 160, 175))
STAIN_COLOURS = ((70, 110, 145), (90, 140, 170), (60, 75, 95), (45, 65, 130), (35, 38, 45))


class Shells(NamedTuple):
    """What the eggs of one clutch have in common."""

    colours: Floats
    stain: Floats
    smears: float
    speckles: float
    speckle_size: float
    """As a share of an egg's length."""

    @staticmethod
    def any(count: int, litter: Floats, random: Random) -> "Shells":
        smears = random.uniform(0.2, 0.8) if random.random() < 0.4 else random.uniform(0, 0.15)
        speckles = random.uniform(0.3, 1) if random.random() < 0.2 else 0
        stain = any_colour(random, STAIN_COLOURS) / 230
        return Shells(_colours(count, litter, random), stain, smears, speckles, log_uniform(random, 0.025, 0.13))


def draw_egg(pose: Pose, colour: Floats, shells: Shells, light: Light, random: Random) -> Relief:
    along, across = _axes(pose)
    across *= 1 + random.uniform(0.03, 0.2) * along * min(3 * (pose.length_px / pose.width_px - 1), 1)
    smears = (fractal(random, along.shape, pose.length_px * 0.45) - random.uniform(-0.3, 1)).clip(0, 1)
    dirt = shells.smears * random.uniform(0.3, 1) * smears
    if shells.speckles:
        spots = fractal(random, along.shape, pose.length_px * shells.speckle_size) + 0.3 * along
        dirt = np.maximum(dirt, shells.speckles * (2.5 * spots - 1.5).clip(0, 1))
    grain = 1 + log_uniform(random, 0.003, 0.025) * clouds(random, along.shape, 1.5)
    shell = lit(colour, grain * (1 - dirt)) + lit(colour * shells.stain, dirt)
    return _dome(pose, along, across, shell, light, light.gloss * (1 - dirt))


def wrap_photo(pose: Pose, photo: Sprite, colour: Floats, light: Light) -> Relief:
    """An egg with the skin of a photographed one, which brings half of its shading with it."""
    along, across = _axes(pose)
    height, width = photo.alpha.shape
    xs, ys = (along, across) if width > height else (across, along)
    skin = cv2.remap(photo.colour, (0.5 + 0.43 * xs) * width, (0.5 + 0.43 * ys) * height, cv2.INTER_LINEAR)
    relief = _dome(pose, along, across, skin * (0.92 * colour / photo.mean_colour), light, 0)
    return relief._replace(facing=0.4 + relief.facing / 2)


def draw_pebble(size_px: float, colour: Floats, light: Light, random: Random) -> Relief:
    """A stone, a clod or a dropping. It has corners and lumps, as no egg has."""
    side = int(size_px) + 5
    outline = np.zeros((side, side), np.float32)
    corners = side / 2 + random.uniform(-0.5, 0.5, (random.integers(4, 9), 2)) * size_px
    cv2.fillConvexPoly(outline, cv2.convexHull(corners.astype(np.int32)), 1)
    lumps = fractal(random, outline.shape, size_px * 0.4)
    height_px = size_px * blurred(outline, size_px * 0.06) * (0.25 + 0.04 * lumps)
    slopes = [cv2.Sobel(height_px, cv2.CV_32F, *order, scale=-1 / 8) for order in ((1, 0), (0, 1))]
    x, y, z = light.direction.tolist()
    facing = (slopes[0] * x + slopes[1] * y + z) / np.sqrt(slopes[0] ** 2 + slopes[1] ** 2 + 1)
    sprite = Sprite(lit(colour, 1 + 0.1 * lumps), cv2.blur(outline, (2, 2)))
    return Relief(sprite, height_px, facing.clip(0), np.zeros_like(outline))


def _colours(count: int, litter: Floats, random: Random) -> Floats:
    if random.random() < 0.22:  # under infrared, or white on white, only shape and smoothness tell an egg from litter
        return np.asarray(np.maximum(litter, 60) * random.uniform(0.95, 1.4) * random.uniform(0.93, 1.07, (count, 1)))
    palette = (WHITE_SHELLS, BROWN_SHELLS, OTHER_SHELLS)[random.choice(3, p=(0.52, 0.3, 0.18))]
    usual = any_colour(random, palette, 0.03)
    others = np.array([any_colour(random, WHITE_SHELLS + BROWN_SHELLS, 0.03) for _ in range(count)])
    mixing = random.choice((0, 0, 0.3, 0.9))
    exposure = min(max(litter.mean(), 80) / 150 * log_uniform(random, 0.85, 1.9), 1.05)
    return np.asarray((usual + mixing * (others - usual)) * exposure * random.uniform(0.88, 1.04, (count, 1)))


def _axes(pose: Pose) -> tuple[Floats, Floats]:
    """Each pixel's place along the egg and across it, from -1 to 1 within it."""
    reach = int(pose.length_px * 0.55) + 2
    ys, xs = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.float32)
    turn = turning(-pose.angle)
    along = (turn[0, 0] * xs + turn[0, 1] * ys) * (2 / pose.length_px)
    across = (turn[1, 0] * xs + turn[1, 1] * ys) * (2 / pose.width_px)
    return along.astype(np.float32), across.astype(np.float32)


def _dome(pose: Pose, along: Floats, across: Floats, shell: Floats, light: Light, gloss: Floats | float) -> Relief:
    radius = np.hypot(along, across)
    bulge = np.sqrt((1 - radius**2).clip(0))
    x, y = turning(-pose.angle) @ light.direction[:2]
    z = light.direction[2]
    facing = ((along * x + across * y + bulge * z + 0.15) / 1.15).clip(0, 1)  # a shell passes some light round
    halfway = (along * x + across * y + bulge * (z + 1)).clip(0) / np.sqrt(2 + 2 * z)
    shine = 255 * gloss * halfway.clip(0, 1) ** (12 + 250 * light.gloss)
    alpha = ((1 - radius) * pose.width_px / 2 + 0.5).clip(0, 1).astype(np.float32)
    height_px = pose.height_px + bulge * pose.width_px / 2
    return Relief(Sprite(lit(shell, 0.86 + 0.14 * bulge), alpha), height_px, facing, shine)
