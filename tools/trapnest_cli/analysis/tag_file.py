"""Reads a file of band reads: a table with a time, a nest and a tag, or a recording of the bus."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

from trapnest import tags, topics
from trapnest.errors import InputError
from trapnest.messages import TagRead
from trapnest.recording import Recording
from trapnest.site import Barn
from trapnest.tables import MAX_BYTES, HeadedTable, Row, find_table, read_rows
from trapnest.times import AmbiguousDate, DateOrder, date_order, parse_time
from trapnest.topics import Event

HEADINGS = {
    "time": ("time", "timestamp", "datetime", "readtime", "时间"),
    "date": ("date", "day", "日期"),
    "nest": ("nest", "nestid", "nestbox", "box", "reader", "antenna", "产蛋窝", "窝号"),
    "tag": ("tag", "tagid", "band", "legband", "rfid", "eid", "transponder", "bird", "脚环", "脚环号", "标签"),
    "barn": ("barn", "house", "舍"),
}
# An error message shows no more than these.
MAX_NESTS_SHOWN = 12
MAX_NAME_SHOWN = 64  # characters

# Nest loggers write no header. Their columns are the date, the time, IN or OUT, the tag and the nest.
_LOGGER_COLUMNS = {"date": 0, "time": 1, "tag": 3, "nest": 4}
_LOGGER_DIRECTION_COLUMN = 2
_LOGGER_COLUMN_COUNT = 5
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")


def read_tag_file(path: Path, barn: Barn, zone: tzinfo, order: DateOrder | None = None) -> list[Event]:
    """Returns the barn's band reads, oldest first."""
    if any(suffix.lower() in (".jsonl", ".ndjson") for suffix in path.suffixes):
        events = _reads_in_recording(path, barn)
    else:
        with path.open("rb") as file:
            rows = read_rows(file.read(MAX_BYTES + 1), str(path))
        events = _reads_in_table(_find_table(rows, path), path, barn, zone, order)
    return sorted(events, key=read_time_s)


def read_time_s(event: Event) -> float:
    """Returns the time of a band read."""
    assert isinstance(event.message, TagRead)
    return event.message.time.timestamp()


def _reads_in_recording(path: Path, barn: Barn) -> list[Event]:
    recording = Recording(path)
    events = [event for event in recording if event.channel is topics.TAG and event.barn == barn.id]
    if recording.rejected:
        raise InputError(f"{path} has a malformed message at {recording.first_fault}")
    return events


def _find_table(rows: Sequence[Row], path: Path) -> HeadedTable:
    if rows and _is_logger_row(rows[0]):
        return HeadedTable(_LOGGER_COLUMNS, [row for row in rows if any(row.cells[:_LOGGER_COLUMN_COUNT])])
    table = find_table(rows, HEADINGS, str(path))
    missing = _missing_columns(table)
    if table is None or missing:
        raise InputError(f"{path} has no column for the {' or '.join(missing)}. Head its columns time, nest and tag")
    return table


def _is_logger_row(row: Row) -> bool:
    has_direction = row.cell(_LOGGER_DIRECTION_COLUMN).upper() in ("IN", "OUT")
    return has_direction and bool(_TIME_OF_DAY.match(row.cell(_LOGGER_COLUMNS["time"])))


def _missing_columns(table: HeadedTable | None) -> list[str]:
    found = set(table.columns) if table else set()
    if "date" in found:  # which may hold the time of day too
        found.add("time")
    return [column for column in ("time", "nest", "tag") if column not in found]


def _reads_in_table(table: HeadedTable, path: Path, barn: Barn, zone: tzinfo, order: DateOrder | None) -> list[Event]:
    columns = table.columns
    rows = [row for row in table.rows if row.cell(columns.get("barn")).casefold() in ("", barn.id.casefold())]
    time_texts = [_time_text(row.cell(columns.get("date")), row.cell(columns.get("time"))) for row in rows]
    if order is None:
        order = date_order(time_texts)
    nest_ids = _nest_ids_by_name(barn)
    events = []
    for row, time_text in zip(rows, time_texts, strict=True):
        tag = row.cell(columns.get("tag"))
        if not tag.strip("0"):  # the reader saw no band
            continue
        where = f"{path}, line {row.line}"
        read = _parse_read(time_text, tag, zone, order, where)
        name = row.cell(columns.get("nest"))
        nest = nest_ids.get(name, nest_ids.get(name.casefold()))
        if nest is None:
            raise _unknown_nest_error(name, barn, where)
        events.append(Event(topics.TAG, barn.id, nest, read))
    return events


def _nest_ids_by_name(barn: Barn) -> dict[str, str]:
    """Maps each nest's id to itself, both as it is and case-folded. An exact match outranks a folded one."""
    folded = {nest.id.casefold(): nest.id for nest in barn.nests}
    exact = {nest.id: nest.id for nest in barn.nests}
    return folded | exact


def _parse_read(time_text: str, tag: str, zone: tzinfo, order: DateOrder | None, where: str) -> TagRead:
    try:
        return TagRead(time=parse_time(time_text, zone, order), tag=tags.normalise(tag))
    except AmbiguousDate as error:
        raise InputError(f"{where}: {error}. Add --dates dmy or --dates mdy") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None


def _unknown_nest_error(name: str, barn: Barn, where: str) -> InputError:
    known = ", ".join(nest.id for nest in barn.nests[:MAX_NESTS_SHOWN])
    return InputError(f"{where}: barn {barn.id} has no nest {name[:MAX_NAME_SHOWN]!r}. Its nests are {known}")


def _time_text(date_cell: str, time_cell: str) -> str:
    """Returns the date and the time as one text. Either cell may hold both."""
    if not time_cell:
        return date_cell
    if date_cell and _TIME_OF_DAY.match(time_cell):
        return f"{date_cell} {time_cell}"
    return time_cell
