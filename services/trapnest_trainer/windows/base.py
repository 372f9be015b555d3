"""Defines what the data loader asks of any sampler of windows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trapnest.pixels import Image
from trapnest.vision.native import STRIDE_PX
from trapnest_trainer.arrays import Array, Size
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.geometric_augmentation import random_window
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.training_image import TrainingImage
from trapnest_trainer.randomness import Rng

WHOLE_SHAPES = ((1, 3 / 4), (7 / 8, 7 / 8), (1, 3 / 4), (3 / 4, 1))  # width and height, of a whole picture's side
MIN_WINDOW_STRIDES = 2  # so that the coarsest map has more than one cell


class SampledWindow(NamedTuple):
    """A window, before photometric augmentation."""

    window: TrainingSample
    whole: TrainingSample | None = None
    """The picture that it was cut from, if the window stands for a part of that picture as detection sees it whole."""


class FocusBox(NamedTuple):
    """The box around which a window is cut."""

    class_id: int
    corners: Array


class WindowSampler(ABC):
    """A source of random windows on a training set."""

    def __init__(self, config: TrainConfig, rng: Rng) -> None:
        self._config = config
        self._training_set = config.training_set
        self._rng = rng

    @abstractmethod
    def sizes(self) -> list[Size]:
        """Returns the sizes that batches take in turn. A network that saw only small windows would lean on edges."""

    @abstractmethod
    def sample(self, size: Size, image: TrainingImage | None = None) -> SampledWindow:
        """Returns a window. Where it is cut from a real picture, that is `image` if one is given."""

    def mosaic_shape(self, size: Size) -> tuple[int, int]:
        """Returns how many columns and rows of such windows are laid side by side, as one input of the network."""
        return 1, 1

    def augment(self, window: TrainingSample) -> TrainingSample:
        """Applies the recipe's photometric augmentation."""
        return replace(window, image=self._config.recipe.photometric(window.image, self._rng))

    def _load(self, image: TrainingImage | None = None) -> TrainingSample:
        """Loads the image, or else a random one of the training set."""
        if image is None:
            image = self._training_set.random_image(self._rng)
        return image.load()

    def _cut(
        self,
        sample: TrainingSample,
        scale: float | Array,
        focus: FocusBox | None,
        size: Size,
        backdrop: Image | None = None,
    ) -> TrainingSample:
        """Cuts a window with the recipe's geometric augmentation."""
        corners = focus.corners if focus else None
        return random_window(sample, scale, corners, size, self._config.recipe.geometric, self._rng, backdrop)

    def _random_focus(self, sample: TrainingSample) -> FocusBox | None:
        """Chooses a class first and then one of its boxes, so that one bird is not lost among ten eggs."""
        if not sample.has_boxes:
            return None
        class_id = self._rng.choice(np.unique(sample.class_ids))
        return FocusBox(class_id, self._rng.choice(sample.corners[sample.class_ids == class_id]))

    def _whole_scale(self, sample: TrainingSample) -> Array:
        """Returns the factors, across and down, by which detection would scale this whole picture."""
        model_format = self._config.model_format
        if model_format.square:
            return model_format.whole_px / sample.size
        return np.full(2, model_format.whole_px / math.sqrt(sample.size.prod()))


def window_sizes(side_px: float, shapes: Sequence[tuple[float, float]]) -> list[Size]:
    """Returns a size in whole strides for each shape, which is a width and a height as shares of `side_px`."""
    return [(_in_strides(side_px * width), _in_strides(side_px * height)) for width, height in shapes]


def _in_strides(length_px: float) -> int:
    return max(round(length_px / STRIDE_PX), MIN_WINDOW_STRIDES) * STRIDE_PX
