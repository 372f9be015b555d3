"""Compares recorded visits with a season's truth: egg accuracy, the F1 of sittings, and calibration."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

from trapnest.messages import Visit
from trapnest_sim.flock.behaviour import TrueVisit
from trapnest_sim.flock.season import MIDNIGHT, SimulatedSeason, nest_id

SITTING_S = 120  # a shorter visit is not a sitting
CONFIDENCE_EDGES = (0.5, 0.7, 0.9, 0.99)
_SITTING_OVERLAP = 0.7  # of the longer of the two, for a recorded sitting to match a true one
_CANDIDATES = 12  # a recorded visit is compared with so many of the true ones that start before its end


@dataclass
class SeasonScore:
    """The counts of what a counter got right and wrong in one season. Scores can be added."""

    eggs: int = 0
    """Eggs that were really laid."""
    credited: int = 0
    """Eggs credited to the right visit of the right bird."""
    false: int = 0
    """Eggs credited to a visit in which that many were not laid."""
    misnamed: int = 0
    """Eggs credited to the right visit, but not to its bird."""
    sittings: int = 0
    """True and recorded sittings together."""
    sittings_matched: int = 0
    reviews: int = 0
    unmarked_errors: int = 0
    """Visits with a wrong count or the wrong bird's egg, and no mark for review."""
    outcomes: list[tuple[float, bool]] = field(default_factory=list)
    """Each recorded visit's confidence, and whether it was right."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))

    @property
    def egg_accuracy(self) -> float:
        return self.credited / max(1, self.eggs + self.false)

    @property
    def sitting_f1(self) -> float:
        return 2 * self.sittings_matched / max(1, self.sittings)


class VisitMatch(NamedTuple):
    """A recorded visit that has ended, and the true one that it stands for."""

    recorded: Visit
    true: TrueVisit | None
    overlap: float
    """As a share of the longer of the two."""


def score(season: SimulatedSeason, visits: list[Visit]) -> SeasonScore:
    """Returns how well the recorded visits agree with the season's truth."""
    scorer = _SeasonScorer(season)
    for match in match_visits(season, visits):
        scorer.add(match)
    return scorer.finish()


def match_visits(season: SimulatedSeason, visits: list[Visit]) -> list[VisitMatch]:
    """Matches each visit that has ended. Those with the most eggs come first, and so claim the true eggs first."""
    truth_by_nest: dict[str, list[TrueVisit]] = defaultdict(list)
    for true in season.truth:
        truth_by_nest[nest_id(true.nest)].append(true)
    matches = []
    for visit in sorted(visits, key=lambda visit: -(visit.eggs or 0)):
        if visit.end is not None:
            start = (visit.start - MIDNIGHT).total_seconds()
            end = (visit.end - MIDNIGHT).total_seconds()
            matches.append(_best_match(visit, start, end, truth_by_nest[visit.nest]))
    return matches


def calibration(outcomes: list[tuple[float, bool]]) -> list[tuple[int, float, float]]:
    """Returns a reliability table: for each bin of confidence, its visits, their mean confidence and share right."""
    bins: dict[int, list[tuple[float, bool]]] = defaultdict(list)
    for confidence, is_right in outcomes:
        bins[bisect_right(CONFIDENCE_EDGES, confidence)].append((confidence, is_right))
    table = []
    for _, members in sorted(bins.items()):
        confidences, verdicts = zip(*members, strict=True)
        count = len(members)
        table.append((count, sum(confidences) / count, verdicts.count(True) / count))
    return table


def _best_match(visit: Visit, start: float, end: float, truth: list[TrueVisit]) -> VisitMatch:
    """Chooses among the true visits that overlap a third of the shorter: first by band, then by overlap."""
    started = bisect_right(truth, end, key=lambda true: true.start)
    candidates = []
    for true in truth[max(0, started - _CANDIDATES) : started]:
        overlap_s = min(end, true.end) - max(start, true.start)
        if overlap_s >= min(end - start, true.length_s) / 3:
            same_band = true.tag == visit.tag
            candidates.append(((same_band, overlap_s), true))
    if not candidates:
        return VisitMatch(visit, None, 0.0)
    (_, overlap_s), true = max(candidates, key=lambda candidate: candidate[0])
    return VisitMatch(visit, true, overlap_s / max(end - start, true.length_s))


class _SeasonScorer:
    """Adds up matches. Each true egg and each true sitting can be claimed only once."""

    def __init__(self, season: SimulatedSeason) -> None:
        self._season = season
        self._unclaimed_eggs = {id(true): true.eggs for true in season.truth}
        self._unmatched_sittings = {id(true) for true in season.truth if true.length_s >= SITTING_S}
        self._recorded: set[int] = set()
        self._score = SeasonScore(eggs=sum(self._unclaimed_eggs.values()), sittings=len(self._unmatched_sittings))

    def add(self, match: VisitMatch) -> None:
        visit = match.recorded
        is_right = self._is_right(match)
        self._score.outcomes.append((visit.confidence, is_right))
        if visit.review:
            self._score.reviews += 1
        elif not is_right and _concerns_eggs(match):
            self._score.unmarked_errors += 1
        self._claim_eggs(match)
        self._claim_sitting(match)

    def finish(self) -> SeasonScore:
        """Returns the score, in which a laying visit that was never recorded is an unmarked error."""
        missed = [true for true in self._season.truth if true.eggs and id(true) not in self._recorded]
        self._score.unmarked_errors += len(missed)
        return self._score

    def _names_her(self, match: VisitMatch) -> bool:
        """Returns whether the record names the right bird. With no readers, that is not asked of it."""
        if match.true is None:
            return False
        return match.recorded.tag == match.true.tag or not self._season.scenario.readers

    def _eggs_to_claim(self, match: VisitMatch) -> int:
        return self._unclaimed_eggs[id(match.true)] if match.true else 0

    def _is_right(self, match: VisitMatch) -> bool:
        eggs = match.recorded.eggs or 0
        claims_nothing = not match.recorded.tag and not eggs
        return (self._names_her(match) or claims_nothing) and eggs == self._eggs_to_claim(match)

    def _claim_eggs(self, match: VisitMatch) -> None:
        eggs = match.recorded.eggs or 0
        real_eggs = min(eggs, self._eggs_to_claim(match))
        self._score.false += eggs - real_eggs
        if self._names_her(match):
            self._score.credited += real_eggs
        else:
            self._score.misnamed += real_eggs
        if match.true:
            self._unclaimed_eggs[id(match.true)] -= real_eggs
            self._recorded.add(id(match.true))

    def _claim_sitting(self, match: VisitMatch) -> None:
        visit = match.recorded
        if visit.end is None or (visit.end - visit.start).total_seconds() < SITTING_S:
            return
        self._score.sittings += 1
        agrees = self._names_her(match) and match.overlap >= _SITTING_OVERLAP
        if agrees and id(match.true) in self._unmatched_sittings:
            self._unmatched_sittings.remove(id(match.true))
            self._score.sittings_matched += 1


def _concerns_eggs(match: VisitMatch) -> bool:
    """Returns whether an egg was laid in the visit, or recorded for it."""
    was_laid = match.true is not None and match.true.eggs > 0
    return was_laid or bool(match.recorded.eggs)
