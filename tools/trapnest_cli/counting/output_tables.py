"""Writes a count as CSV files: by photo, by tree, by row, and the yield."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC
from pathlib import Path

from trapnest.errors import InputError
from trapnest.spreadsheets import spreadsheet_csv_file
from trapnest_cli.counting.orchard_count import OrchardCount
from trapnest_cli.counting.tile_size import WHOLE_PHOTO_PX
from trapnest_cli.counting.totals import FruitTotal, total_of
from trapnest_cli.output_file import open_output

# Each table's first columns, which are the same for any model. They tell a table of ours from one of the user's.
_LEADING_COLUMNS = {
    "by-photo.csv": ("photo", "row", "tree", "seen"),
    "by-tree.csv": ("row", "tree", "photos", "unknown_photos", "seen"),
    "by-row.csv": ("row", "trees", "photos", "unknown_photos", "seen"),
    "yield.csv": ("trees", "photographed", "hand_counted", "ratio"),
}

Cells = list[object]


def check_table_paths(out: Path, input_tables: Sequence[Path]) -> None:
    """Raises an error if a table would overwrite a file of the user's."""
    if out.is_file():
        raise InputError(f"--out {out} is a file. Name a folder for the tables and pictures")
    for name, columns in _LEADING_COLUMNS.items():
        file = out / name
        if not file.exists():
            continue
        has_our_header = file.read_bytes().startswith(",".join(columns).encode("utf-8-sig"))
        if not has_our_header or any(map(file.samefile, input_tables)):
            raise InputError(f"{file} is a table of yours, and would be overwritten. Move it, or name another --out")


def write_tables(count: OrchardCount, out: Path) -> list[str]:
    """Writes the tables that have anything in them, and returns their names."""
    class_columns = [f"seen_{label}" for label in count.classes]
    tables = {
        "by-photo.csv": ([*class_columns, "tile_px", "note"], list(_photo_lines(count))),
        "by-tree.csv": ([*class_columns, "hand_count", "estimate", "estimate_kg"], list(_tree_lines(count))),
        "by-row.csv": ([*class_columns, "estimate", "estimate_kg"], list(_row_lines(count))),
        "yield.csv": (["fruit", "fruit_low", "fruit_high", "kg", "kg_low", "kg_high"], list(_yield_lines(count))),
    }
    written = []
    for name, (further_columns, lines) in tables.items():
        if lines:
            columns = [*_LEADING_COLUMNS[name], *further_columns]
            with open_output(out / name) as file:
                file.writelines(spreadsheet_csv_file(columns, map(_printable_cells, lines), UTC))
            written.append(name)
        else:
            (out / name).unlink(missing_ok=True)  # an earlier run's would pass for this one's
    return written


def printable(text: str) -> str:
    """Replaces what cannot be written as UTF-8, which a file's name may hold."""
    return text.encode(errors="replace").decode()


def _printable_cells(cells: Cells) -> Cells:
    return [printable(cell) if isinstance(cell, str) else cell for cell in cells]


def _photo_lines(count: OrchardCount) -> Iterator[Cells]:
    for photo in count.photos:
        tile_px = None
        if photo.fruit and photo.fruit.tile_px < WHOLE_PHOTO_PX:
            tile_px = photo.fruit.tile_px
        note = photo.error
        if photo.copy_of:
            note = f"Not counted again: a copy of {photo.copy_of}"
        yield [photo.name, *photo.location, *_seen_cells(total_of([photo]), count.classes), tile_px, note]


def _tree_lines(count: OrchardCount) -> Iterator[Cells]:
    for tree, total in count.by_tree.items():
        seen = _seen_cells(total, count.classes)
        hand_count = _rounded(count.hand_counts.get(tree))
        fruit = count.fruit_on(tree)
        yield [*tree, total.photos, total.unknown_photos, *seen, hand_count, _rounded(fruit), count.kilograms(fruit)]


def _row_lines(count: OrchardCount) -> Iterator[Cells]:
    fruit_by_row = defaultdict(list)
    for tree in count.distinct_trees:
        fruit_by_row[tree.row].append(count.fruit_on(tree))
    for (row, _), total in count.by_row.items():
        trees = len(fruit_by_row[row])
        seen = _seen_cells(total, count.classes)
        fruit = _sum_if_all_known(fruit_by_row[row])
        yield [row, trees, total.photos, total.unknown_photos, *seen, _rounded(fruit), count.kilograms(fruit)]


def _yield_lines(count: OrchardCount) -> Iterator[Cells]:
    if not count.estimate:
        return
    low, high = count.estimate.interval or (None, None)
    fruit = [count.estimate.fruit, low, high]
    basis = [count.orchard_trees, len(count.seen_by_tree), len(count.pairs), count.estimate.ratio]
    yield [*basis, *map(_rounded, fruit), *map(count.kilograms, fruit)]


def _seen_cells(total: FruitTotal, classes: Sequence[str]) -> Cells:
    """Returns the fruit of all classes, and then of each. They are empty where the total is unknown."""
    if total.seen is None:
        return [None] * (1 + len(classes))
    return [total.seen, *(total.counts[label] for label in classes)]


def _sum_if_all_known(amounts: Sequence[float | None]) -> float | None:
    if not amounts or None in amounts:
        return None
    return sum(amount for amount in amounts if amount)


def _rounded(fruit: float | None) -> int | None:
    return None if fruit is None else round(fruit)
