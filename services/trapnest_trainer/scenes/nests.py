"""A row of empty nests: boxes and litter."""

from typing import NamedTuple

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest_trainer.examples import Example, Floats, Random, log_uniform
from trapnest_trainer.scenes import bedding
from trapnest_trainer.scenes.canvas import Canvas
from trapnest_trainer.scenes.paint import Sprite, clouds, lit

WIDTH_PX, HEIGHT_PX = SIZE = (320, 288)
SHAPE = (HEIGHT_PX, WIDTH_PX)
EGG_PX = (11, 42, 120)  # the least, the commonest and the greatest length: a thirtieth to a third of a crop
FROM_ABOVE = 1.0  # radians; from higher up, birds lie any way round and a box shows no back wall


class Nest(NamedTuple):
    hollow: Floats
    size_px: float
    top_px: float
    bottom_px: float
    egg_px: float
    elevation: float
    """The camera's angle above the ground."""

    @property
    def from_above(self) -> bool:
        return self.elevation > FROM_ABOVE


def row_of_nests(random: Random) -> list[Nest]:
    egg_px = float(np.exp(random.triangular(*np.log(EGG_PX))))
    size_px = float(np.clip(egg_px * log_uniform(random, 4.5, 11), 125, 310))
    elevation = min(random.uniform(0.38, 1.7), np.pi / 2)
    count = max(round(WIDTH_PX / size_px - 0.2), 1)
    middles = (np.arange(count) - (count - 1) / 2 + random.normal(0, 0.06)) * size_px + WIDTH_PX / 2
    if elevation > FROM_ABOVE:
        level = HEIGHT_PX * random.uniform(0.4, 0.6)
        above = below = 0.55
    else:
        level = HEIGHT_PX * random.uniform(0.52, 0.75)
        above, below = random.uniform(0.5, 0.9), random.uniform(0.25, 0.38)
    top, bottom = level - above * size_px, level + below * size_px
    return [Nest(np.array([x, level]), size_px, top, bottom, egg_px, elevation) for x in middles]


def bare_boxes(nests: list[Nest], random: Random) -> Example:
    """The inside of each box, whose faces take the light differently; and stray panels."""
    light = np.ones(SHAPE, np.float32)
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    if random.random() < 0.7:
        lens, depth = random.uniform(0.2, 0.8, 2) * SIZE, random.uniform(0.05, 0.25)
        for nest in nests:
            front = square * (nest.size_px, nest.bottom_px - nest.top_px)
            front = front + np.array([nest.hollow[0] - nest.size_px / 2, nest.top_px])
            back = front + depth * (front.mean(0) - front + 0.3 * (lens - front))
            sides = [np.array([front[i - 1], front[i], back[i], back[i - 1]]) for i in range(4)]
            for face in (*sides, back):
                cv2.fillConvexPoly(light, face.astype(np.int32), random.uniform(0.5, 1.2))
    for _ in range(random.integers(0, 4)):
        panel = square * random.uniform(0.15, 1.3, 2) * nests[0].size_px + random.uniform(-0.2, 0.9, 2) * SIZE
        cv2.fillConvexPoly(light, (panel + random.normal(0, 9, (4, 2))).astype(np.int32), random.uniform(0.45, 1.15))
    softness = int(log_uniform(random, 2, 24))
    image = cv2.convertScaleAbs(lit(bedding.walls(SHAPE, random), cv2.blur(light, (softness, softness))))
    return Example(np.asarray(image, np.uint8), np.zeros((0, 4)), np.zeros(0, np.int64))


def line(canvas: Canvas, nests: list[Nest], texture: Image, random: Random) -> None:
    """Litter all over, or a ragged heap in each nest."""
    scale = float(np.clip(nests[0].egg_px / 38 * log_uniform(random, 0.6, 1.7), 0.38, 1.7))
    colour, height = bedding.spread_litter(texture, SHAPE, scale, random)
    heaps = np.full(SHAPE, random.random() < 0.5, np.float32)
    for nest in nests:
        sides = nest.size_px * random.uniform((0.8, 0.45), (1.15, 0.7)) * (1, 1.7 if nest.from_above else 1)
        cv2.ellipse(heaps, (tuple(nest.hollow), tuple(sides), 0), 1, -1)
        if random.random() < 0.5:
            left, top = nest.hollow - sides * (0.5, 0.3)
            heaps[max(int(top), 0) : int(top + sides[1]), max(int(left), 0) : int(left + sides[0])] = 1
    slopes = cv2.blur(heaps, (int(nests[0].size_px * random.uniform(0.06, 0.25)),) * 2)
    if random.random() < 0.5:  # scratched thin, so that the floor shows through
        slopes = slopes - 0.7 * (clouds(random, SHAPE, nests[0].egg_px * log_uniform(random, 0.5, 2.5)) - 0.8).clip(
            0, 1.2
        )
    if random.random() < 0.5:  # trodden flat or soiled in patches
        trodden = (clouds(random, SHAPE, nests[0].egg_px * log_uniform(random, 0.6, 3)) - 0.3).clip(0, 0.8)
        flat = cv2.blur(colour, (5, 5)) * (random.uniform(0.6, 1.1) * random.normal(1, 0.08, 3)).astype(np.float32)
        colour = cv2.blendLinear(flat, colour, trodden, 1 - trodden)
    cover = ((slopes * 1.2 + height - 1.05) * 8).clip(0, 1)
    canvas.paste(Sprite(colour, cover), np.array(SIZE) / 2)
    egg_px = nests[0].egg_px
    drifts = random.choice((0.03, 0.1, 0.22)) * clouds(random, SHAPE, egg_px)
    canvas.ground_px += egg_px * cover * (random.uniform(0.1, 0.45) * height**2 + drifts)
    for nest in nests:
        if random.random() < 0.4:
            size = tuple((random.uniform(0.25, 0.6, 2) * nest.size_px).astype(int))
            hollow = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, size).astype(np.float32)
            canvas.shadow(hollow, nest.hollow, nest.size_px * 0.12, random.uniform(0.1, 0.5))


def partition(canvas: Canvas, nests: list[Nest], random: Random) -> None:
    first = nests[0]
    thickness = int(first.size_px * random.uniform(0.03, 0.13))
    board = bedding.walls((thickness, WIDTH_PX), random) * random.uniform(0.6, 1.4)
    rail = Sprite(board, np.ones(board.shape[:2], np.float32))
    boards = [(np.pi / 2, (first.hollow[0] + (i - 0.5) * first.size_px, HEIGHT_PX / 2)) for i in range(len(nests) + 1)]
    boards += [(0, (WIDTH_PX / 2, y)) for y in (first.top_px, first.bottom_px) if random.random() < 0.7]
    for angle, centre in boards:
        posed = rail.posed(WIDTH_PX, angle + random.normal(0, 0.02))
        canvas.shadow(posed.alpha, centre + random.normal(0, 4, 2), 6, random.uniform(0, 0.6))
        canvas.paste(posed, np.array(centre))
