"""Chooses the size of tile at which a model sees fruit about as large as it learnt them.

The model's own size suits photos like those that it learnt from. Another camera, a shrunken copy or another distance
makes fruit larger or smaller, so a few photos of each size are tried first. The tile changes only where two signs
agree: the fruit that were found are far too small or large for it, and a trial of the new size bears that out.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from trapnest.errors import InputError
from trapnest.pixels import Image
from trapnest.vision.model import Model
from trapnest.vision.pictures import read_picture
from trapnest.vision.tiling import TileGrid
from trapnest_cli.counting.tiled_detection import MIN_TILE_PX, detect_in_tiles

WHOLE_PHOTO_PX = 1 << 20  # a tile that holds any photo
_USUAL_TILE_PX = 640  # what detectors are commonly trained at, so a picture of about this size needs no tiles

# A trial of one size of photo is about the work of one more photo.
_TRIAL_PHOTOS = 5
_TRIAL_TILES = 48
_MAX_TRIALS = 3  # of new sizes of tile; each costs that work again
_MIN_TRIAL_FRUIT = 8  # for a median size worth acting on

# How many fruit may lie side by side across a tile. On cherries, F holds within this range and falls away outside it.
_MIN_FRUIT_ACROSS = 10
_MAX_FRUIT_ACROSS = 27
# How far a tile may go from the model's own, as a factor.
_MIN_TILE_FACTOR = 1 / 4
_MAX_TILE_FACTOR = 3
_MIN_CLEAR_FRUIT_PX = 11  # cherries shrunk to 12 px were still found, and a third were lost at 9 px

PhotoSize = tuple[int, int]
"""The width and height, in pixels."""


class TileChoice(NamedTuple):
    """The side of the tiles for each photo, and what the user should know about that."""

    tile_px: dict[Path, int]
    notes: list[str]


class _TileAdjustment(NamedTuple):
    """One direction in which to change a tile."""

    fruit_across: int
    """The new tile's side, in fruit."""
    required_gain: float
    """What a trial must find to be accepted, as a multiple of the fruit that were found before it."""
    cure: str
    """The advice for when the tile can go no further."""


# Tiles that are too small split fruit and add false ones. So a smaller tile must find more, and a larger may find less.
_SMALLER_TILE = _TileAdjustment(20, 1.1, "Take larger or closer photos")
_LARGER_TILE = _TileAdjustment(12, 0.4, "Try a larger --tile")


def add_tile_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tile",
        type=_parse_tile,
        metavar="PX",
        help="a tile's side in the photo's pixels, or 'whole' (default: the model's own, checked on a few photos)",
    )


def _parse_tile(text: str) -> int:
    if text.casefold() == "whole":
        return WHOLE_PHOTO_PX
    if text.isdecimal() and int(text) >= MIN_TILE_PX:
        return min(int(text), WHOLE_PHOTO_PX)
    raise argparse.ArgumentTypeError(f"{text!r} is not a tile's side. Give {MIN_TILE_PX} pixels or more, or 'whole'")


def choose_tiles(
    model: Model, sizes: Mapping[Path, PhotoSize], classes: Collection[str], asked_px: int | None
) -> TileChoice:
    if asked_px:
        return TileChoice(dict.fromkeys(sizes, asked_px), [])
    model_tile_px = model.tile_px or _USUAL_TILE_PX
    choice = TileChoice(dict.fromkeys(sizes, model_tile_px), [])
    groups = _large_photos_by_resolution(sizes, model_tile_px)
    if groups and not model.tile_px:
        raise InputError(
            f"{model.path} does not say how large a piece of a photo it learnt from. Add --tile with that side in "
            f"pixels, often {_USUAL_TILE_PX}, or --tile whole if it learnt from whole photos such as these"
        )
    for photos in groups:
        tile_px, remark = _calibrate(model, _trial_windows(photos, model_tile_px), classes, model_tile_px)
        choice.tile_px.update(dict.fromkeys(photos, tile_px))
        if remark:
            width, height = sizes[photos[0]]
            choice.notes.append(f"Photos of about {width} x {height} px are cut into tiles of {tile_px} px{remark}")
    return choice


def _large_photos_by_resolution(sizes: Mapping[Path, PhotoSize], tile_px: int) -> list[list[Path]]:
    """Groups photos by the nearest power of two of their area, which stands for their camera.

    A photo that fits in one tile is left out, since it is a picture like those that the model learnt from.
    """
    groups = defaultdict(list)
    for photo, (width, height) in sizes.items():
        if len(TileGrid.over(width, height, tile_px).tiles) > 1:
            groups[round(math.log2(width * height))].append(photo)
    return list(groups.values())


def _trial_windows(photos: Sequence[Path], tile_px: int) -> list[Image]:
    """Returns the middles of a few photos from all through the folder."""
    chosen = photos[:: math.ceil(len(photos) / _TRIAL_PHOTOS)]
    side_px = round(tile_px * math.sqrt(_TRIAL_TILES / len(chosen)))
    windows = []
    for photo in chosen:
        with suppress(InputError):  # it is reported when its turn comes to be counted
            image = read_picture(photo)
            top = max(image.shape[0] - side_px, 0) // 2
            left = max(image.shape[1] - side_px, 0) // 2
            windows.append(image[top : top + side_px, left : left + side_px].copy())
    return windows


def _calibrate(model: Model, windows: Sequence[Image], classes: Collection[str], model_tile_px: int) -> tuple[int, str]:
    """Returns the tile's side, and a remark that ends the sentence which reports it. With no remark, none is needed."""
    tile_px = model_tile_px
    fruit_sizes_px = _fruit_sizes_px(model, windows, classes, tile_px)
    if len(fruit_sizes_px) < _MIN_TRIAL_FRUIT:
        return tile_px, ". Too few fruit were found to check that: if some are missed, set --tile to 20 fruit widths"
    for _ in range(_MAX_TRIALS):
        fruit_px = median(fruit_sizes_px)
        adjustment = _adjustment_for(fruit_across=tile_px / fruit_px)
        if not adjustment:
            break
        trial_px = _within_limits(adjustment.fruit_across * fruit_px, model_tile_px)
        if trial_px == tile_px:
            warning = ", but the fruit still do not suit the model, and the count may be far off"
            return tile_px, f"{warning}. {adjustment.cure}"
        trial_sizes_px = _fruit_sizes_px(model, windows, classes, trial_px)
        if len(trial_sizes_px) < adjustment.required_gain * len(fruit_sizes_px):
            break
        tile_px = trial_px
        fruit_sizes_px = trial_sizes_px
    return tile_px, _remark_on_change(tile_px, model_tile_px, median(fruit_sizes_px))


def _adjustment_for(fruit_across: float) -> _TileAdjustment | None:
    if fruit_across > _MAX_FRUIT_ACROSS:
        return _SMALLER_TILE
    if fruit_across < _MIN_FRUIT_ACROSS:
        return _LARGER_TILE
    return None


def _within_limits(tile_px: float, model_tile_px: int) -> int:
    smallest_px = max(model_tile_px * _MIN_TILE_FACTOR, MIN_TILE_PX)
    largest_px = model_tile_px * _MAX_TILE_FACTOR
    return round(min(max(tile_px, smallest_px), largest_px))


def _remark_on_change(tile_px: int, model_tile_px: int, fruit_px: float) -> str:
    if tile_px == model_tile_px:
        return ""
    remark = f", not {model_tile_px}, to suit fruit of about {fruit_px:.0f} px"
    if tile_px < model_tile_px and fruit_px < _MIN_CLEAR_FRUIT_PX:
        remark += ". Many fruit so small will be missed: use the camera's originals, or go closer"
    return remark


def _fruit_sizes_px(model: Model, windows: Sequence[Image], classes: Collection[str], tile_px: int) -> list[float]:
    """Returns the size of each fruit that is found, as the side of a square of its box's area."""
    sizes_px = []
    for window in windows:
        height, width = window.shape[:2]
        for box in detect_in_tiles(model, window, tile_px, classes).boxes:
            left, top, right, bottom = box.box
            sizes_px.append(math.sqrt((right - left) * (bottom - top) * height * width))
    return sizes_px
