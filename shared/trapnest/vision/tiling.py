"""Cuts a large photo into overlapping tiles, and makes one list of what was found in them.

Each point of the photo has one owner: the tile in which it lies deepest. A fruit counts if the owner of its centre
found it. So a fruit on a seam has one chance of being found, like any other, and a sliver at a tile's edge has none.
Boxes of neighbouring tiles are one fruit if they agree within the strip that both tiles show. That settles a centre
which the two put on different sides of the line, and joins the pieces of a fruit that is larger than the overlap.
"""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple, Self

import numpy as np

from trapnest.geometry import Rect, centre, within
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.vision.scoring import overlaps

OVERLAP = 1 / 8  # of a tile: the owner sees the whole of a fruit up to this size, for 30% more tiles than with none
SLACK = 1 / 4  # of a tile: this much more along a side is taken up by stretching the tiles, not by adding some
MAX_ELONGATION = 2  # a tile of a narrow photo grows this much longer at most, to keep its area and so its scale
_SAME_IN_STRIP = 0.4  # IoU; below a half, since the cut piece of a round fruit is narrower than the fruit
_SAME_IN_TILE = 0.5  # IoU above which boxes of two classes are one fruit

Span = tuple[int, int]
Tile = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


class Grid(NamedTuple):
    across: list[Span]
    down: list[Span]

    @classmethod
    def over(cls, width: int, height: int, tile_px: int) -> Self:
        """Tiles with about the area of a square of `tile_px`. A photo no larger than that is one tile."""
        wide, tall = (round(tile_px * min(max(tile_px / other, 1), MAX_ELONGATION)) for other in (height, width))
        overlap = math.ceil(tile_px * OVERLAP)
        return cls(_spans(width, wide, overlap), _spans(height, tall, overlap))

    @property
    def tiles(self) -> list[Tile]:
        """Row by row."""
        return [(left, top, right, bottom) for (top, bottom), (left, right) in product(self.down, self.across)]

    @property
    def regions(self) -> list[Rect]:
        """The tiles in fractions of the photo."""
        width, height = self.across[-1][1], self.down[-1][1]
        return [(left / width, top / height, right / width, bottom / height) for left, top, right, bottom in self.tiles]

    def neighbours(self) -> Iterator[tuple[int, int]]:
        columns, rows = len(self.across), len(self.down)
        for row, column, (down, right) in product(range(rows), range(columns), ((0, 1), (1, -1), (1, 0), (1, 1))):
            if row + down < rows and 0 <= column + right < columns:
                yield row * columns + column, (row + down) * columns + column + right


def _spans(length: int, side: int, overlap: int) -> list[Span]:
    count = max(math.ceil((length - overlap - SLACK * side) / (side - overlap)), 1)
    if count == 1:
        return [(0, length)]
    side = max(side, math.ceil((length - overlap) / count) + overlap)
    starts = (step * (length - side) // (count - 1) for step in range(count))
    return [(start, start + side) for start in starts]


def merge(grid: Grid, found: Sequence[Sequence[Box]]) -> list[Box]:
    """From each tile's boxes, in fractions of that tile, to a box a fruit in fractions of the photo, best first."""
    regions, across, down = grid.regions, _borders(grid.across), _borders(grid.down)
    boxes = [_one_class_each(each) for each in found]
    rects = [[within(region, box.box) for box in each] for region, each in zip(regions, boxes, strict=True)]
    fruit = []
    for views in _views(grid, boxes, rects):
        lefts, tops, rights, bottoms = zip(*(rects[tile][index] for tile, index in views.items()), strict=True)
        whole = (min(lefts), min(tops), max(rights), max(bottoms))
        x, y = centre(whole)
        if (owner := bisect(down, y) * len(grid.across) + bisect(across, x)) in views:
            rect = _completed(rects[owner][views[owner]], regions[owner], whole)
            fruit.append(boxes[owner][views[owner]].model_copy(update={"box": rect}))
        elif len(views) > 2 and not _holds(regions[owner], whole):  # so large that its owner saw nothing but skin
            surest = max((boxes[tile][index] for tile, index in views.items()), key=lambda box: box.score)
            fruit.append(surest.model_copy(update={"box": _completed(whole, regions[owner], whole)}))
    return sorted(fruit, key=lambda box: -box.score)


def _borders(spans: Sequence[Span]) -> list[float]:
    """Where one owner gives way to the next, as fractions: the middle of each overlap."""
    return [(end + start) / 2 / spans[-1][1] for (_, end), (start, _) in pairwise(spans)]


def _one_class_each(boxes: Sequence[Box]) -> list[Box]:
    """A model suppresses repeats within a class, so a half-ripe fruit can come as both ripe and unripe."""
    ranked = sorted(boxes, key=lambda box: -box.score)
    if len({box.label for box in boxes}) < 2:
        return ranked
    rects, labels = [box.box for box in ranked], np.array([box.label for box in ranked])
    rivals = (overlaps(rects, rects) > _SAME_IN_TILE) & (labels[:, None] != labels)
    kept = np.zeros(len(ranked), bool)
    for index, row in enumerate(rivals):
        kept[index] = not (row & kept).any()
    return [box for box, keep in zip(ranked, kept, strict=True) if keep]


def _views(grid: Grid, boxes: Sequence[Sequence[Box]], rects: Sequence[Sequence[Rect]]) -> list[dict[int, int]]:
    """For each fruit, its box's index in each tile that found it. Two boxes of one tile are always two fruit."""
    views = {(tile, index): {tile: index} for tile, each in enumerate(boxes) for index in range(len(each))}
    for _, one, other in sorted(_agreements(grid, rects), reverse=True):
        # Sightings join only sightings, so that asking a model for its weaker boxes too cannot change the count.
        alike = (boxes[one[0]][one[1]].score >= CONFIDENT_SCORE) == (boxes[other[0]][other[1]].score >= CONFIDENT_SCORE)
        if alike and not views[one].keys() & views[other].keys():
            joined = views[one] | views[other]
            views |= dict.fromkeys(joined.items(), joined)
    return [each for view, each in views.items() if view == min(each.items())]


def _agreements(
    grid: Grid, rects: Sequence[Sequence[Rect]]
) -> Iterator[tuple[float, tuple[int, int], tuple[int, int]]]:
    regions = np.array(grid.regions)
    for one, other in grid.neighbours():
        if rects[one] and rects[other]:
            pair = regions[[one, other]]
            low, high = np.tile(pair[:, :2].max(0), 2), np.tile(pair[:, 2:].min(0), 2)
            clipped = [np.clip(rects[tile], low, high) for tile in (one, other)]
            first, second = (np.flatnonzero((each[:, 2:] > each[:, :2]).all(1)) for each in clipped)
            agreement = overlaps(clipped[0][first].tolist(), clipped[1][second].tolist())
            for i, j in np.argwhere(agreement > _SAME_IN_STRIP):
                yield float(agreement[i, j]), (one, int(first[i])), (other, int(second[j]))


def _holds(region: Rect, rect: Rect) -> bool:
    return region[0] <= rect[0] and region[1] <= rect[1] and rect[2] <= region[2] and rect[3] <= region[3]


def _completed(own: Rect, region: Rect, whole: Rect) -> Rect:
    """The owner's box, with the neighbours' word for each side that lies beyond its tile."""
    left, top = (whole[side] if whole[side] < region[side] else own[side] for side in (0, 1))
    right, bottom = (whole[side] if whole[side] > region[side] else own[side] for side in (2, 3))
    return left, top, min(right, 1.0), min(bottom, 1.0)
