"""Lays out a row of empty nests, and draws their boxes, litter and partitions."""

from typing import NamedTuple

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest_trainer.arrays import Array
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes import bedding
from trapnest_trainer.scenes.canvas import SceneCanvas
from trapnest_trainer.scenes.colours import modulate
from trapnest_trainer.scenes.noise import value_noise
from trapnest_trainer.scenes.sprites import RgbaSprite

WIDTH_PX = 320
HEIGHT_PX = 288
SIZE = (WIDTH_PX, HEIGHT_PX)
SHAPE = (HEIGHT_PX, WIDTH_PX)
EGG_LENGTHS_PX = (11, 42, 120)  # the least, the commonest and the greatest: a thirtieth to a third of a crop
OVERHEAD_ELEVATION = 1.0  # from higher up, birds lie any way round and a box shows no back wall

# Shares of scenes.
BOX_FACES_CHANCE = 0.7
LITTER_EVERYWHERE_CHANCE = 0.5  # otherwise there is a ragged heap in each nest
SCRATCHED_CHANCE = 0.5  # scratched thin, so that the floor shows through
TRODDEN_CHANCE = 0.5  # trodden flat or soiled in patches
RAIL_CHANCE = 0.7  # for the rail above the nests, and for the one below
# Shares of nests.
SQUARE_HEAP_CHANCE = 0.5
SHADED_HOLLOW_CHANCE = 0.4

_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class SceneNest(NamedTuple):
    """Where a nest lies in a synthetic scene, and how it is seen."""

    hollow: Array
    """The x and y of the point where eggs gather."""
    size_px: float
    top_px: float
    bottom_px: float
    egg_px: float
    elevation: float
    """The camera's angle above the ground."""

    @property
    def is_seen_from_above(self) -> bool:
        return self.elevation > OVERHEAD_ELEVATION

    def random_position(self, rng: Rng, deviation: float) -> Array:
        """Returns a point near the hollow. `deviation` is a share of the nest's size."""
        return np.asarray(self.hollow + rng.normal(0, deviation * self.size_px, 2))


def row_of_nests(rng: Rng) -> list[SceneNest]:
    """Returns as many nests of one random size as fit across a scene."""
    egg_px = float(np.exp(rng.triangular(*np.log(EGG_LENGTHS_PX))))
    size_px = float(np.clip(egg_px * log_uniform(rng, 4.5, 11), 125, 310))
    elevation = min(rng.uniform(0.38, 1.7), np.pi / 2)
    count = max(round(WIDTH_PX / size_px - 0.2), 1)
    xs = (np.arange(count) - (count - 1) / 2 + rng.normal(0, 0.06)) * size_px + WIDTH_PX / 2
    if elevation > OVERHEAD_ELEVATION:
        y = HEIGHT_PX * rng.uniform(0.4, 0.6)
        share_above = 0.55
        share_below = 0.55
    else:
        y = HEIGHT_PX * rng.uniform(0.52, 0.75)
        share_above = rng.uniform(0.5, 0.9)
        share_below = rng.uniform(0.25, 0.38)
    top_px = y - share_above * size_px
    bottom_px = y + share_below * size_px
    return [SceneNest(np.array([x, y]), size_px, top_px, bottom_px, egg_px, elevation) for x in xs]


def draw_empty_boxes(nests: list[SceneNest], rng: Rng) -> TrainingSample:
    """Draws the inside of each nest box, whose faces take the light differently, and some stray panels."""
    brightness = np.ones(SHAPE, np.float32)
    if chance(rng, BOX_FACES_CHANCE):
        vanishing_point = rng.uniform(0.2, 0.8, 2) * SIZE
        depth = rng.uniform(0.05, 0.25)
        for nest in nests:
            for face in _box_faces(nest, vanishing_point, depth):
                cv2.fillConvexPoly(brightness, face.astype(np.int32), rng.uniform(0.5, 1.2))
    for _ in range(rng.integers(0, 4)):
        panel = _UNIT_SQUARE * rng.uniform(0.15, 1.3, 2) * nests[0].size_px + rng.uniform(-0.2, 0.9, 2) * SIZE
        skewed = panel + rng.normal(0, 9, (4, 2))
        cv2.fillConvexPoly(brightness, skewed.astype(np.int32), rng.uniform(0.45, 1.15))
    softness_px = int(log_uniform(rng, 2, 24))
    walls = modulate(bedding.wall_texture(SHAPE, rng), cv2.blur(brightness, (softness_px, softness_px)))
    return TrainingSample.background(np.asarray(cv2.convertScaleAbs(walls), np.uint8))


def add_litter(canvas: SceneCanvas, nests: list[SceneNest], texture: Image, rng: Rng) -> None:
    """Spreads litter over the scene or heaps it in the nests, and raises the canvas's litter height to match."""
    egg_px = nests[0].egg_px
    scale = float(np.clip(egg_px / 38 * log_uniform(rng, 0.6, 1.7), 0.38, 1.7))
    colour, strand_height = bedding.spread_litter(texture, SHAPE, scale, rng)
    thickness = _litter_thickness(nests, rng)
    if chance(rng, TRODDEN_CHANCE):
        colour = _trodden_in_patches(colour, egg_px, rng)
    alpha = ((thickness * 1.2 + strand_height - 1.05) * 8).clip(0, 1)  # where it is thin, only top strands remain
    canvas.paste(RgbaSprite(colour, alpha), canvas.centre)
    drifts = rng.choice((0.03, 0.1, 0.22)) * value_noise(rng, SHAPE, egg_px)
    canvas.litter_height_px += egg_px * alpha * (rng.uniform(0.1, 0.45) * strand_height**2 + drifts)
    for nest in nests:
        if chance(rng, SHADED_HOLLOW_CHANCE):
            _shade_hollow(canvas, nest, rng)


def add_partitions(canvas: SceneCanvas, nests: list[SceneNest], rng: Rng) -> None:
    """Draws a board on each side of every nest, and perhaps rails above and below the row."""
    first = nests[0]
    thickness_px = int(first.size_px * rng.uniform(0.03, 0.13))
    surface = bedding.wall_texture((thickness_px, WIDTH_PX), rng) * rng.uniform(0.6, 1.4)
    board = RgbaSprite(surface, np.ones(surface.shape[:2], np.float32))
    placements = []
    for index in range(len(nests) + 1):
        x = first.hollow[0] + (index - 0.5) * first.size_px
        placements.append((np.pi / 2, np.array([x, HEIGHT_PX / 2])))
    for y in (first.top_px, first.bottom_px):
        if chance(rng, RAIL_CHANCE):
            placements.append((0, np.array([WIDTH_PX / 2, y])))
    for angle, centre in placements:
        turned = board.transformed(WIDTH_PX, angle + rng.normal(0, 0.02))
        canvas.drop_shadow(turned.alpha, centre + rng.normal(0, 4, 2), softness_px=6, darkness=rng.uniform(0, 0.6))
        canvas.paste(turned, centre)


def _box_faces(nest: SceneNest, vanishing_point: Array, depth: float) -> list[Array]:
    """Returns the corners of a box's four sides and its back, in one-point perspective."""
    top_left = np.array([nest.hollow[0] - nest.size_px / 2, nest.top_px])
    front = _UNIT_SQUARE * (nest.size_px, nest.bottom_px - nest.top_px) + top_left
    back = front + depth * (front.mean(0) - front + 0.3 * (vanishing_point - front))
    sides = [np.array([front[corner - 1], front[corner], back[corner], back[corner - 1]]) for corner in range(4)]
    return [*sides, back]


def _litter_thickness(nests: list[SceneNest], rng: Rng) -> Array:
    """Returns 1 where litter lies deep, falling to 0 or below where the floor is bare."""
    heaps = np.full(SHAPE, chance(rng, LITTER_EVERYWHERE_CHANCE), np.float32)
    for nest in nests:
        _draw_heap(heaps, nest, rng)
    slope_px = int(nests[0].size_px * rng.uniform(0.06, 0.25))
    thickness = cv2.blur(heaps, (slope_px, slope_px))
    if chance(rng, SCRATCHED_CHANCE):
        scratches = value_noise(rng, SHAPE, nests[0].egg_px * log_uniform(rng, 0.5, 2.5))
        return np.asarray(thickness - 0.7 * (scratches - 0.8).clip(0, 1.2))
    return thickness


def _draw_heap(heaps: Array, nest: SceneNest, rng: Rng) -> None:
    sides = nest.size_px * rng.uniform((0.8, 0.45), (1.15, 0.7))
    if nest.is_seen_from_above:  # it is not foreshortened
        sides[1] *= 1.7
    cv2.ellipse(heaps, (tuple(nest.hollow), tuple(sides), 0), 1, cv2.FILLED)
    if chance(rng, SQUARE_HEAP_CHANCE):
        left, top = nest.hollow - sides * (0.5, 0.3)
        heaps[max(int(top), 0) : int(top + sides[1]), max(int(left), 0) : int(left + sides[0])] = 1


def _trodden_in_patches(colour: Array, egg_px: float, rng: Rng) -> Array:
    patches = (value_noise(rng, SHAPE, egg_px * log_uniform(rng, 0.6, 3)) - 0.3).clip(0, 0.8)
    soiling = rng.uniform(0.6, 1.1) * rng.normal(1, 0.08, 3)
    flattened = cv2.blur(colour, (5, 5)) * soiling.astype(np.float32)
    return cv2.blendLinear(flattened, colour, patches, 1 - patches)


def _shade_hollow(canvas: SceneCanvas, nest: SceneNest, rng: Rng) -> None:
    size = tuple((rng.uniform(0.25, 0.6, 2) * nest.size_px).astype(int))
    ellipse = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, size).astype(np.float32)
    canvas.drop_shadow(ellipse, nest.hollow, softness_px=nest.size_px * 0.12, darkness=rng.uniform(0.1, 0.5))
