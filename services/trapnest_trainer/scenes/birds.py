"""Draws hens, geese and ducks from any side: renders a random shape, and gives it colours and feathers."""

import cv2
import numpy as np

from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes.bird_shapes import COMB, NECK, hen_limbs, waterfowl_limbs
from trapnest_trainer.scenes.colours import Palette, modulate, random_colour
from trapnest_trainer.scenes.noise import value_noise
from trapnest_trainer.scenes.solids import SPRITE_PX, RenderedSolid, render
from trapnest_trainer.scenes.sprites import RgbaSprite, trimmed_sprite

HEN_COLOURS = ((232, 235, 238), (205, 220, 232), (55, 90, 160), (45, 65, 120), (95, 145, 205), (35, 35, 42),
               (50, 50, 65), (130, 130, 135), (75, 100, 135))  # fmt: skip
WATERFOWL_COLOURS = ((238, 240, 242), (225, 232, 236), (228, 228, 228), (135, 140, 148), (85, 105, 130), (45, 50, 50))
COMB_COLOURS = ((50, 45, 200), (90, 90, 215), (120, 120, 200))
HORN_COLOURS = ((40, 140, 235), (90, 185, 220), (150, 170, 205), (45, 45, 50))
EYE_GREY = 25

HEN_CHANCE = 0.68  # the others are waterfowl
HEN_SIDE_VIEW_CHANCE = 0.65  # the others are seen from above
WATERFOWL_SIDE_VIEW_CHANCE = 0.25
MAX_SIDE_VIEW_ELEVATION = 0.8
OWN_SHADE_CHANCE = 0.25  # that the wings, the tail or the neck differ from the body
WHITE_BIRD_GREY = 190  # on a paler bird, feathers barely show
REAL_PLUMAGE_GAIN = 1.15  # a photo brings shading of its own, and is then shaded again


def draw_bird(rng: Rng, real_plumage: Array | None) -> RgbaSprite:
    """Draws a bird, with drawn feathers or with a photo of real ones."""
    if chance(rng, HEN_CHANCE):
        elevation = _elevation(rng, HEN_SIDE_VIEW_CHANCE)
        limbs = hen_limbs(rng)
        coat_colours: Palette = HEN_COLOURS
        max_ruffle = 1.0
    else:
        elevation = _elevation(rng, WATERFOWL_SIDE_VIEW_CHANCE)
        limbs = waterfowl_limbs(rng)
        coat_colours = WATERFOWL_COLOURS
        max_ruffle = 0.3
    solid = render(limbs, rng.uniform(0, 2 * np.pi), elevation)
    colour = _unlit_colour(solid, random_colour(rng, coat_colours), real_plumage, rng)
    alpha = _ruffled_outline(solid, max_ruffle, rng)
    return trimmed_sprite(modulate(colour, solid.random_shading(rng)), alpha)


def _elevation(rng: Rng, side_view_chance: float) -> float:
    if chance(rng, side_view_chance):
        return rng.uniform(0, MAX_SIDE_VIEW_ELEVATION)
    return rng.uniform(MAX_SIDE_VIEW_ELEVATION, np.pi / 2)


def _unlit_colour(solid: RenderedSolid, coat: Array, real_plumage: Array | None, rng: Rng) -> Array:
    part_colours = _part_colours(coat, rng)
    is_bare = solid.parts >= COMB
    feathered = part_colours[np.where(is_bare, NECK, solid.parts)]
    colour = modulate(cv2.blur(feathered, (9, 9)), _plumage_brightness(solid, coat, rng))
    if real_plumage is not None:
        colour = cv2.resize(real_plumage, (SPRITE_PX, SPRITE_PX)) * REAL_PLUMAGE_GAIN
    colour[is_bare] = part_colours[solid.parts[is_bare]]
    return colour


def _part_colours(coat: Array, rng: Rng) -> Array:
    """Returns a colour for each part's number. The background's is the coat's, so that blurring leaves no halo."""
    wing = _perhaps_another_shade(coat, rng)
    tail = _perhaps_another_shade(coat, rng)
    neck = _perhaps_another_shade(coat, rng)
    comb = random_colour(rng, COMB_COLOURS)
    horn = random_colour(rng, HORN_COLOURS)
    return np.array([coat, coat, wing, tail, neck, comb, horn, np.full(3, EYE_GREY)], np.float32)


def _perhaps_another_shade(coat: Array, rng: Rng) -> Array:
    if chance(rng, OWN_SHADE_CHANCE):
        return coat * log_uniform(rng, 0.5, 1.3)
    return coat


def _ruffled_outline(solid: RenderedSolid, max_ruffle: float, rng: Rng) -> Array:
    """Returns the bird's alpha, with streaks of feathers along its edge."""
    outline = cv2.GaussianBlur(solid.silhouette, (0, 0), 1.6)
    near_edge = outline * (1 - outline)
    ruffled = outline + near_edge * rng.uniform(0, max_ruffle) * _streaks(solid, 3, 10, rng)
    sharpness = rng.uniform(2.5, 5)
    return np.asarray(((ruffled - 0.42) * sharpness + 0.5).clip(0, 1))


def _streaks(solid: RenderedSolid, width_px: float, length_px: float, rng: Rng) -> Array:
    """Returns noise that is drawn out along the body."""
    noise = value_noise(rng, solid.parts.shape, length_px, width_px)
    degrees = -np.degrees(np.arctan2(solid.forward[1], solid.forward[0])) + rng.normal(0, 15)
    matrix = cv2.getRotationMatrix2D((SPRITE_PX / 2, SPRITE_PX / 2), degrees, 1)
    return cv2.warpAffine(noise, matrix, solid.parts.shape, borderMode=cv2.BORDER_REFLECT)


def _plumage_brightness(solid: RenderedSolid, coat: Array, rng: Rng) -> Array:
    """Returns overlapping feathers, streaks and mottling."""
    max_contrast = 0.1 if coat.mean() > WHITE_BIRD_GREY else 0.25
    contrast = log_uniform(rng, 0.025, max_contrast)
    feathers = _feathers(solid, rng)
    pattern = rng.uniform(0, 1.3) * feathers / 25
    pattern += rng.uniform(0.2, 1) * _streaks(solid, rng.uniform(1.5, 5), rng.uniform(6, 30), rng)
    pattern += rng.uniform(0.2, 0.8) * value_noise(rng, solid.parts.shape, rng.uniform(10, 40))
    return np.asarray((1 + contrast * pattern).clip(0.2))


def _feathers(solid: RenderedSolid, rng: Rng) -> Array:
    """Returns feathers that point away from the head and overlap like roof tiles, in grey levels around zero."""
    width_px = rng.uniform(5, 13)
    elongation = rng.uniform(1.2, 3.2)
    count = int(1.5 * SPRITE_PX**2 / (width_px**2 * elongation))
    centres = rng.uniform(0, SPRITE_PX, (count, 2))
    is_on_bird = solid.parts[centres[:, 1].astype(int), centres[:, 0].astype(int)] > 0
    centres = centres[is_on_bird]
    head = SPRITE_PX / 2 + 70 * solid.forward
    edge_grey = float(rng.choice((50, 80, 190)))

    image = np.full(solid.parts.shape, 128, np.uint8)
    half_axes = (int(width_px * elongation / 2), int(width_px / 2))
    farthest_first = np.argsort(-np.linalg.norm(centres - head, axis=1))
    for x, y in centres[farthest_first]:
        degrees = np.degrees(np.arctan2(y - head[1], x - head[0])) + rng.normal(0, 10)
        outline = np.asarray(cv2.ellipse2Poly((int(x), int(y)), half_axes, int(degrees), -120, 120, 30))
        cv2.fillConvexPoly(image, outline, rng.normal(128, 20))
        cv2.polylines(image, [outline], False, edge_grey)
    return cv2.GaussianBlur(image, (3, 3), 0).astype(np.float32) - 128
