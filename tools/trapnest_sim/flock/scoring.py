"""Compares recorded visits with a season's truth."""

from bisect import bisect_right
from dataclasses import dataclass, field

from trapnest.messages import Visit
from trapnest_sim.flock.life import TrueVisit
from trapnest_sim.flock.season import MIDNIGHT, SimulatedSeason, nest_id

SITTING_S = 120
CONFIDENCE_EDGES = (0.5, 0.7, 0.9, 0.99)


@dataclass
class Score:
    eggs: int = 0
    credited: int = 0
    """To the right visit of the right bird."""
    false: int = 0
    """Credited to a visit in which that many were not laid."""
    misnamed: int = 0
    sittings: int = 0
    """True and recorded together."""
    sittings_matched: int = 0
    reviews: int = 0
    unmarked_errors: int = 0
    """Visits with a wrong count or the wrong bird's egg, and no mark for review."""
    outcomes: list[tuple[float, bool]] = field(default_factory=list)
    """Each recorded visit's confidence, and whether it was right."""

    @property
    def egg_accuracy(self) -> float:
        return self.credited / max(1, self.eggs + self.false)

    @property
    def sitting_f1(self) -> float:
        return 2 * self.sittings_matched / max(1, self.sittings)


def score(season: SimulatedSeason, visits: list[Visit]) -> Score:
    total = Score(eggs=sum(true.eggs for true in season.truth))
    unclaimed = {id(true): true.eggs for true in season.truth}
    unmatched = {id(true) for true in season.truth if true.end - true.start >= SITTING_S}
    total.sittings = len(unmatched)
    seen = set()
    for visit, true, share in pair_up(season, visits):
        eggs = visit.eggs or 0
        named = true is not None and (visit.tag == true.tag or not season.scenario.readers)
        real = min(eggs, unclaimed[id(true)]) if true else 0
        right = (named or not (visit.tag or eggs)) and eggs == (unclaimed[id(true)] if true else 0)
        if true:
            unclaimed[id(true)] -= real
            seen.add(id(true))
        total.credited += real * named
        total.misnamed += real * (not named)
        total.false += eggs - real
        total.reviews += visit.review
        total.unmarked_errors += not (right or visit.review) and bool(eggs or (true and true.eggs))
        total.outcomes.append((visit.confidence, right))
        if visit.end and (visit.end - visit.start).total_seconds() >= SITTING_S:
            total.sittings += 1
            if named and share >= 0.7 and id(true) in unmatched:
                unmatched.remove(id(true))
                total.sittings_matched += 1
    total.unmarked_errors += sum(true.eggs > 0 and id(true) not in seen for true in season.truth)
    return total


def pair_up(season: SimulatedSeason, visits: list[Visit]) -> list[tuple[Visit, TrueVisit | None, float]]:
    """Each ended visit, the true one that it stands for, and their overlap as a share of the longer."""
    by_nest: dict[str, list[TrueVisit]] = {}
    for true in season.truth:
        by_nest.setdefault(nest_id(true.nest), []).append(true)
    pairs: list[tuple[Visit, TrueVisit | None, float]] = []
    for visit in sorted(visits, key=lambda visit: -(visit.eggs or 0)):
        if visit.end is None:
            continue
        start, end = ((time - MIDNIGHT).total_seconds() for time in (visit.start, visit.end))
        truth = by_nest.get(visit.nest, [])
        last = bisect_right(truth, end, key=lambda true: true.start)
        near = [(min(end, true.end) - max(start, true.start), true) for true in truth[max(0, last - 12) : last]]
        fits = [
            (overlap_s, true) for overlap_s, true in near if overlap_s >= min(end - start, true.end - true.start) / 3
        ]
        if not fits:
            pairs.append((visit, None, 0.0))
            continue
        overlap_s, true = max(fits, key=lambda fit: (fit[1].tag == visit.tag, fit[0]))
        pairs.append((visit, true, overlap_s / max(end - start, true.end - true.start)))
    return pairs


def calibration(outcomes: list[tuple[float, bool]]) -> list[tuple[int, float, float]]:
    """For each band of confidence: how many visits, their mean confidence, and the share that were right."""
    bands: list[list[tuple[float, bool]]] = [[] for _ in range(len(CONFIDENCE_EDGES) + 1)]
    for outcome in outcomes:
        bands[bisect_right(CONFIDENCE_EDGES, outcome[0])].append(outcome)
    return [(len(b), sum(said for said, _ in b) / len(b), sum(right for _, right in b) / len(b)) for b in bands if b]
