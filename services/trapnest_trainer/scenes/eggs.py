"""Draws eggs of every usual colour and marking, and the pebbles that must not be taken for them."""

from typing import NamedTuple

import cv2
import numpy as np

from trapnest_trainer.arrays import Array, rotation_matrix
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes.canvas import ReliefSprite
from trapnest_trainer.scenes.clutches import EggPose
from trapnest_trainer.scenes.colours import modulate, random_colour
from trapnest_trainer.scenes.lighting import DirectionalLight
from trapnest_trainer.scenes.noise import fast_blur, fractal_noise, value_noise
from trapnest_trainer.scenes.sprites import RgbaSprite

WHITE_SHELLS = ((235, 240, 242), (228, 232, 232), (215, 228, 238), (198, 216, 228), (210, 222, 215))
BROWN_SHELLS = ((185, 210, 232), (150, 185, 228), (120, 160, 215), (125, 155, 210), (95, 135, 200), (70, 100, 160))
OTHER_SHELLS = ((205, 215, 195), (160, 190, 185), (205, 190, 120), (120, 165, 175), (170, 175, 130), (150, 160, 175))
SHELL_PALETTES = (WHITE_SHELLS, BROWN_SHELLS, OTHER_SHELLS)
SHELL_PALETTE_CHANCES = (0.52, 0.3, 0.18)
SHELL_COLOUR_JITTER = 0.03
STAIN_COLOURS = ((70, 110, 145), (90, 140, 170), (60, 75, 95), (45, 65, 130), (35, 38, 45))

# Shares of clutches.
DIRTY_CHANCE = 0.4
SPECKLED_CHANCE = 0.2
CAMOUFLAGED_CHANCE = 0.22  # under infrared, or white on white, only shape and smoothness tell an egg from litter

LIGHT_WRAP = 0.15  # a shell passes some light round to its dark side
PHOTO_RADIUS = 0.43  # of a cut-out's side; less than a half, to leave out its blurred rim


class ClutchAppearance(NamedTuple):
    """How the eggs of one clutch look."""

    colours: Array
    """A row for each egg."""
    stain: Array
    """The factor by which dirt changes each channel."""
    smear_strength: float
    speckle_strength: float
    speckle_size: float
    """As a share of an egg's length."""


def random_appearance(egg_count: int, litter_colour: Array, rng: Rng) -> ClutchAppearance:
    smear_range = (0.2, 0.8) if chance(rng, DIRTY_CHANCE) else (0, 0.15)
    smear_strength = rng.uniform(*smear_range)
    speckle_strength = 0.0
    if chance(rng, SPECKLED_CHANCE):
        speckle_strength = rng.uniform(0.3, 1)
    stain = random_colour(rng, STAIN_COLOURS) / 230
    colours = _shell_colours(egg_count, litter_colour, rng)
    return ClutchAppearance(colours, stain, smear_strength, speckle_strength, log_uniform(rng, 0.025, 0.13))


def draw_egg(
    pose: EggPose, colour: Array, appearance: ClutchAppearance, light: DirectionalLight, rng: Rng
) -> ReliefSprite:
    along, across = _egg_coordinates(pose)
    side_view_share = min(3 * (pose.length_px / pose.width_px - 1), 1)  # seen end on, an egg has no pointed end
    across *= 1 + rng.uniform(0.03, 0.2) * along * side_view_share
    dirt = _dirt(pose, along, appearance, rng)
    grain = 1 + log_uniform(rng, 0.003, 0.025) * value_noise(rng, along.shape, 1.5)
    shell = modulate(colour, grain * (1 - dirt)) + modulate(colour * appearance.stain, dirt)
    return _ellipsoid(pose, along, across, shell, light, light.gloss * (1 - dirt))


def draw_photo_egg(pose: EggPose, photo: RgbaSprite, colour: Array, light: DirectionalLight) -> ReliefSprite:
    """Draws an egg with the texture of a photographed one, which brings half of its shading with it."""
    along, across = _egg_coordinates(pose)
    height, width = photo.alpha.shape
    xs, ys = (along, across) if width > height else (across, along)
    source_xs = (0.5 + PHOTO_RADIUS * xs) * width
    source_ys = (0.5 + PHOTO_RADIUS * ys) * height
    texture = cv2.remap(photo.colour, source_xs, source_ys, cv2.INTER_LINEAR)
    shell = texture * (0.92 * colour / photo.mean_colour)
    relief = _ellipsoid(pose, along, across, shell, light, gloss=0)
    return relief._replace(diffuse=0.4 + relief.diffuse / 2)


def draw_pebble(size_px: float, colour: Array, light: DirectionalLight, rng: Rng) -> ReliefSprite:
    """Draws a stone, a clod or a dropping. It has corners and lumps, as no egg has."""
    side_px = int(size_px) + 5
    outline = np.zeros((side_px, side_px), np.float32)
    corners = side_px / 2 + rng.uniform(-0.5, 0.5, (rng.integers(4, 9), 2)) * size_px
    cv2.fillConvexPoly(outline, cv2.convexHull(corners.astype(np.int32)), 1)
    lumps = fractal_noise(rng, outline.shape, size_px * 0.4)
    height_px = size_px * fast_blur(outline, size_px * 0.06) * (0.25 + 0.04 * lumps)
    sprite = RgbaSprite(modulate(colour, 1 + 0.1 * lumps), cv2.blur(outline, (2, 2)))
    return ReliefSprite(sprite, height_px, light.diffuse(height_px), specular=np.zeros_like(outline))


def _shell_colours(count: int, litter_colour: Array, rng: Rng) -> Array:
    if chance(rng, CAMOUFLAGED_CHANCE):
        like_litter = np.maximum(litter_colour, 60) * rng.uniform(0.95, 1.4)
        return np.asarray(like_litter * rng.uniform(0.93, 1.07, (count, 1)))
    palette = SHELL_PALETTES[rng.choice(len(SHELL_PALETTES), p=SHELL_PALETTE_CHANCES)]
    usual = random_colour(rng, palette, SHELL_COLOUR_JITTER)
    of_other_birds = np.array(
        [random_colour(rng, WHITE_SHELLS + BROWN_SHELLS, SHELL_COLOUR_JITTER) for _ in range(count)]
    )
    mixing = rng.choice((0, 0, 0.3, 0.9))
    colours = usual + mixing * (of_other_birds - usual)
    scene_exposure = max(litter_colour.mean(), 80) / 150
    exposure = min(scene_exposure * log_uniform(rng, 0.85, 1.9), 1.05)
    return np.asarray(colours * exposure * rng.uniform(0.88, 1.04, (count, 1)))


def _dirt(pose: EggPose, along: Array, appearance: ClutchAppearance, rng: Rng) -> Array:
    """Returns how much of each pixel is covered by smears or speckles."""
    smears = (fractal_noise(rng, along.shape, pose.length_px * 0.45) - rng.uniform(-0.3, 1)).clip(0, 1)
    dirt: Array = appearance.smear_strength * rng.uniform(0.3, 1) * smears
    if appearance.speckle_strength:
        noise = fractal_noise(rng, along.shape, pose.length_px * appearance.speckle_size)
        denser_at_one_end = noise + 0.3 * along
        speckles = (2.5 * denser_at_one_end - 1.5).clip(0, 1)
        dirt = np.maximum(dirt, appearance.speckle_strength * speckles)
    return dirt


def _egg_coordinates(pose: EggPose) -> tuple[Array, Array]:
    """Returns each pixel's position along the egg and across it, from -1 to 1 within it."""
    radius_px = int(pose.length_px * 0.55) + 2
    ys, xs = np.mgrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1].astype(np.float32)
    to_egg = rotation_matrix(-pose.angle)
    along = (to_egg[0, 0] * xs + to_egg[0, 1] * ys) * (2 / pose.length_px)
    across = (to_egg[1, 0] * xs + to_egg[1, 1] * ys) * (2 / pose.width_px)
    return along.astype(np.float32), across.astype(np.float32)


def _ellipsoid(
    pose: EggPose, along: Array, across: Array, shell: Array, light: DirectionalLight, gloss: Array | float
) -> ReliefSprite:
    """Gives a flat shell its shape, with wrapped diffuse light and a Blinn-Phong highlight."""
    radius = np.hypot(along, across)
    bulge = np.sqrt((1 - radius**2).clip(0))
    x, y = rotation_matrix(-pose.angle) @ light.direction[:2]
    z = light.direction[2]
    sideways_cosine = along * x + across * y
    diffuse = ((sideways_cosine + bulge * z + LIGHT_WRAP) / (1 + LIGHT_WRAP)).clip(0, 1)
    halfway_cosine = (sideways_cosine + bulge * (z + 1)).clip(0) / np.sqrt(2 + 2 * z)
    shininess = 12 + 250 * light.gloss
    specular = 255 * gloss * halfway_cosine.clip(0, 1) ** shininess
    alpha = ((1 - radius) * pose.width_px / 2 + 0.5).clip(0, 1).astype(np.float32)
    height_px = pose.height_px + bulge * pose.width_px / 2
    darker_at_rim = modulate(shell, 0.86 + 0.14 * bulge)
    return ReliefSprite(RgbaSprite(darker_at_rim, alpha), height_px, diffuse, specular)
