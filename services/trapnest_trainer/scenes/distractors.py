"""Draws distractors: the hard negatives that turn up in a nest and are neither bird nor egg."""

import cv2
import numpy as np

from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes.bedding import WALL_COLOURS
from trapnest_trainer.scenes.birds import HEN_COLOURS
from trapnest_trainer.scenes.colours import modulate, random_colour
from trapnest_trainer.scenes.noise import fractal_noise, value_noise
from trapnest_trainer.scenes.solids import Limb, RenderedSolid, render
from trapnest_trainer.scenes.sprites import RgbaSprite, trimmed_sprite

SKIN_COLOURS = ((165, 185, 230), (120, 155, 205), (70, 95, 140), (200, 140, 70), (225, 225, 225))  # and gloves
INK_COLOURS = ((30, 30, 30), (40, 40, 170), (150, 70, 30), (50, 110, 40))
SIGN_COLOURS = HEN_COLOURS[:2] + WALL_COLOURS
DROPPING_CAP_COLOUR = (190, 215, 220)
PRINTED_CHARACTERS = "0008269ABDEFGNOQRS "  # mostly round ones, which are the most like eggs
SCRAP_PX = 48
QUILL_DARKNESS = 0.3
OBSTRUCTION_PX = 128
SIGN_WIDTH_PX = 130
BURNT_OUT_LEVEL = 400  # stays white under any shading
PRINTED_SACK_CHANCE = 0.6
ROUND_SIGN_CHANCE = 0.25

_SKIN = 1  # the parts of a hand
_SLEEVE = 2
_CLOTH = 1  # the one part of a sack


def draw_hand(rng: Rng) -> RgbaSprite:
    """Draws a keeper's hand and forearm, in a sleeve."""
    sleeve = Limb(_SLEEVE, [(-9, 0, 1.5, 1.25), (-rng.uniform(2, 6), 0, 0.5, 1)])
    forearm = Limb(_SKIN, [(-6, 0, 0.5, 0.9), (-1, 0, 0, 0.7)])
    curl = rng.uniform(0, 1.2)
    fan = rng.uniform(1, 1.9)
    fingers = [_finger(side, curl, fan) for side in (-0.75, -0.25, 0.25, 0.75)]
    thumb = Limb(_SKIN, [(-0.6, 0.5, 0, 0.5), (0.4, 1.5, -0.3, 0.28), (1.2, 1.8, -0.5, 0.22)])
    solid = render([sleeve, forearm, *fingers, thumb], rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 1.5))
    skin = random_colour(rng, SKIN_COLOURS)
    part_colours = np.array([skin, skin, random_colour(rng, WALL_COLOURS)], np.float32)
    return _shaded_sprite(solid, part_colours[solid.parts], rng)


def draw_scrap(rng: Rng) -> RgbaSprite:
    """Draws a feather, a wisp of down, a stick, or a leaf or chip of wood."""
    brightness = 1 + 0.12 * value_noise(rng, (SCRAP_PX, SCRAP_PX), rng.uniform(2, 8))
    match rng.integers(4):
        case 0:
            alpha, is_quill = _feather(rng)
            brightness = np.where(is_quill, brightness - np.float64(QUILL_DARKNESS), brightness)
        case 1:
            alpha = _wisp(rng)
        case 2:
            alpha = _stick(rng)
        case _:
            alpha = _chip(rng)
    return RgbaSprite(modulate(random_colour(rng, HEN_COLOURS), brightness), alpha.clip(0, 1).astype(np.float32))


def draw_dropping(rng: Rng) -> RgbaSprite:
    """Draws a dark, ragged lump with a pale cap. It also stands for a hole in the litter."""
    xs, ys = _scrap_grid()
    alpha = (3 * (0.6 - np.hypot(xs, ys) + 0.18 * fractal_noise(rng, xs.shape, 14))).clip(0, 1)
    cap = (fractal_noise(rng, xs.shape, 12) - rng.uniform(0.3, 2)).clip(0, 1)
    lump = rng.uniform(0.1, 0.4) * (1 + 0.25 * fractal_noise(rng, xs.shape, 8))
    brightness = lump + rng.uniform(0.2, 0.7) * cap
    return RgbaSprite(modulate(np.array(DROPPING_CAP_COLOUR), brightness), alpha.astype(np.float32))


def cut_patch(surface: Array, rng: Rng) -> RgbaSprite:
    """Cuts a polygon from a wall or from litter, so that a pasted outline alone is not learnt as a bird."""
    alpha = np.zeros(surface.shape[:2], np.float32)
    points = rng.random((rng.integers(4, 8), 2)) * alpha.shape[::-1]
    cv2.fillConvexPoly(alpha, cv2.convexHull(points.astype(np.int32)), 1)
    return RgbaSprite(surface, cv2.blur(alpha, (3, 3)))


def draw_sack(rng: Rng) -> RgbaSprite:
    """Draws a feed sack or a bundle of cloth: as large and as round as a bird, with creases and print."""
    half_length = rng.uniform(0.3, 1.3)
    limbs = []
    for side in (-0.4, 0.4):
        loose_end = (-half_length, side, rng.normal(0, 0.2), rng.uniform(0.5, 0.9))
        limbs.append(Limb(_CLOTH, [loose_end, (half_length, side, 0, 0.7)]))
    solid = render(limbs, rng.uniform(0, 2 * np.pi), rng.uniform(0.3, 1.5))
    shape = solid.parts.shape
    creases = np.abs(value_noise(rng, shape, rng.uniform(15, 40), rng.uniform(30, 120)))
    solid = solid._replace(depth=solid.depth + rng.uniform(3, 12) * creases)
    weave = 1 + rng.uniform(0, 0.08) * value_noise(rng, shape, 1.5)
    cloth = modulate(random_colour(rng, HEN_COLOURS + WALL_COLOURS), weave)
    if chance(rng, PRINTED_SACK_CHANCE):
        cloth = _with_print(cloth, rng)
    return _shaded_sprite(solid, cloth, rng)


def draw_obstruction(rng: Rng) -> RgbaSprite:
    """Draws something flat and out of focus before the lens, or a patch that the lamp has burnt white."""
    shape = (OBSTRUCTION_PX, OBSTRUCTION_PX)
    level = rng.choice((rng.uniform(5, 50), rng.uniform(50, 230), BURNT_OUT_LEVEL))
    surface = modulate(level * rng.normal(1, 0.05, 3), 1 + 0.05 * value_noise(rng, shape, 60))
    points = rng.integers(14, OBSTRUCTION_PX - 14, (rng.integers(4, 12), 2), np.int32)
    alpha = np.zeros(shape, np.float32)
    cv2.fillConvexPoly(alpha, cv2.convexHull(points), 1)
    return trimmed_sprite(surface, cv2.GaussianBlur(alpha, (0, 0), log_uniform(rng, 0.5, 6)))


def draw_sign(rng: Rng) -> RgbaSprite:
    """Draws a nest's number or a label. Its noughts and round tags are the shape of an egg."""
    height_px = int(rng.integers(50, SIGN_WIDTH_PX))
    alpha = np.ones((height_px, SIGN_WIDTH_PX), np.float32)
    board = modulate(random_colour(rng, SIGN_COLOURS), alpha)
    if chance(rng, ROUND_SIGN_CHANCE):
        alpha = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (SIGN_WIDTH_PX, height_px)).astype(np.float32)
    return RgbaSprite(_with_print(board, rng), alpha)


def _finger(side: float, curl: float, fan: float) -> Limb:
    palm = (-0.8, side / 2, 0, 0.55)
    knuckle = (0.9, side, 0.1, 0.33)
    middle = (1.9, side * fan, -0.4 * curl, 0.25)
    tip = (2.9 - curl, side * fan * 1.1, -curl, 0.2)
    return Limb(_SKIN, [palm, knuckle, middle, tip])


def _shaded_sprite(solid: RenderedSolid, colour: Array, rng: Rng) -> RgbaSprite:
    return trimmed_sprite(modulate(colour, solid.random_shading(rng)), cv2.blur(solid.silhouette, (3, 3)))


def _scrap_grid() -> tuple[Array, Array]:
    """Returns each pixel's x and y, from -1 to 1."""
    axis = np.linspace(-1, 1, SCRAP_PX, dtype=np.float32)
    xs, ys = np.meshgrid(axis, axis)
    return xs, ys


def _feather(rng: Rng) -> tuple[Array, Array]:
    """Returns a feather's unclipped alpha, and the mask of its quill."""
    xs, ys = _scrap_grid()
    from_quill = np.abs(ys - rng.normal(0, 0.3) * (xs**2 - 0.4))
    vane_width = rng.uniform(0.1, 0.36) * (1 - xs**2) * (1 + 0.25 * value_noise(rng, xs.shape, 2, 20))
    return (vane_width - from_quill) * 14, from_quill < 0.03


def _wisp(rng: Rng) -> Array:
    xs, ys = _scrap_grid()
    inside = 0.55 - np.hypot(xs, ys * 1.3) + 0.17 * value_noise(rng, xs.shape, rng.uniform(3, 9))
    sharpness = log_uniform(rng, 2, 12)
    return np.asarray(inside * sharpness)


def _stick(rng: Rng) -> Array:
    xs, ys = _scrap_grid()
    half_width = rng.uniform(0.05, 0.2) + 0.04 * value_noise(rng, xs.shape, 12)
    return np.where(np.abs(xs) < 0.95, (half_width - np.abs(ys)) * 20, 0)


def _chip(rng: Rng) -> Array:
    alpha = np.zeros((SCRAP_PX, SCRAP_PX), np.float32)
    cv2.fillPoly(alpha, [rng.integers(2, SCRAP_PX - 2, (rng.integers(3, 6), 2), np.int32)], 1)
    return cv2.blur(alpha, (2, 2))


def _with_print(surface: Array, rng: Rng) -> Array:
    image = cv2.convertScaleAbs(surface)
    ink = random_colour(rng, INK_COLOURS).tolist()
    font_scale = rng.uniform(0.6, 2)
    first_baseline_px = int(28 * font_scale) + 8
    line_height_px = int(34 * font_scale)
    for baseline_px in range(first_baseline_px, len(image), line_height_px):
        text = "".join(rng.choice(list(PRINTED_CHARACTERS), 9))
        indent_px = int(rng.integers(5, 40))
        cv2.putText(image, text, (indent_px, baseline_px), cv2.FONT_HERSHEY_SIMPLEX, font_scale, ink, 3)
    return image.astype(np.float32)
