"""Lists the recipes of `trapnest train --recipe`: learning-rate schedules and augmentation, for any network.

A schedule takes the run's progress, from 0 to 1, since a run is measured in minutes and not in steps.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from trapnest.pixels import Image
from trapnest_trainer.data.geometric_augmentation import GeometricAugmentation
from trapnest_trainer.data.photometric_augmentation import jitter_brightness, jitter_camera, jitter_daylight, unchanged
from trapnest_trainer.early_stopping import CHECKS_PER_RUN
from trapnest_trainer.randomness import Rng

WARM_UP_SHARE = 0.03  # of a run, over which the rate rises, so that a new head does not wreck the backbone
PAPER_EPOCHS = 100  # the goose paper's schedule cuts a run into this many equal parts, half of them frozen


class LearningRates(NamedTuple):
    """The learning rate of each part of a network."""

    backbone: float
    """Zero freezes it."""
    neck_and_head: float


@dataclass(frozen=True)
class StrongRecipe:
    """What differs when a recipe trains the strong network."""

    time_share: float = 0
    """Its share of a run's minutes."""
    stem_rate_factor: float = 0
    """The stem's learning rate, as a share of the rest's. Zero freezes the stem."""
    quick_weight: float = 0
    """How much the quick network's boxes count beside the strong one's."""


@dataclass(frozen=True)
class Recipe:
    """A named set of hyperparameters."""

    schedule: Callable[[float], LearningRates]
    weight_decay: float
    geometric: GeometricAugmentation
    photometric: Callable[[Image, Rng], Image]
    scene_share: float = 0
    """The share of windows that are cut from synthetic scenes."""
    windows_per_scene: float = 12
    """A scene is reused, since it takes as long to draw as three windows take to learn."""
    fine_tuning_rate_factor: float = 1
    """Multiplies the learning rates when the run starts from a trained model, which has more to lose."""
    mosaic: bool = True
    """Whether windows on small objects may be laid side by side."""
    max_epochs: int | None = None
    """After so many, the network overfits."""
    patience: int | None = None
    """The run stops early after this many checks in a row with no lower validation loss."""
    strong: StrongRecipe = StrongRecipe()

    def for_strong_network(self) -> "Recipe":
        """Returns the variant for the strong network.

        Encoding costs far more than drawing, so nearly every window gets a scene of its own, and fills it.
        """
        rotation_degrees = min(self.geometric.max_rotation_degrees, 15)
        return replace(
            self,
            schedule=partial(_cosine_with_warm_up, peak=2e-3, backbone_factor=self.strong.stem_rate_factor),
            weight_decay=0.05,
            geometric=replace(self.geometric, max_rotation_degrees=rotation_degrees, max_zoom=1.2),
            windows_per_scene=1.3,
            patience=None,
        )


def _warm_up(progress: float) -> float:
    return min((progress + 0.001) / WARM_UP_SHARE, 1)  # the offset keeps the first step's rate above zero


def _cosine_with_warm_up(progress: float, *, peak: float, backbone_factor: float) -> LearningRates:
    """Anneals to 1% of the peak. The backbone learns more slowly, to keep what it knows of things not in the set."""
    annealing = 0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2
    rate = peak * _warm_up(progress) * annealing
    return LearningRates(backbone_factor * rate, rate)


def _step_decay(progress: float) -> LearningRates:
    """Follows the jujube paper's 0.001 and 0.9. It does not say how often the decay applies: here, at each check."""
    checks_done = int(progress * CHECKS_PER_RUN)
    rate = 1e-3 * _warm_up(progress) * 0.9**checks_done
    return LearningRates(rate, rate)


def _frozen_then_warm_restarts(progress: float) -> LearningRates:
    """Follows the goose paper: 4e-4, times 0.92 each epoch; then from 2e-5 down to 5e-6, every five epochs."""
    epoch = progress * PAPER_EPOCHS
    if epoch < PAPER_EPOCHS / 2:
        return LearningRates(0, 4e-4 * 0.92 ** int(epoch))
    rate = 5e-6 + (2e-5 - 5e-6) * (1 + math.cos(math.pi * (epoch % 5) / 5)) / 2
    return LearningRates(rate, rate)


_GOOSE_PAPER = Recipe(
    _frozen_then_warm_restarts,
    weight_decay=0,
    geometric=GeometricAugmentation(max_rotation_degrees=30, quarter_turn_chance=0, max_zoom=1.2, max_stretch=1.1),
    photometric=jitter_brightness,
    mosaic=False,
)

RECIPES = {
    # The default for nests.
    "quick": Recipe(
        partial(_cosine_with_warm_up, peak=2e-3, backbone_factor=0.5),
        weight_decay=0.03,
        geometric=GeometricAugmentation(
            max_rotation_degrees=20, quarter_turn_chance=0.12, max_zoom=1.35, max_stretch=1.25
        ),
        photometric=jitter_camera,
        scene_share=0.3,
        strong=StrongRecipe(time_share=0.72),
        fine_tuning_rate_factor=0.5,
    ),
    # The default for small objects, such as fruit on a tree.
    "small": Recipe(
        partial(_cosine_with_warm_up, peak=1.5e-3, backbone_factor=0.5),
        weight_decay=0.03,
        geometric=GeometricAugmentation(
            max_rotation_degrees=15, quarter_turn_chance=0.15, max_zoom=1.35, max_stretch=1.2
        ),
        photometric=jitter_daylight,
        strong=StrongRecipe(time_share=0.5, stem_rate_factor=0.5, quick_weight=1),
    ),
    # The default for portraits, such as those of wild birds.
    "close-up": Recipe(
        partial(_cosine_with_warm_up, peak=2e-3, backbone_factor=0.15),
        weight_decay=0.03,
        geometric=GeometricAugmentation(max_rotation_degrees=15, quarter_turn_chance=0, max_zoom=1.35, max_stretch=1.2),
        photometric=jitter_daylight,
        max_epochs=60,
        strong=StrongRecipe(time_share=0.78),
    ),
    # The rest follow the papers whose networks `--arch` offers.
    "paper": _GOOSE_PAPER,
    "goose": replace(_GOOSE_PAPER, schedule=partial(_cosine_with_warm_up, peak=1e-3, backbone_factor=0.5)),
    "pheasant": Recipe(
        partial(_cosine_with_warm_up, peak=1e-3, backbone_factor=1),
        weight_decay=0.03,
        geometric=GeometricAugmentation(
            max_rotation_degrees=45, quarter_turn_chance=0, max_zoom=1.35, max_stretch=1, half_turn_chance=0.1
        ),
        photometric=unchanged,
        fine_tuning_rate_factor=0.5,
    ),
    "jujube": Recipe(
        _step_decay,
        weight_decay=0,
        geometric=GeometricAugmentation(max_rotation_degrees=0, quarter_turn_chance=0, max_zoom=1.35, max_stretch=1.2),
        photometric=jitter_daylight,
        fine_tuning_rate_factor=0.5,
        patience=5,
    ),
}
