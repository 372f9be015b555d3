"""Runs a model over a photo of any size, a tile at a time. `count` and `eval` both go through here."""

from collections.abc import Collection
from typing import NamedTuple

from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.pixels import Image
from trapnest.vision.model import Model
from trapnest.vision.native import MAX_FOUND
from trapnest.vision.tiling import Grid, merge

MIN_TILE_PX = 64
_FULL = MAX_FOUND * 2 // 3  # sightings in a tile; its limits on candidates and boxes may have cut off more
_CLOSER = 0.7  # halves a tile's area


class Found(NamedTuple):
    boxes: list[Box]
    tile_px: int
    """Smaller than was asked for, where tiles of that size held more fruit than a model can report."""


def find_fruit(
    model: Model, image: Image, tile_px: int, classes: Collection[str], floor: float = CONFIDENT_SCORE
) -> Found:
    grid = Grid.over(image.shape[1], image.shape[0], tile_px)
    found = model.detect_whole([image[top:bottom, left:right] for left, top, right, bottom in grid.tiles], floor)
    fullest = max(sum(box.score >= CONFIDENT_SCORE for box in boxes) for boxes in found)
    if fullest >= _FULL and (closer := round(min(tile_px, max(image.shape[:2])) * _CLOSER)) >= MIN_TILE_PX:
        return find_fruit(model, image, closer, classes, floor)
    return Found(merge(grid, [[box for box in boxes if box.label in classes] for boxes in found]), tile_px)
