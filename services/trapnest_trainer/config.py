"""Defines the configuration of one network's training, once the user's request has been resolved."""

import math
from dataclasses import dataclass

from trapnest.vision.native import NativeFormat
from trapnest_trainer.data.training_set import TrainingSet
from trapnest_trainer.recipes import LearningRates, Recipe

MIN_EPOCH_PICTURES = 150  # a new head needs some thousand steps, however small the set


@dataclass(frozen=True)
class TrainConfig:
    """What a network is trained on, at which sizes, and how fast it learns."""

    training_set: TrainingSet
    model_format: NativeFormat
    recipe: Recipe
    scene_share: float
    """The share of windows that are cut from synthetic scenes."""
    learning_rate_factor: float
    """Multiplies the recipe's learning rates."""
    from_scratch: bool = False
    """Whether the backbone's weights are random, so that it has nothing to keep by learning slowly."""

    @property
    def max_pixels(self) -> float:
        """A run ends once it has trained on this many pixels, even if it has minutes left."""
        if self.from_scratch or not self.recipe.max_epochs:
            return math.inf
        epoch_pictures = max(len(self.training_set.train), MIN_EPOCH_PICTURES)
        return self.recipe.max_epochs * epoch_pictures * self.model_format.whole_px**2

    def learning_rates(self, progress: float) -> LearningRates:
        backbone, neck_and_head = self.recipe.schedule(progress)
        if self.from_scratch:
            backbone = neck_and_head
        return LearningRates(self.learning_rate_factor * backbone, self.learning_rate_factor * neck_and_head)
