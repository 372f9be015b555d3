"""Samples windows for a model that looks for small objects in whole pictures, such as fruit on a tree.

Small windows are laid side by side in a mosaic, unless the recipe forbids it.
"""

import math
from functools import cache

import numpy as np

from trapnest_trainer.arrays import Array, Size
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.geometric_augmentation import random_window
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.training_image import TrainingImage
from trapnest_trainer.randomness import Rng, chance
from trapnest_trainer.windows.base import WHOLE_SHAPES, SampledWindow, WindowSampler, window_sizes

LARGE_BOX_QUANTILE = 0.9
WINDOW_SIDE_IN_BOXES = 2.3  # a window holds a large box, and enough around it
MIN_WINDOW_PX = 128
MIN_MOSAIC_PX = 384  # a network that meets only small inputs leans on their edges, and can fail wholly without them
MOSAIC_WINDOW_SHAPES = ((1, 1), (1, 1), (1, 1), (5 / 4, 5 / 4), (1, 1), (2, 7 / 4))
FOCUS_CHANCE = 0.7  # of windows, which are cut around a box; the rest fall anywhere


class SmallObjectSampler(WindowSampler):
    """The sampler for training sets that show neither nests nor portraits."""

    def __init__(self, config: TrainConfig, rng: Rng) -> None:
        super().__init__(config, rng)
        self._side_px: float = config.model_format.whole_px
        if config.recipe.mosaic:
            needed_px = WINDOW_SIDE_IN_BOXES * self._training_set.box_size(LARGE_BOX_QUANTILE) * self._side_px
            self._side_px = min(max(needed_px, MIN_WINDOW_PX), self._side_px)
        self._boxes: list[tuple[TrainingImage, int]] = []
        for image in self._training_set.train:
            self._boxes += [(image, box_index) for box_index in range(len(image.class_ids))]
        self._cached_box_distribution = cache(self._box_distribution)

    def sizes(self) -> list[Size]:
        shapes = MOSAIC_WINDOW_SHAPES if self._config.recipe.mosaic else WHOLE_SHAPES
        return window_sizes(self._side_px, shapes)

    def mosaic_shape(self, size: Size) -> tuple[int, int]:
        if not self._config.recipe.mosaic:
            return 1, 1
        width, height = size
        return math.ceil(MIN_MOSAIC_PX / width), math.ceil(MIN_MOSAIC_PX / height)

    def sample(self, size: Size, image: TrainingImage | None = None) -> SampledWindow:
        photo, focus = self._photo_and_focus(size, image)
        window = random_window(photo, self._whole_scale(photo), focus, size, self._config.recipe.geometric, self._rng)
        return SampledWindow(window, whole=photo)

    def _photo_and_focus(self, size: Size, image: TrainingImage | None) -> tuple[TrainingSample, Array | None]:
        if not chance(self._rng, FOCUS_CHANCE):
            return self._load(image), None
        if image is None:
            image, box_index = self._boxes[self._cached_box_distribution(size).searchsorted(self._rng.random())]
            photo = image.load()
            return photo, photo.corners[box_index]
        photo = image.load()
        if not photo.has_boxes:
            return photo, None
        return photo, self._rng.choice(photo.corners)

    def _box_distribution(self, size: Size) -> Array:
        """Returns the cumulative probability of each box being the focus of a window of this size.

        Larger windows prefer larger boxes, which only they can teach. A box in a crowded photo is chosen less, since a
        window on a cluster teaches all of it.
        """
        size_exponent = max(math.log2(math.prod(size) / self._side_px**2), 0)
        weights = []
        for image, image_weight in zip(self._training_set.train, self._training_set.sampling_weights, strict=True):
            crowding = math.sqrt(max(len(image.class_ids), 1))
            weights.append(image_weight * image.box_sizes**size_exponent / crowding)
        cumulative = np.concatenate(weights).cumsum()
        return np.asarray(cumulative / cumulative[-1])
