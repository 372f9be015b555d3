"""How to train, whatever the network: the learning rate over time, and how pictures are varied."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from trapnest.pixels import Image
from trapnest_trainer.augment import Framing, vary_brightness, vary_camera, vary_daylight
from trapnest_trainer.early_stopping import CHECKS
from trapnest_trainer.examples import Random


class Rates(NamedTuple):
    backbone: float  # zero freezes it
    rest: float


@dataclass(frozen=True)
class StrongRecipe:
    """What differs when a recipe trains the strong network."""

    time_share: float = 0  # of a run's minutes
    stem_share: float = 0  # of the learning rate; zero freezes the stem
    quick_weight: float = 0  # how much the quick network's boxes count beside the strong one's


@dataclass(frozen=True)
class Recipe:
    rates: Callable[[float], Rates]  # from the share of the run that is done
    weight_decay: float
    framing: Framing
    vary: Callable[[Image, Random], Image]
    scene_share: float = 0
    scene_uses: float = 12  # windows from each scene, which takes as long to draw as three take to learn
    onward_pace: float = 1  # the rates are multiplied by this when the start is a trained model, which has more to lose
    mosaic: bool = True  # whether windows on small things may be laid side by side
    most_epochs: int | None = None  # after so many, it learns the pictures by heart and gets worse on others
    patience: int | None = None  # checks of the held-out loss, in a row and with no gain, that end the run
    strong: StrongRecipe = StrongRecipe()

    def for_the_strong_network(self) -> "Recipe":
        """Encoding costs far more than drawing, so nearly every window gets a scene of its own, and fills it."""
        return replace(
            self,
            rates=partial(_warm_cosine, 2e-3, self.strong.stem_share),
            weight_decay=0.05,
            framing=replace(self.framing, turn_degrees=min(self.framing.turn_degrees, 15), zoom=1.2),
            scene_uses=1.3,
            patience=None,
        )


WARM_UP = 0.03


def _warmth(done: float) -> float:
    return min((done + 0.001) / WARM_UP, 1)


def _warm_cosine(peak: float, backbone_share: float, done: float) -> Rates:
    """The backbone learns more slowly, to keep what it knows of things that our pictures lack."""
    rate = peak * _warmth(done) * (0.01 + 0.99 * (1 + math.cos(math.pi * done)) / 2)
    return Rates(backbone_share * rate, rate)


def _stepped_decay(done: float) -> Rates:
    """The jujube paper's 0.001 and 0.9. It does not say how often the decay applies: here, at each check."""
    rate = 1e-3 * _warmth(done) * 0.9 ** int(done * CHECKS)
    return Rates(rate, rate)


PAPER_EPOCHS = 100  # the run is cut into this many equal parts, half of them frozen


def _frozen_then_restarts(done: float) -> Rates:
    """The goose paper's figures: 4e-4, times 0.92 each epoch; then 2e-5 to 5e-6 and back, every five epochs."""
    epoch = done * PAPER_EPOCHS
    if epoch < PAPER_EPOCHS / 2:
        return Rates(0, 4e-4 * 0.92 ** int(epoch))
    rate = 5e-6 + (2e-5 - 5e-6) * (1 + math.cos(math.pi * (epoch % 5) / 5)) / 2
    return Rates(rate, rate)


_GOOSE_PAPER = Recipe(
    _frozen_then_restarts,
    weight_decay=0,
    framing=Framing(turn_degrees=30, any_way_up=0, zoom=1.2, stretch=1.1),
    vary=vary_brightness,
    mosaic=False,
)

RECIPES = {
    "quick": Recipe(
        partial(_warm_cosine, 2e-3, 0.5),
        weight_decay=0.03,
        framing=Framing(turn_degrees=20, any_way_up=0.12, zoom=1.35, stretch=1.25),
        vary=vary_camera,
        scene_share=0.3,
        strong=StrongRecipe(time_share=0.72),
        onward_pace=0.5,
    ),
    "small": Recipe(
        partial(_warm_cosine, 1.5e-3, 0.5),
        weight_decay=0.03,
        framing=Framing(turn_degrees=15, any_way_up=0.15, zoom=1.35, stretch=1.2),
        vary=vary_daylight,
        strong=StrongRecipe(time_share=0.5, stem_share=0.5, quick_weight=1),
    ),
    "close-up": Recipe(
        partial(_warm_cosine, 2e-3, 0.15),
        weight_decay=0.03,
        framing=Framing(turn_degrees=15, any_way_up=0, zoom=1.35, stretch=1.2),
        vary=vary_daylight,
        most_epochs=60,
        strong=StrongRecipe(time_share=0.78),
    ),
    "paper": _GOOSE_PAPER,
    "goose": replace(_GOOSE_PAPER, rates=partial(_warm_cosine, 1e-3, 0.5)),
    "pheasant": Recipe(
        partial(_warm_cosine, 1e-3, 1),
        weight_decay=0.03,
        framing=Framing(turn_degrees=45, any_way_up=0, zoom=1.35, stretch=1, upside_down=0.1),
        vary=lambda image, _: image,
        onward_pace=0.5,
    ),
    "jujube": Recipe(
        _stepped_decay,
        weight_decay=0,
        framing=Framing(turn_degrees=0, any_way_up=0, zoom=1.35, stretch=1.2),
        vary=vary_daylight,
        onward_pace=0.5,
        patience=5,
    ),
}
