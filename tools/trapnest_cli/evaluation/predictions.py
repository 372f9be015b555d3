"""Runs a model over labelled pictures, and times it."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

from trapnest.geometry import Rect
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.pixels import Image
from trapnest.vision.datasets import Label, LabelledPicture
from trapnest.vision.model import Model
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import MAX_RANKED, SCORING_FLOOR
from trapnest.vision.tiling import TileGrid
from trapnest_cli.counting.tiled_detection import count_confident, detect_in_tiles
from trapnest_cli.evaluation.appearance import DENSE, colours_of, is_dense, light_of
from trapnest_detector.labelling.exchange import is_nest_crop

# Timing ends at whichever comes first. They trade a steady median against the wait for a slow model.
_MAX_TIMED_PICTURES = 15
_MAX_TIMED_MS = 3000
_WEAK_BOXES_PER_LABEL = 5  # by then precision is too low to add to AP


class PicturePrediction(NamedTuple):
    """One picture's labels and the model's boxes, both under the names by which they are scored."""

    picture: LabelledPicture
    truth: list[Label]
    found: list[Box]
    conditions: list[str]
    colours: dict[Rect, str]
    """The colour of every labelled and found box, where the dataset is sliced by colour."""
    tiles: int


@dataclass(frozen=True)
class PicturePredictor:
    """Runs a model on each picture in the way that it would be used: whole, as a nest's crop, or in tiles."""

    model: Model
    common_names: dict[str, str]
    pictures_are_crops: bool
    tile_px: Mapping[Path, int]
    """The tile of each picture that is cut up as `count` does."""
    by_colour: bool

    def predict(self, picture: LabelledPicture) -> PicturePrediction:
        image = read_picture(picture.path)
        boxes = self._detect(picture, image, SCORING_FLOOR)
        tiles = self._count_tiles(picture)
        if tiles > 1:  # a photo gives tens of thousands of the weakest boxes, which bear on nothing but memory
            kept = count_confident(boxes) + MAX_RANKED + _WEAK_BOXES_PER_LABEL * len(picture.boxes)
            boxes = boxes[:kept]
        found = [box.model_copy(update={"label": self.common_names[box.label]}) for box in boxes]
        truth = [label._replace(label=self.common_names[label.label]) for label in picture.boxes]
        true_rects = [label.box for label in truth]
        conditions = light_of(image)
        if is_dense(true_rects):
            conditions.append(DENSE)
        colours = {}
        if self.by_colour:
            colours = colours_of(image, true_rects + [box.box for box in found])
        return PicturePrediction(picture, truth, found, conditions, colours, tiles)

    def median_cpu_ms(self, pictures: Iterable[LabelledPicture]) -> float:
        """Returns the usual CPU time of one picture, from pixels to boxes at the model's own thresholds."""
        times_ms: list[float] = []
        for picture in pictures:
            image = read_picture(picture.path)
            started_s = time.process_time()
            self._detect(picture, image, CONFIDENT_SCORE)
            times_ms.append(1000 * (time.process_time() - started_s))
            if len(times_ms) == _MAX_TIMED_PICTURES or sum(times_ms) > _MAX_TIMED_MS:
                break
        return median(times_ms)

    def _count_tiles(self, picture: LabelledPicture) -> int:
        if tile_px := self.tile_px.get(picture.path):
            return len(TileGrid.over(picture.width, picture.height, tile_px).tiles)
        return 1

    def _detect(self, picture: LabelledPicture, image: Image, min_score: float) -> list[Box]:
        if tile_px := self.tile_px.get(picture.path):
            return detect_in_tiles(self.model, image, tile_px, self.model.classes, min_score).boxes
        if self.pictures_are_crops or is_nest_crop(picture.path):
            return self.model.detect_crops([image], min_score)[0]
        return self.model.detect_whole([image], min_score)[0]
