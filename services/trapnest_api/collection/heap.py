"""Which egg is whose. Pure rules, from a nest's clear pictures, its visits and its collections.

Every egg carries the set of sittings that it may have come from, and a set never narrows on a guess:

- An egg keeps its own set through a sitting only if it lies exactly as before, and no other has moved. One moved egg
  shows that she stirred the heap, and then all the sets merge.
- An egg that was laid but is not in sight is loose in the straw, and whatever comes into sight may be that one.
  One collection often misses a buried egg, so it is given up only after two.
- An egg that nothing accounts for comes from NOBODY, and so may any that it is mixed with.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from trapnest.geometry import Rect

STILL = 0.1  # of an egg's size: how far each edge of its box may shift while it counts as untouched
STILL_ALONE = 0.35  # the same where no bird came, and only the detector can have wavered
DOORWAY = timedelta(seconds=5)  # a clear picture this near a visit's start or end shows the nest before or after it
SURE = 0.96  # a band that was read only twice falls short of this, as it may be a passer's

Doubt = Literal["mixed", "unread", "unconfirmed", "unaccounted", "floor"]


class Sitting(NamedTuple):
    """A visit as it stands; or, with no id, a time in which any bird may have come unseen."""

    visit: str | None
    start: datetime
    end: datetime | None
    tag: str | None = None
    eggs: int | None = None
    confidence: float = 0.0
    review: bool = False

    @property
    def sure(self) -> bool:
        return self.eggs is not None and not self.review and self.confidence >= SURE

    @property
    def time(self) -> datetime:
        return min(self.start + DOORWAY, self.end or self.start + DOORWAY)

    def lasts_beyond(self, time: datetime) -> bool:
        return self.end is None or self.end - DOORWAY > time

    @property
    def most_eggs(self) -> int:
        return self.eggs or int(self.eggs is None or self.review)


Origins = frozenset[Sitting | None]
NOBODY: Origins = frozenset([None])


class ClearPicture(NamedTuple):
    """The eggs in a picture with no bird in it."""

    time: datetime
    boxes: Sequence[Rect]


class EggCollection(NamedTuple):
    time: datetime
    taken: int
    left: int


class Egg(NamedTuple):
    box: Rect
    origins: Origins


class Lot(NamedTuple):
    """Eggs that cannot be told apart."""

    origins: Origins = frozenset()
    most: int = 0
    likely: int = 0

    def plus(self, other: "Lot") -> "Lot":
        return Lot(self.origins | other.origins, self.most + other.most, self.likely + other.likely)

    def less(self, eggs: int) -> "Lot":
        return Lot(self.origins, self.most - eggs, max(self.likely - eggs, 0)) if eggs < self.most else Lot()

    def origins_of(self, eggs: int) -> Origins:
        """For each of so many eggs that come out of it."""
        return self.origins if eggs <= self.most else self.origins | NOBODY


NO_EGGS = Lot()


def _lot(eggs: Sequence[Egg]) -> Lot:
    return Lot(frozenset().union(*(egg.origins for egg in eggs)), len(eggs), len(eggs))


@dataclass
class Heap:
    placed: list[Egg] = field(default_factory=list)
    """As the latest picture showed them, from left to right."""
    loose: Lot = NO_EGGS
    hidden: int = 0
    """How many of the likely loose eggs the latest picture should have shown, and did not."""
    outdated: bool = False
    """Whether `settle` found that the picture no longer shows where the eggs are."""
    _covered: list[Egg] = field(default_factory=list)
    """Those that went out of sight under a bird, and may yet show again just as they lay."""
    _lifted: Lot = NO_EGGS
    """Those that went while no bird was there: a collector has them, or the detector has lost sight of them."""
    _owed: int = 0
    """How many of the placed eggs a collector has taken since the picture."""
    _sitters: list[Sitting] = field(default_factory=list)
    """Those who have been in the nest since the picture."""
    _missed_once: Origins = frozenset()

    def sit(self, sitting: Sitting) -> None:
        if self._lifted.most > 1:  # a detector does not lose several at once: someone collected, and kept no tally
            self._searched()
        else:
            self.loose = self.loose.plus(self._lifted)
        self._lifted = Lot()
        self._sitters.append(sitting)
        if sitting.most_eggs:
            self.loose = self.loose.plus(Lot(frozenset([sitting]), sitting.most_eggs, sitting.eggs or 0))

    def see(self, sight: ClearPicture) -> None:
        if self._sitters and self._owed:
            self._lose_places()
        still = STILL if self._sitters else STILL_ALONE
        kept, gone, new = _match(self.placed, sight.boxes, still)
        uncovered, self._covered, new = _match(self._covered, new, STILL)
        kept += uncovered
        if gone and len(new) > self.loose.likely:  # more new places than new eggs
            kept, gone, new = [], [*kept, *gone], list(sight.boxes)
        if self._sitters or new:
            self._covered += gone
        else:
            self._lifted = self._lifted.plus(_lot(gone).less(self._owed))
        if new:
            self._loosen()
        origins, self.loose = self.loose.origins_of(len(new)), self.loose.less(len(new))
        self.placed = sorted([*kept, *(Egg(box, origins) for box in new)], key=lambda egg: egg.box)
        self._sitters = [sitting for sitting in self._sitters if sitting.lasts_beyond(sight.time)]
        self._owed, self.hidden = 0, self.loose.likely + self._lifted.likely + len(self._covered)

    def take(self, taking: EggCollection) -> None:
        self.settle()
        if len(self.placed) + self.loose.most < taking.taken + taking.left:
            unknown = taking.taken + taking.left - len(self.placed) - self.loose.most
            self.loose = self.loose.plus(Lot(NOBODY, unknown, unknown))
        self._owed = min(taking.taken, max(len(self.placed) - taking.left, 0))
        self.loose = self.loose.less(taking.taken - self._owed)
        if self._owed == len(self.placed):
            self.placed, self._owed = [], 0
        self._searched()
        self.hidden = 0
        self.loose = self.loose._replace(likely=min(self.loose.likely, max(taking.left - len(self.placed), 0)))

    def settle(self) -> None:
        """For a collector who stands at the nest now: only eggs that nothing has touched since keep their places."""
        self.outdated = bool(self._sitters or self._owed)
        if self.outdated:
            self._lose_places()
        self._loosen()

    def _loosen(self) -> None:
        self.loose = self.loose.plus(self._lifted).plus(_lot(self._covered))
        self._lifted, self._covered = Lot(), []

    def _lose_places(self) -> None:
        self.loose = self.loose.plus(_lot(self.placed).less(self._owed))
        self.placed, self._owed = [], 0

    def _searched(self) -> None:
        origins = self.loose.origins - self._missed_once
        if origins != self.loose.origins:
            most = min(self.loose.most, sum(origin.most_eggs if origin else 1 for origin in origins))
            self.loose = Lot(origins, most, min(self.loose.likely, most))
        self._missed_once = origins


def _match(eggs: list[Egg], boxes: Sequence[Rect], still: float) -> tuple[list[Egg], list[Egg], list[Rect]]:
    """The eggs that lie as they lay, those that do not, and the boxes left over."""
    kept, gone, new = [], [], list(boxes)
    for egg in eggs:
        same = [box for box in new if _shift(egg.box, box) <= still]
        if len(same) == 1:
            kept.append(egg._replace(box=same[0]))
            new.remove(same[0])
        else:
            gone.append(egg)
    return kept, gone, new


def _shift(old: Rect, new: Rect) -> float:
    sizes = (old[2] - old[0], old[3] - old[1]) * 2
    return max(abs(a - b) / max(size, 1e-9) for a, b, size in zip(old, new, sizes, strict=True))


def trace(happenings: Iterable[Sitting | ClearPicture | EggCollection]) -> Heap:
    heap = Heap()
    for happening in sorted(happenings, key=lambda one: one.time):
        match happening:
            case Sitting():
                heap.sit(happening)
            case ClearPicture():
                heap.see(happening)
            case EggCollection():
                heap.take(happening)
    heap.settle()
    return heap


class Parentage(NamedTuple):
    tag: str | None
    """The dam's band, and None unless it is sure."""
    doubt: Doubt | None
    candidates: list[str]
    visits: list[str]
    laid: datetime | None


FROM_THE_FLOOR = Parentage(None, "floor", [], [], None)


def parentage(origins: Origins) -> Parentage:
    sittings = sorted((origin for origin in origins if origin and origin.visit), key=lambda sitting: sitting.start)
    tags = list(dict.fromkeys(sitting.tag for sitting in sittings if sitting.tag))
    doubts: dict[Doubt, bool] = {
        "unaccounted": not sittings or len(sittings) < len(origins),
        "unread": any(sitting.tag is None for sitting in sittings),
        "mixed": len(tags) > 1,
        "unconfirmed": not all(sitting.sure for sitting in sittings),
    }
    doubt = next((doubt for doubt, holds in doubts.items() if holds), None)
    visits = [sitting.visit for sitting in sittings if sitting.visit]
    return Parentage(None if doubt else tags[0], doubt, tags, visits, sittings[0].start if sittings else None)
