"""Defines `visits.csv`, which is the same from `analyze`, `replay` and the API."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime, tzinfo
from pathlib import Path

from trapnest.atomic_file import open_output
from trapnest.messages import Visit
from trapnest.topics import Event

COLUMNS = ("id", "revision", "barn", "nest", "tag", "start", "end", "eggs", "basis", "confidence", "review")


def csv_cell(value: object, zone: tzinfo) -> str:
    """Returns a value as every CSV file spells it. Unknown is empty, and text is never a spreadsheet's formula."""
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case datetime():
            return value.astimezone(zone).isoformat(timespec="milliseconds")
        case float():
            return f"{value:.3f}"
        case str() if value.startswith(("=", "+", "-", "@", "\t", "\r")):
            return f"'{value}"
        case _:
            return str(value)


class VisitTable:
    """Keeps the newest revision of each visit, as the recorder does, where there is no database."""

    def __init__(self) -> None:
        self._newest: dict[str, Visit] = {}

    def add(self, events: Iterable[Event]) -> None:
        """Keeps the visits among these events, unless a higher revision is known."""
        for event in events:
            visit = event.message
            if isinstance(visit, Visit):
                known = self._newest.get(visit.id)
                if known is None or visit.revision > known.revision:
                    self._newest[visit.id] = visit

    def visits(self) -> list[Visit]:
        """Returns the visits that were not retracted, in order of their starts."""
        standing = (visit for visit in self._newest.values() if not visit.retracted)
        return sorted(standing, key=lambda visit: (visit.start, visit.id))

    def write(self, path: Path, zone: tzinfo) -> None:
        """Writes the table as CSV, with times in the farm's zone."""
        text = io.StringIO(newline="")
        writer = csv.writer(text)
        writer.writerow(COLUMNS)
        for visit in self.visits():
            writer.writerow([csv_cell(getattr(visit, column), zone) for column in COLUMNS])
        with open_output(path) as file:
            file.write(text.getvalue().encode())
