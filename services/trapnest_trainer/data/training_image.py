"""Defines one image of the training set, and loads its pixels through a cache."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest.vision.datasets import LabelledPicture
from trapnest.vision.native import resize
from trapnest.vision.pictures import read_picture
from trapnest_trainer.arrays import Array, box_sides
from trapnest_trainer.data.sample import TrainingSample

MAX_AREA_PX = 1280 * 800  # a larger picture is shrunk as it is read
CACHED_IMAGES = 1500  # at most 6 GB, and under 2 GB for cameras' usual frames


@dataclass(frozen=True)
class TrainingImage:
    """A labelled picture, or a tile of one, whose pixels are not yet loaded."""

    picture: LabelledPicture
    class_ids: tuple[int, ...]
    """The index of each box's class among the training set's."""
    tile_jpeg: bytes | None = field(default=None, repr=False)
    """The pixels of a tile. The boxes and the size in `picture` are then the tile's."""
    ignored: tuple[tuple[float, ...], ...] = field(default=(), repr=False)
    """As in `TrainingSample`, but in fractions of the picture."""

    @property
    def corners(self) -> Array:
        """A row for each box, in fractions of the picture."""
        return np.array([label.box for label in self.picture.boxes]).reshape(-1, 4)

    @property
    def box_sizes(self) -> Array:
        """The square root of each box's area, as a share of the picture's."""
        return np.asarray(np.sqrt(box_sides(self.corners).prod(1)))

    def load(self) -> TrainingSample:
        return _load(self)


@lru_cache(maxsize=CACHED_IMAGES)
def _load(training_image: TrainingImage) -> TrainingSample:
    image = _shrunk_to_limit(_decode(training_image))
    height, width = image.shape[:2]
    corners = training_image.corners * [width, height, width, height]
    ignored = np.array(training_image.ignored).reshape(-1, 5) * [width, height, width, height, 1]
    return TrainingSample(image, corners, np.array(training_image.class_ids, np.int64), ignored)


def _decode(training_image: TrainingImage) -> Image:
    if training_image.tile_jpeg:
        jpeg = np.frombuffer(training_image.tile_jpeg, np.uint8)
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
    return read_picture(training_image.picture.path)


def _shrunk_to_limit(image: Image) -> Image:
    height, width = image.shape[:2]
    scale = math.sqrt(MAX_AREA_PX / (width * height))
    if scale >= 1:
        return image
    return resize(image, math.ceil(width * scale), math.ceil(height * scale))
