"""What lay in a nest while no bird covered it."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import groupby, pairwise

from trapnest.messages import CONFIDENT_SCORE
from trapnest_counter.ledger.spells import EXIT_S, RETURN_S, SAME_SPOT, Spell, Spot
from trapnest_counter.looks import LONE_S

SAME_CHANGE_S = 65.0  # eggs that go within a look or two of each other went together
PLAIN = 0.7  # a score that is believed from a single picture
UNMOVED = 0.2  # of an egg's width: the detector's jitter


@dataclass(slots=True)
class View:
    """A time in which the same eggs were in sight."""

    first: float
    last: float
    spots: list[Spot]
    mended: bool = False
    """Whether the views around it have changed it."""

    @property
    def unclear(self) -> int:
        """How many of its eggs were faint, or showed only before and after."""
        return len(
            [1 for s in self.spots if s.score < CONFIDENT_SCORE or s.last < self.first or s.first > self.last + EXIT_S]
        )

    def unmoved_since(self, earlier: "View") -> list[Spot]:
        return [
            spot
            for spot in self.spots
            if any(abs(spot.x - old.x) + abs(spot.y - old.y) <= UNMOVED * spot.size for old in earlier.spots)
        ]


def views_of(spell: Spell) -> list[View]:
    spots = [spot for spot in spell.spots if _credible(spot, spell) and not _rolled(spot, spell)]
    changes = [(spot.before, spot.first) for spot in spots if spot.before > spell.first]
    changes += [(spot.last, spot.missed) for spot in spots if spot.gone]
    if not changes:
        return [View(spell.first, spell.last, spots)]
    edges = [spell.first]
    for before, after in sorted(changes):
        if len(edges) > 1 and after - edges[-1] <= SAME_CHANGE_S:
            edges[-1] = max(edges[-1], after)
        else:
            edges += [before, after]
    edges.append(spell.last)
    return [
        View(first, last, [spot for spot in spots if _there(spot, spell, first, last)])
        for first, last in zip(edges[::2], edges[1::2], strict=True)
    ]


def mend(views: list[View], arrivals: list[float]) -> None:
    """Follow eggs from view to view while no bird comes, as a spell follows them from look to look."""
    for _, untouched in groupby(views, key=lambda view: bisect_left(arrivals, view.first)):
        if len(run := list(untouched)) > 1:
            _mend_run(run)


def _mend_run(views: list[View]) -> None:
    trails: list[list[tuple[int, Spot]]] = []
    for number, view in enumerate(views):
        for spot in view.spots:
            trail = next((trail for trail in trails if _continues(*trail[-1], number, spot, views)), None)
            if trail is None:
                trails.append(trail := [])
            trail.append((number, spot))
    counts = [len(view.spots) for view in views]
    for trail in trails:
        first, spot = trail[0]
        lasted = len(trail) > 1 or spot.believed or first == len(views) - 1
        faint = max(spot.score for _, spot in trail) < (CONFIDENT_SCORE if lasted else PLAIN)
        if faint and first > lasted and counts[first] > counts[first - 1]:  # no bird brought it
            for number, spot in trail:
                views[number].spots = [other for other in views[number].spots if other is not spot]
                views[number].mended = True
            continue
        for (seen, spot), (again, _) in pairwise(trail):
            for view in views[seen + 1 : again]:
                view.spots = [*view.spots, spot][: max(len(view.spots), counts[seen], counts[again])]
                view.mended = True


def _continues(last: int, known: Spot, number: int, spot: Spot, views: list[View]) -> bool:
    """An egg that is missing briefly, or from a picture or two, and then shows where it was, had never gone."""
    if last == number or abs(known.x - spot.x) + abs(known.y - spot.y) > SAME_SPOT * spot.size:
        return False
    missing_s = views[number - 1].last - views[last + 1].first
    return missing_s <= RETURN_S or (number - last <= 3 and all(v.first == v.last for v in views[last + 1 : number]))


def _credible(spot: Spot, spell: Spell) -> bool:
    lone = spell.first - spell.before >= LONE_S
    return spot.believed or (spell.looks <= 2 and (spot.score >= PLAIN or (lone and spell.looks == 1)))


def _there(spot: Spot, spell: Spell, first: float, last: float) -> bool:
    return (spot.before <= spell.first or spot.first <= first) and (not spot.gone or spot.last >= last)


def _rolled(spot: Spot, spell: Spell) -> bool:
    """Whether it is only where an egg was before it came to rest."""
    return (
        bool(spot.misses)
        and spot.last - spell.first < EXIT_S
        and any(spot.last < other.first <= spot.missed + 1 and other.believed for other in spell.spots)
    )
