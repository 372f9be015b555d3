"""Writes the visits that `analyze` and `replay` find, and sums them up in a line."""

from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

from trapnest.messages import Visit
from trapnest.spreadsheets import csv_file
from trapnest.visit_table import COLUMNS
from trapnest_cli.output_file import open_output


def write_visits(path: Path, visits: Sequence[Visit], zone: tzinfo) -> None:
    """Writes `visits.csv`, with times in the farm's zone."""
    rows = ([getattr(visit, column) for column in COLUMNS] for visit in visits)
    with open_output(path) as file:
        file.writelines(csv_file(COLUMNS, rows, zone))


def summarise_visits(visits: Sequence[Visit]) -> str:
    eggs = sum(visit.eggs or 0 for visit in visits)
    to_review = [visit for visit in visits if visit.review]
    return f"{len(visits):,} visits, {eggs:,} eggs, {len(to_review):,} to review"
