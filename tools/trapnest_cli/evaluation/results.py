"""Runs a model over labelled pictures, and puts its boxes and the labels into the same words."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

from trapnest.geometry import Rect
from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.pixels import Image
from trapnest.vision.datasets import Label, LabelledPicture
from trapnest.vision.model import Model
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import MAX_RANKED, SCORING_FLOOR
from trapnest.vision.tiling import Grid
from trapnest_cli.counting.finding import find_fruit
from trapnest_cli.evaluation.appearance import DENSE, colours_of, is_dense, light_of
from trapnest_detector.labelling.exchange import is_nest_crop

_TIMED_PICTURES, _TIMED_MS = 15, 3000
_WEAK_EACH = 5  # boxes for each label; by then precision is too low to add to AP


class Result(NamedTuple):
    picture: LabelledPicture
    truth: list[Label]
    found: list[Box]
    conditions: list[str]
    colours: dict[Rect, str]
    """Of every labelled and found box, where the set is sliced by colour."""
    tiles: int


def common_names(model: Sequence[str], labelled: Sequence[str]) -> dict[str, str]:
    """A name for each class of either side. `Chicken` is scored as `bird`, unless the model knows chickens as such."""
    own = {name.casefold(): name for name in model}
    merged = {kind_of(name) for name in labelled if name.casefold() not in own} - {None}
    return {
        name: kind if (kind := kind_of(name)) and kind in merged else own.setdefault(name.casefold(), name)
        for name in (*model, *labelled)
    }


@dataclass(frozen=True)
class Examiner:
    model: Model
    names: dict[str, str]
    crops: bool
    tile_px: Mapping[Path, int]
    """For the pictures that are looked at as `count` does."""
    by_colour: bool

    def try_on(self, picture: LabelledPicture) -> Result:
        image = read_picture(picture.path)
        boxes = self._look(picture, image, SCORING_FLOOR)
        tile_px = self.tile_px.get(picture.path)
        tiles = len(Grid.over(picture.width, picture.height, tile_px).tiles) if tile_px else 1
        if tiles > 1:  # a photo gives tens of thousands of the weakest boxes, which bear on nothing but memory
            boxes = boxes[
                : sum(box.score >= CONFIDENT_SCORE for box in boxes) + MAX_RANKED + _WEAK_EACH * len(picture.boxes)
            ]
        found = [box.model_copy(update={"label": self.names[box.label]}) for box in boxes]
        truth = [label._replace(label=self.names[label.label]) for label in picture.boxes]
        rects = [label.box for label in truth]
        colours = colours_of(image, rects + [box.box for box in found]) if self.by_colour else {}
        return Result(picture, truth, found, light_of(image) + [DENSE] * is_dense(rects), colours, tiles)

    def cpu_ms(self, pictures: Iterable[LabelledPicture]) -> float:
        """The usual CPU time of one picture, from pixels to boxes at the model's own thresholds."""
        spent_ms: list[float] = []
        for picture in pictures:
            image = read_picture(picture.path)
            started_s = time.process_time()
            self._look(picture, image, CONFIDENT_SCORE)
            spent_ms.append(1000 * (time.process_time() - started_s))
            if len(spent_ms) == _TIMED_PICTURES or sum(spent_ms) > _TIMED_MS:
                break
        return median(spent_ms)

    def _look(self, picture: LabelledPicture, image: Image, floor: float) -> list[Box]:
        if tile_px := self.tile_px.get(picture.path):
            return find_fruit(self.model, image, tile_px, self.model.classes, floor).boxes
        detect = self.model.detect_crops if self.crops or is_nest_crop(picture.path) else self.model.detect_whole
        return detect([image], floor)[0]
