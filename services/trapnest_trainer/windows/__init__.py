"""Samples training windows: random crops that are small, so that a CPU spends its time where the boxes are."""

from trapnest_trainer.config import TrainConfig
from trapnest_trainer.randomness import Rng
from trapnest_trainer.windows.base import WindowSampler
from trapnest_trainer.windows.close_ups import CloseUpSampler
from trapnest_trainer.windows.nests import NestSampler
from trapnest_trainer.windows.small_objects import SmallObjectSampler


def sampler_for(config: TrainConfig, rng: Rng) -> WindowSampler:
    """Returns the sampler that suits what the training set shows."""
    if config.training_set.shows_nests:
        return NestSampler(config, rng)
    if config.training_set.shows_close_ups:
        return CloseUpSampler(config, rng)
    return SmallObjectSampler(config, rng)
