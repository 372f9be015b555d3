"""Runs a model over a photo of any size by sliced inference: in overlapping tiles, whose boxes are then merged.

`count`, `detect` and `eval` all use it.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.pixels import Image
from trapnest.vision.model import Model
from trapnest.vision.native import MAX_DETECTIONS
from trapnest.vision.tiling import TileGrid, merge_tiles

MIN_TILE_PX = 64
_CROWDED_TILE_BOXES = (
    MAX_DETECTIONS * 2 // 3
)  # with so many, a model's limits on candidates and boxes may have cut off more
_SMALLER_TILE_FACTOR = 0.7  # halves a tile's area


class TiledDetections(NamedTuple):
    """The boxes in a whole photo, and the side of the tiles in which they were found."""

    boxes: list[Box]
    tile_px: int
    """Smaller than was asked for, where tiles of that size held more fruit than a model can report."""


def detect_in_tiles(
    model: Model, image: Image, tile_px: int, classes: Collection[str], min_score: float = CONFIDENT_SCORE
) -> TiledDetections:
    height, width = image.shape[:2]
    grid = TileGrid.over(width, height, tile_px)
    tiles = [image[top:bottom, left:right] for left, top, right, bottom in grid.tiles]
    boxes_by_tile = model.detect_whole(tiles, min_score)

    is_crowded = max(map(count_confident, boxes_by_tile)) >= _CROWDED_TILE_BOXES
    smaller_px = round(min(tile_px, max(height, width)) * _SMALLER_TILE_FACTOR)
    if is_crowded and smaller_px >= MIN_TILE_PX:
        return detect_in_tiles(model, image, smaller_px, classes, min_score)

    wanted_by_tile = [_of_classes(boxes, classes) for boxes in boxes_by_tile]
    return TiledDetections(merge_tiles(grid, wanted_by_tile), tile_px)


def count_confident(boxes: Sequence[Box]) -> int:
    return len([box for box in boxes if box.score >= CONFIDENT_SCORE])


def _of_classes(boxes: Sequence[Box], classes: Collection[str]) -> list[Box]:
    return [box for box in boxes if box.label in classes]
