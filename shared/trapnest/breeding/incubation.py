"""What becomes of eggs in the incubator, and the one definition of fertility and of hatchability."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

IncubationStage = Literal["set", "fertile", "infertile", "hatched", "unhatched"]


class EggOutcome(NamedTuple):
    """What is known so far of an egg that was set. None is not yet known."""

    fertile: bool | None
    hatched: bool | None


OUTCOME_OF_STAGE: dict[IncubationStage, EggOutcome] = {
    "set": EggOutcome(fertile=None, hatched=None),
    "fertile": EggOutcome(fertile=True, hatched=None),
    "infertile": EggOutcome(fertile=False, hatched=False),
    "hatched": EggOutcome(fertile=True, hatched=True),
    "unhatched": EggOutcome(fertile=True, hatched=False),
}


class HatchResults(NamedTuple):
    """The results of a group of set eggs, such as one bird's or one day's setting."""

    eggs: int
    fertile: int
    hatched: int
    fertility: float | None
    """The fertile share of the eggs that were checked."""
    hatchability: float | None
    """The hatched share of the fertile eggs whose end is known."""


def hatch_results(eggs_by_outcome: Mapping[EggOutcome, int]) -> HatchResults:
    """Sums up a group of set eggs, given as the number with each outcome."""
    checked = 0
    fertile = 0
    fertile_and_ended = 0
    hatched = 0
    for outcome, eggs in eggs_by_outcome.items():
        if outcome.fertile is not None:
            checked += eggs
        if outcome.fertile:
            fertile += eggs
        if outcome.fertile and outcome.hatched is not None:
            fertile_and_ended += eggs
        if outcome.fertile and outcome.hatched:
            hatched += eggs
    return HatchResults(
        eggs=sum(eggs_by_outcome.values()),
        fertile=fertile,
        hatched=hatched,
        fertility=_share(fertile, checked),
        hatchability=_share(hatched, fertile_and_ended),
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
