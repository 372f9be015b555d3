"""How often the collection round names a wrong dam, on simulated heaps, beside matching each egg to the nearest.

Every habit and error rate here is an assumption. Lengths are in egg lengths, from the middle of the nest.
"""

import math
from argparse import ArgumentParser
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from random import Random

from trapnest.geometry import Rect, centre
from trapnest_api.collection.heap import ClearPicture, EggCollection, Sitting, parentage, trace

ROUNDS = 8  # for each nest; the first two, which follow an empty nest, are not scored
BIRDS = 8


@dataclass(frozen=True)
class Habits:
    visits_a_round: int = 6
    lays: float = 0.33
    bowl: float = 1.0
    """The spread of the places where eggs come to lie."""
    stirs: float = 0.5
    """The chance that a sitter moves any egg, and then `moves` for each."""
    moves: float = 0.7
    buries: float = 0.06
    covers: float = 0.03
    feathers: float = 0.02
    misses: float = 0.02
    jitter: float = 0.02
    unread: float = 0.01
    silently_wrong: float = 0.0
    """The share of laying visits that the counter gives to another bird with full confidence."""


_USUAL = Habits()
HEAPS = {
    "usual": _USUAL,
    "collected three times as often": replace(_USUAL, visits_a_round=2),
    "calm sitters": replace(_USUAL, stirs=0.15),
    "every egg rolled": replace(_USUAL, stirs=1, moves=1),
    "tight bowl, every egg rolled": replace(_USUAL, stirs=1, moves=1, bowl=0.4),
    "deep straw": replace(_USUAL, buries=0.2, covers=0.08, feathers=0.05),
    "poor detector": replace(_USUAL, misses=0.08, jitter=0.05, feathers=0.05),
    "busy nest": replace(_USUAL, visits_a_round=12, lays=0.45),
    "counter wrong on 0.5% of eggs": replace(_USUAL, silently_wrong=0.005),
}


@dataclass(eq=False)
class Thing:
    dam: str | None
    """None for a feather."""
    box: Rect
    buried: bool = False


class Nest:
    def __init__(self, habits: Habits, random: Random) -> None:
        self.habits, self.random = habits, random
        self.time = datetime(2026, 3, 1, tzinfo=UTC)
        self.things: list[Thing] = []
        self.shown: dict[Rect, Thing] = {}
        self.nearest: dict[Rect, str | None] = {}
        """The baseline's dams."""
        self.happenings: list[Sitting | ClearPicture | EggCollection] = []

    def visit(self) -> None:
        habits, chance = self.habits, self.random.random
        bird, eggs, stirs = self._bird(), int(chance() < habits.lays), chance() < habits.stirs
        self.things = [thing for thing in self.things if thing.dam or chance() < 0.6]
        for thing in self.things:
            thing.buried = chance() < (0.5 if thing.buried else habits.covers)
            if stirs and chance() < habits.moves:
                thing.box = self._place(thing)
        buried = chance() < habits.buries
        self.things += [Thing(bird, self._place(), buried) for _ in range(eggs)]
        self.things += [Thing(None, self._place())] if chance() < habits.feathers else []
        sitting = Sitting(f"v{len(self.happenings)}", self._tick(), self._tick(), bird, eggs, 0.99)
        if eggs and buried:  # the counter infers most buried eggs, doubts some, and overlooks a few
            told = self.random.choices([(1, 0.8, True), (0, 0.7, True), (0, 0.99, False)], [0.7, 0.2, 0.1])[0]
            sitting = sitting._replace(eggs=told[0], confidence=told[1], review=told[2])
        if chance() < habits.unread:
            sitting = sitting._replace(tag=None, review=bool(eggs))
        elif eggs and chance() < habits.silently_wrong:
            sitting = sitting._replace(tag="passer")
        self.happenings.append(sitting)
        self.look(sitting.tag)

    def look(self, sitter: str | None = None) -> None:
        seen = [thing for thing in self.things if not thing.buried and self.random.random() >= self.habits.misses]
        self.shown = {self._detected(thing.box): thing for thing in seen}
        self.happenings.append(ClearPicture(self._tick(), list(self.shown)))
        earlier, self.nearest = self.nearest, {}
        pairs = sorted((math.dist(centre(old), centre(new)), old, new) for old in earlier for new in self.shown)
        for _, old, new in pairs:
            if old in earlier and new not in self.nearest:
                self.nearest[new] = earlier.pop(old)
        self.nearest = {box: self.nearest.get(box, sitter) for box in self.shown}

    def collect(self) -> Counter[str]:
        heap, counts = trace(self.happenings), Counter[str]()
        taken = [thing for thing in self.things if thing.dam and (not thing.buried or self.random.random() < 0.7)]
        placed = {self.shown[egg.box]: egg for egg in heap.placed}
        others = heap.loose.origins_of(sum(thing not in placed for thing in taken))
        for thing in taken:
            egg = placed.get(thing)
            told, nearest = parentage(egg.origins if egg else others), egg and self.nearest[egg.box]
            counts.update(eggs=1, named=bool(told.tag), wrong=told.tag not in (None, thing.dam))
            counts.update(listed=thing.dam in told.candidates or told.doubt in ("unread", "unaccounted"))
            counts.update(nearest_named=bool(nearest), nearest_wrong=nearest not in (None, thing.dam))
        self.things = [thing for thing in self.things if thing not in taken]
        taking = EggCollection(self._tick(), len(taken), 0)
        self.look()
        late = self.random.random() < 0.5  # the worker saves after the camera has seen the empty nest
        self.happenings.append(taking._replace(time=self._tick()) if late else taking)
        return counts

    def _bird(self) -> str:
        return f"bird{self.random.randrange(BIRDS)}"

    def _tick(self) -> datetime:
        self.time += timedelta(minutes=10)
        return self.time

    def _place(self, moving: Thing | None = None) -> Rect:
        """Anywhere in the bowl that no other egg lies, the place that another has just left included."""
        others, spread = [centre(thing.box) for thing in self.things if thing is not moving], self.habits.bowl
        while True:
            x, y, spread = self.random.gauss(0, spread), self.random.gauss(0, spread), spread * 1.05
            if all(math.dist((x, y), other) > 0.7 for other in others):
                turn = self.random.uniform(0, math.pi)
                half_x, half_y = (math.hypot(0.5 * f(turn), 0.35 * f(turn + math.pi / 2)) for f in (math.cos, math.sin))
                return x - half_x, y - half_y, x + half_x, y + half_y

    def _detected(self, box: Rect) -> Rect:
        left, top, right, bottom = (edge + self.random.gauss(0, self.habits.jitter) for edge in box)
        return left, top, right, bottom


def score(habits: Habits, nests: int, seed: int) -> Counter[str]:
    counts = Counter[str]()
    for number in range(nests):
        nest = Nest(habits, Random(f"{seed} {number}"))
        for collection in range(ROUNDS):
            for _ in range(nest.random.randint(0, 2 * habits.visits_a_round)):
                nest.visit()
            found = nest.collect()
            counts.update(found if collection >= 2 else {})
    return counts


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--nests", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=100, help="seeds below 100 were used while it was being written")
    args = parser.parse_args()
    print("| Heap | Eggs | Dam named | Wrong, of those named | True dam not ruled out | Nearest egg: wrong |")
    print("|---|---|---|---|---|---|")
    for name, habits in HEAPS.items():
        n = score(habits, args.nests, args.seed)
        print(
            f"| {name} | {n['eggs']} | {n['named'] / n['eggs']:.0%} | {n['wrong']} ({n['wrong'] / n['named']:.2%}) "
            f"| {n['listed'] / n['eggs']:.1%} | {n['nearest_wrong'] / n['nearest_named']:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
