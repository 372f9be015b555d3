"""Compares recorded visits with what truly happened in a scripted barn, by greedy matching on overlap in time."""

import csv
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from trapnest_sim.script import ScriptedVisit


class RecordedVisit(NamedTuple):
    """A row of visits.csv. A visit that is still open has no end."""

    barn: str
    nest: str
    tag: str
    start: datetime
    end: datetime | None
    eggs: int | None


class Pair(NamedTuple):
    """A true visit and its record. Either may be lacking."""

    true: ScriptedVisit | None
    recorded: RecordedVisit | None

    @property
    def fault(self) -> str:
        """Says what is wrong with the record. It is empty when the bird and her eggs are right."""
        if self.true is None:
            return "invented"
        if self.recorded is None:
            return "missed"
        if self.recorded.end is None:
            return "never ended"
        if self.recorded.tag != self.true.tag:
            return f"credited to {self.recorded.tag or 'nobody'}"
        if self.recorded.eggs != self.true.eggs:
            return f"recorded with {self.recorded.eggs} eggs"
        return ""

    @property
    def error_s(self) -> float | None:
        """Returns the larger of the errors in the visit's start and end."""
        if self.true is None or self.recorded is None or self.recorded.end is None:
            return None
        start_error = abs(self.recorded.start - self.true.start)
        end_error = abs(self.recorded.end - self.true.end)
        return max(start_error, end_error).total_seconds()


def read_visits(visits_csv: str) -> list[RecordedVisit]:
    """Parses the text of a visits.csv."""
    return [_parse_visit(row) for row in csv.DictReader(visits_csv.splitlines())]


def pair_up(truth: Sequence[ScriptedVisit], record: Sequence[RecordedVisit]) -> list[Pair]:
    """Pairs each true visit with the recorded one that overlaps it most. Recorded visits left over come last."""
    unmatched = list(record)
    pairs = []
    for true in truth:
        overlaps = [(_overlap_s(true, recorded), index) for index, recorded in enumerate(unmatched)]
        overlap_s, best = max(overlaps, default=(0, 0))
        if overlap_s > 0:
            pairs.append(Pair(true, unmatched.pop(best)))
        else:
            pairs.append(Pair(true, None))
    return pairs + [Pair(None, recorded) for recorded in unmatched]


def _parse_visit(row: Mapping[str, str]) -> RecordedVisit:
    start = datetime.fromisoformat(row["start"])
    end = datetime.fromisoformat(row["end"]) if row["end"] else None
    eggs = int(row["eggs"]) if row["eggs"] else None
    return RecordedVisit(row["barn"], row["nest"], row["tag"], start, end, eggs)


def _overlap_s(true: ScriptedVisit, recorded: RecordedVisit) -> float:
    if (true.barn, true.nest) != (recorded.barn, recorded.nest):
        return 0
    start = max(true.start, recorded.start)
    end = min(true.end, recorded.end or true.end)
    return (end - start).total_seconds()
