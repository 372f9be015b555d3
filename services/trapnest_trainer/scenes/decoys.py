"""What turns up in a nest and is neither bird nor egg."""

import cv2
import numpy as np

from trapnest_trainer.examples import Floats, Random, log_uniform
from trapnest_trainer.scenes.bedding import WALL_COLOURS
from trapnest_trainer.scenes.birds import HEN_COLOURS
from trapnest_trainer.scenes.paint import Sprite, any_colour, clouds, fractal, lit, trimmed
from trapnest_trainer.scenes.solids import Limb, project

SKIN_COLOURS = ((165, 185, 230), (120, 155, 205), (70, 95, 140), (200, 140, 70), (225, 225, 225))  # and gloves
SCRAP_PX = 48


def draw_hand(random: Random) -> Sprite:
    limbs = [
        Limb(2, [(-9, 0, 1.5, 1.25), (-random.uniform(2, 6), 0, 0.5, 1)]),
        Limb(1, [(-6, 0, 0.5, 0.9), (-1, 0, 0, 0.7)]),
    ]
    curl, fan = random.uniform(0, 1.2), random.uniform(1, 1.9)
    for side in (-0.75, -0.25, 0.25, 0.75):
        finger = [
            (0.9, side, 0.1, 0.33),
            (1.9, side * fan, -0.4 * curl, 0.25),
            (2.9 - curl, side * fan * 1.1, -curl, 0.2),
        ]
        limbs.append(Limb(1, [(-0.8, side / 2, 0, 0.55), *finger]))
    limbs.append(Limb(1, [(-0.6, 0.5, 0, 0.5), (0.4, 1.5, -0.3, 0.28), (1.2, 1.8, -0.5, 0.22)]))
    solid = project(limbs, random.uniform(0, 2 * np.pi), random.uniform(0.5, 1.5))
    skin = any_colour(random, SKIN_COLOURS)
    colour = np.array([skin, skin, any_colour(random, WALL_COLOURS)], np.float32)[solid.parts]
    return trimmed(lit(colour, solid.shading(random)), cv2.blur((solid.parts > 0).astype(np.float32), (3, 3)))


def draw_scrap(random: Random) -> Sprite:
    """A feather, a wisp of down, a dropping, a stick, a leaf or a chip of wood."""
    xs, ys = np.meshgrid(*[np.linspace(-1, 1, SCRAP_PX, dtype=np.float32)] * 2)
    shape = xs.shape
    light = 1 + 0.12 * clouds(random, shape, random.uniform(2, 8))
    match random.integers(4):
        case 0:
            off_quill = np.abs(ys - random.normal(0, 0.3) * (xs**2 - 0.4))
            vane = random.uniform(0.1, 0.36) * (1 - xs**2) * (1 + 0.25 * clouds(random, shape, 2, 20))
            alpha, light = (vane - off_quill) * 14, light - 0.3 * (off_quill < 0.03)
        case 1:
            alpha = (0.55 - np.hypot(xs, ys * 1.3) + 0.17 * clouds(random, shape, random.uniform(3, 9))) * log_uniform(
                random, 2, 12
            )
        case 2:
            alpha = (
                (random.uniform(0.05, 0.2) + 0.04 * clouds(random, shape, 12) - np.abs(ys)) * 20 * (np.abs(xs) < 0.95)
            )
        case _:
            alpha = np.zeros(shape, np.float32)
            cv2.fillPoly(alpha, [random.integers(2, SCRAP_PX - 2, (random.integers(3, 6), 2), np.int32)], 1)
            alpha = cv2.blur(alpha, (2, 2))
    return Sprite(lit(any_colour(random, HEN_COLOURS), light), alpha.clip(0, 1).astype(np.float32))


def draw_dropping(random: Random) -> Sprite:
    """A dark, ragged lump with a pale cap, or a hole in the litter."""
    xs, ys = np.meshgrid(*[np.linspace(-1, 1, SCRAP_PX, dtype=np.float32)] * 2)
    alpha = (3 * (0.6 - np.hypot(xs, ys) + 0.18 * fractal(random, xs.shape, 14))).clip(0, 1)
    cap = (fractal(random, xs.shape, 12) - random.uniform(0.3, 2)).clip(0, 1)
    brightness = random.uniform(0.1, 0.4) * (1 + 0.25 * fractal(random, xs.shape, 8)) + random.uniform(0.2, 0.7) * cap
    return Sprite(lit(np.array([190, 215, 220]), brightness), alpha.astype(np.float32))


def patch_of(surface: Floats, random: Random) -> Sprite:
    """A piece of wall or litter with a pasted outline, so that an outline alone is not learnt as a bird."""
    alpha = np.zeros(surface.shape[:2], np.float32)
    corners = cv2.convexHull((random.random((random.integers(4, 8), 2)) * alpha.shape[::-1]).astype(np.int32))
    cv2.fillConvexPoly(alpha, corners, 1)
    return Sprite(surface, cv2.blur(alpha, (3, 3)))


def draw_sack(random: Random) -> Sprite:
    """A feed sack or a bundle of cloth: as large and as round as a bird, with creases and print."""
    length = random.uniform(0.3, 1.3)
    limbs = [
        Limb(1, [(-length, side, random.normal(0, 0.2), random.uniform(0.5, 0.9)), (length, side, 0, 0.7)])
        for side in (-0.4, 0.4)
    ]
    solid = project(limbs, random.uniform(0, 2 * np.pi), random.uniform(0.3, 1.5))
    shape = solid.parts.shape
    creases = np.abs(clouds(random, shape, random.uniform(15, 40), random.uniform(30, 120)))
    solid = solid._replace(depth=solid.depth + random.uniform(3, 12) * creases)
    weave = 1 + random.uniform(0, 0.08) * clouds(random, shape, 1.5)
    cloth = lit(any_colour(random, HEN_COLOURS + WALL_COLOURS), weave)
    if random.random() < 0.6:
        cloth = _printed(cloth, random)
    return trimmed(lit(cloth, solid.shading(random)), cv2.blur((solid.parts > 0).astype(np.float32), (3, 3)))


def draw_cover(random: Random) -> Sprite:
    """Something flat and out of focus before the lens, or a patch that the lamp has burnt white."""
    level = random.choice((random.uniform(5, 50), random.uniform(50, 230), 400))
    surface = lit(level * random.normal(1, 0.05, 3), 1 + 0.05 * clouds(random, (128, 128), 60))
    outline = np.zeros(surface.shape[:2], np.float32)
    cv2.fillConvexPoly(outline, cv2.convexHull(random.integers(14, 114, (random.integers(4, 12), 2), np.int32)), 1)
    return trimmed(surface, cv2.GaussianBlur(outline, (0, 0), log_uniform(random, 0.5, 6)))


def draw_sign(random: Random) -> Sprite:
    """A nest's number or a label. Its noughts and round tags are the shape of an egg."""
    height = int(random.integers(50, 130))
    board = lit(any_colour(random, HEN_COLOURS[:2] + WALL_COLOURS), np.ones((height, 130), np.float32))
    alpha = np.ones(board.shape[:2], np.float32)
    if random.random() < 0.25:
        alpha = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (130, height)).astype(np.float32)
    return Sprite(_printed(board, random), alpha)


def _printed(surface: Floats, random: Random) -> Floats:
    image = cv2.convertScaleAbs(surface)
    ink = any_colour(random, ((30, 30, 30), (40, 40, 170), (150, 70, 30), (50, 110, 40))).tolist()
    scale = random.uniform(0.6, 2)
    for baseline in range(int(28 * scale) + 8, len(image), int(34 * scale)):
        text = "".join(random.choice(list("0008269ABDEFGNOQRS "), 9))
        cv2.putText(image, text, (int(random.integers(5, 40)), baseline), cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 3)
    return image.astype(np.float32)
