"""Holds a record against what truly happened in a simulated barn."""

import csv
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from trapnest_sim.script import ScriptedVisit


class Recorded(NamedTuple):
    barn: str
    nest: str
    tag: str
    start: datetime
    end: datetime | None
    eggs: int | None


class Pair(NamedTuple):
    """A true visit and its record. Either may be lacking."""

    true: ScriptedVisit | None
    recorded: Recorded | None

    @property
    def fault(self) -> str:
        """Empty when the bird and her eggs are right."""
        if self.true is None:
            return "invented"
        if self.recorded is None:
            return "missed"
        if self.recorded.end is None:
            return "never ended"
        if self.recorded.tag != self.true.tag:
            return f"credited to {self.recorded.tag or 'nobody'}"
        return "" if self.recorded.eggs == self.true.eggs else f"recorded with {self.recorded.eggs} eggs"

    @property
    def error_s(self) -> float | None:
        """How far off the worse of its two ends is."""
        if self.true is None or self.recorded is None or self.recorded.end is None:
            return None
        return max(abs(self.recorded.start - self.true.start), abs(self.recorded.end - self.true.end)).total_seconds()


def read_visits(visits_csv: str) -> list[Recorded]:
    return [
        Recorded(
            row["barn"],
            row["nest"],
            row["tag"],
            datetime.fromisoformat(row["start"]),
            datetime.fromisoformat(row["end"]) if row["end"] else None,
            int(row["eggs"]) if row["eggs"] else None,
        )
        for row in csv.DictReader(visits_csv.splitlines())
    ]


def pair_up(truth: Sequence[ScriptedVisit], record: Sequence[Recorded]) -> list[Pair]:
    """Each true visit takes the recorded one that overlaps it most."""
    unclaimed, pairs = list(record), []
    for true in truth:
        overlap_s, best = max(((_overlap_s(true, found), at) for at, found in enumerate(unclaimed)), default=(0, 0))
        pairs.append(Pair(true, unclaimed.pop(best) if overlap_s > 0 else None))
    return pairs + [Pair(None, found) for found in unclaimed]


def _overlap_s(true: ScriptedVisit, found: Recorded) -> float:
    if (true.barn, true.nest) != (found.barn, found.nest):
        return 0
    return (min(true.end, found.end or true.end) - max(true.start, found.start)).total_seconds()
