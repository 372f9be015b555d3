"""Defines `visits.csv`, which is the same from `analyze`, `replay` and the API."""

from collections.abc import Iterable
from datetime import datetime, tzinfo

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
