"""Supports tiled inference: cuts a large photo into overlapping tiles, and merges the boxes found in them.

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
from numpy.typing import NDArray

from trapnest.geometry import Rect, centre, within
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.vision.cross_class_nms import suppressed_by_another_class
from trapnest.vision.scoring import iou_matrix

OVERLAP = 1 / 8  # of a tile: the owner sees the whole of a fruit up to this size, for 30% more tiles than with none
SLACK = 1 / 4  # of a tile: this much more along a side is taken up by stretching the tiles, not by adding some
MAX_ELONGATION = 2  # a tile of a narrow photo grows this much longer at most, to keep its area and so its scale
_SAME_IN_STRIP_IOU = 0.4  # below a half, since the cut piece of a round fruit is narrower than the fruit
_LATER_NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))  # steps down and right, so that each pair is met once

Span = tuple[int, int]
"""The start and the end of a tile along one axis, in pixels."""
Tile = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""
_BoxId = tuple[int, int]
"""The index of a tile, and that of a box among the tile's."""
_Views = dict[int, int]
"""One fruit, as the index of its box in each tile that found it."""


class TileGrid(NamedTuple):
    """The columns and the rows of tiles that cover a photo."""

    columns: list[Span]
    rows: list[Span]

    @classmethod
    def over(cls, width: int, height: int, tile_px: int) -> Self:
        """Lays out tiles with about the area of a square of `tile_px`. A photo no larger than that is one tile."""
        overlap_px = math.ceil(tile_px * OVERLAP)
        tile_width = _elongated(tile_px, other_side_px=height)
        tile_height = _elongated(tile_px, other_side_px=width)
        return cls(_spans(width, tile_width, overlap_px), _spans(height, tile_height, overlap_px))

    @property
    def tiles(self) -> list[Tile]:
        """The tiles, row by row."""
        return [(left, top, right, bottom) for (top, bottom), (left, right) in product(self.rows, self.columns)]

    @property
    def regions(self) -> list[Rect]:
        """The tiles in fractions of the photo."""
        _, width = self.columns[-1]
        _, height = self.rows[-1]
        return [(left / width, top / height, right / width, bottom / height) for left, top, right, bottom in self.tiles]

    def neighbours(self) -> Iterator[tuple[int, int]]:
        """Yields the indices of each pair of tiles that share a side or a corner."""
        column_count = len(self.columns)
        row_count = len(self.rows)
        for row, column, (down, right) in product(range(row_count), range(column_count), _LATER_NEIGHBOURS):
            other_row = row + down
            other_column = column + right
            if other_row < row_count and 0 <= other_column < column_count:
                yield row * column_count + column, other_row * column_count + other_column


def _elongated(tile_px: int, other_side_px: int) -> int:
    elongation = min(max(tile_px / other_side_px, 1), MAX_ELONGATION)
    return round(tile_px * elongation)


def _spans(length_px: int, tile_px: int, overlap_px: int) -> list[Span]:
    step_px = tile_px - overlap_px
    count = max(math.ceil((length_px - overlap_px - SLACK * tile_px) / step_px), 1)
    if count == 1:
        return [(0, length_px)]
    stretched_px = max(tile_px, math.ceil((length_px - overlap_px) / count) + overlap_px)
    starts = (index * (length_px - stretched_px) // (count - 1) for index in range(count))
    return [(start, start + stretched_px) for start in starts]


def merge_tiles(grid: TileGrid, found: Sequence[Sequence[Box]]) -> list[Box]:
    """Returns one box for each fruit, best first, in fractions of the photo. `found` has each tile's boxes."""
    regions = grid.regions
    column_borders = _owner_borders(grid.columns)
    row_borders = _owner_borders(grid.rows)
    boxes = [_one_class_each(tile_boxes) for tile_boxes in found]
    rects = [_in_photo(region, tile_boxes) for region, tile_boxes in zip(regions, boxes, strict=True)]

    fruit = []
    for views in _group_across_tiles(grid, boxes, rects):
        hull = _hull([rects[tile][index] for tile, index in views.items()])
        x, y = centre(hull)
        owner = bisect(row_borders, y) * len(grid.columns) + bisect(column_borders, x)
        if owner in views:
            box = boxes[owner][views[owner]]
            rect = rects[owner][views[owner]]
        elif len(views) > 2 and not _contains(regions[owner], hull):  # so large that its owner saw nothing but skin
            box = max((boxes[tile][index] for tile, index in views.items()), key=lambda box: box.score)
            rect = hull
        else:
            continue
        fruit.append(box.model_copy(update={"box": _extended_beyond_tile(rect, regions[owner], hull)}))
    return sorted(fruit, key=lambda box: -box.score)


def _owner_borders(spans: Sequence[Span]) -> list[float]:
    """Returns where one owner gives way to the next, as fractions: the middle of each overlap."""
    _, length_px = spans[-1]
    return [(end + start) / 2 / length_px for (_, end), (start, _) in pairwise(spans)]


def _one_class_each(boxes: Sequence[Box]) -> list[Box]:
    """Returns the boxes best first, without those that give a second class to a fruit."""
    ranked = sorted(boxes, key=lambda box: -box.score)
    labels = [box.label for box in ranked]
    if len(set(labels)) < 2:
        return ranked
    suppressed = suppressed_by_another_class([box.box for box in ranked], labels)
    return [box for box, is_suppressed in zip(ranked, suppressed, strict=True) if not is_suppressed]


def _in_photo(region: Rect, boxes: Sequence[Box]) -> list[Rect]:
    return [within(region, box.box) for box in boxes]


def _group_across_tiles(
    grid: TileGrid, boxes: Sequence[Sequence[Box]], rects: Sequence[Sequence[Rect]]
) -> list[_Views]:
    """Joins boxes into fruit greedily, the best agreement first. Two boxes of one tile are always two fruit."""
    groups: dict[_BoxId, _Views] = {}
    is_confident: dict[_BoxId, bool] = {}
    for tile, tile_boxes in enumerate(boxes):
        for index, box in enumerate(tile_boxes):
            groups[tile, index] = {tile: index}
            is_confident[tile, index] = box.score >= CONFIDENT_SCORE
    for _, one, other in sorted(_agreeing_pairs(grid, rects), reverse=True):
        # Confident boxes join only each other, so that asking a model for its weaker boxes cannot change the count.
        are_alike = is_confident[one] == is_confident[other]
        share_a_tile = bool(groups[one].keys() & groups[other].keys())
        if are_alike and not share_a_tile:
            joined = groups[one] | groups[other]
            groups |= dict.fromkeys(joined.items(), joined)
    # Every member of a group leads to it, so each group is taken once, by its first member.
    return [views for box_id, views in groups.items() if box_id == min(views.items())]


def _agreeing_pairs(grid: TileGrid, rects: Sequence[Sequence[Rect]]) -> Iterator[tuple[float, _BoxId, _BoxId]]:
    """Yields each pair of boxes that agree within the strip that their tiles share, with their IoU there."""
    regions = np.array(grid.regions)
    for one, other in grid.neighbours():
        if not rects[one] or not rects[other]:
            continue
        pair = regions[[one, other]]
        strip = np.concatenate([pair[:, :2].max(0), pair[:, 2:].min(0)])
        one_indices, one_pieces = _pieces_in(strip, rects[one])
        other_indices, other_pieces = _pieces_in(strip, rects[other])
        ious = iou_matrix(one_pieces, other_pieces)
        for row, column in np.argwhere(ious > _SAME_IN_STRIP_IOU):
            yield float(ious[row, column]), (one, one_indices[row]), (other, other_indices[column])


def _pieces_in(strip: NDArray[np.float64], rects: Sequence[Rect]) -> tuple[list[int], list[Rect]]:
    """Returns the indices of the boxes that reach into the strip, and the piece of each that lies in it."""
    pieces = np.clip(rects, np.tile(strip[:2], 2), np.tile(strip[2:], 2))
    indices = np.flatnonzero((pieces[:, 2:] > pieces[:, :2]).all(1))
    return indices.tolist(), pieces[indices].tolist()


def _hull(rects: Sequence[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _contains(region: Rect, rect: Rect) -> bool:
    return region[0] <= rect[0] and region[1] <= rect[1] and rect[2] <= region[2] and rect[3] <= region[3]


def _extended_beyond_tile(own: Rect, region: Rect, hull: Rect) -> Rect:
    """Returns the owner's box, with the neighbours' value for each side that lies beyond its tile."""
    sides = list(own)
    for side in (0, 1):
        if hull[side] < region[side]:
            sides[side] = hull[side]
    for side in (2, 3):
        if hull[side] > region[side]:
            sides[side] = hull[side]
    left, top, right, bottom = sides
    return left, top, min(right, 1.0), min(bottom, 1.0)
