"""Imports birds and earlier eggs. The same request gives a preview, or with `save` stores all of it or nothing."""

from collections import defaultdict
from datetime import date, tzinfo
from hashlib import sha256
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from trapnest.times import DateOrder
from trapnest_api.accounts.access import admin
from trapnest_api.context import AppContextDep
from trapnest_api.database import Connection
from trapnest_api.flock import bird_file, egg_file, register
from trapnest_api.flock.bird import Bird
from trapnest_api.flock.bird_file import BirdFile, Roll
from trapnest_api.flock.egg_file import EggFile, EggRow
from trapnest_api.flock.forms import Form
from trapnest_api.flock.remarks import Remark, remark
from trapnest_api.flock.sheet import MAX_FAULTS, Choices, Headings, Sheet
from trapnest_api.guards import UPLOAD_BODY, upload
from trapnest_api.records import summaries
from trapnest_api.records.places import FILE
from trapnest_api.refusals import Refusal

MAX_FILE_BYTES = 20 << 20
SAMPLE_ROWS = 8
WAIT_S = 3  # for the records to take it in. The rest follows in the background

router = APIRouter(prefix="/imports", dependencies=[admin])
File = Annotated[bytes, Depends(upload(MAX_FILE_BYTES))]


class Reading(Form):
    save: bool = Field(False, description="Without it, this is a preview and nothing changes")
    dates: DateOrder | None = Field(None, description="How to read 01/02/2026, where no other date shows it")
    sheet: str | None = Field(None, max_length=100, description="Without it, the sheet that fits best")
    column: list[Annotated[str, Field(max_length=200)]] = Field(
        [], max_length=20, description="FIELD=HEADING, for one that is not recognised. FIELD= ignores a column"
    )

    def choices(self, fields: Headings) -> Choices:
        return Choices.given(self.dates, self.sheet, self.column, fields)


class Preview(BaseModel):
    saved: bool
    sheet: str
    sheets: list[str]
    headings: list[str]
    columns: dict[str, str | None] = Field(description="The heading that each field is read from")
    counts: dict[str, int] = Field(description="`new`, `changed` and `unchanged` birds; or `eggs` and `layers`")
    sample: list[dict[str, str | int | date | None]] = Field(description="The first rows, as they were understood")
    faults: list[Remark] = Field(description="With any, nothing can be saved")
    warnings: list[Remark]


@router.post("/birds", summary="Preview or import a flock file: CSV or Excel", openapi_extra=UPLOAD_BODY)
def import_birds(content: File, reading: Annotated[Reading, Query()], office: AppContextDep) -> Preview:
    with register.changing(office) as connection:
        roll = register.load_roll(connection)
        before = dict(roll.birds)
        file = BirdFile(content, reading.choices(bird_file.HEADINGS), roll)
        new = sum(name not in before for name in file.lines)
        unchanged = sum(before.get(name) == roll.birds[name] for name in file.lines)
        counts = {"new": new, "changed": len(file.lines) - new - unchanged, "unchanged": unchanged}
        sample = [vars(roll.birds[name]) for name in list(file.lines)[:SAMPLE_ROWS]]
        preview = _preview(file, bird_file.HEADINGS, reading, counts, sample)
        if reading.save:
            _store_birds(connection, roll, before, register.today(office), office.site.zone)
    summaries.catch_up(office, WAIT_S * reading.save)
    return preview


@router.post("/eggs", summary="Preview or import earlier egg records: CSV or Excel", openapi_extra=UPLOAD_BODY)
def import_eggs(content: File, reading: Annotated[Reading, Query()], office: AppContextDep) -> Preview:
    """Importing a bird's day again replaces it, so no file is counted twice."""
    with register.changing(office) as connection:
        roll = register.load_roll(connection)
        before = dict(roll.birds)
        file = EggFile(content, reading.choices(egg_file.HEADINGS), roll, office.site.zone)
        rows = [] if file.faults else _not_yet_recorded(connection, file, office.site.zone)
        counts = {"eggs": sum(row.laying.eggs for row in rows), "layers": len({row.bird for row in rows})}
        sample = [
            {
                "bird": bird,
                "date": egg.day,
                "time": egg.time and f"{egg.time:%H:%M}",
                "eggs": egg.eggs,
                "nest": egg.nest,
            }
            for bird, _, egg in rows[:SAMPLE_ROWS]
        ]
        preview = _preview(file, egg_file.HEADINGS, reading, counts, sample)
        if reading.save:
            register.store_birds(connection, [bird for name, bird in roll.birds.items() if before.get(name) != bird])
            _store_eggs(connection, file, rows, f"{FILE}{sha256(content).hexdigest()[:12]}")
            summaries.mark_days(connection, {row.laying.day for row in rows}, office.site.zone)
    summaries.catch_up(office, WAIT_S * reading.save)
    return preview


def _preview(file: Sheet, fields: Headings, reading: Reading, counts: dict[str, int], sample: object) -> Preview:
    if reading.save and file.faults:
        first = file.faults[0]
        reason = f"Nothing was imported. {f'Line {first.line}: ' * bool(first.line)}{first.text}"
        raise Refusal(422, "import_refused", reason, faults=[one.model_dump() for one in file.faults[:MAX_FAULTS]])
    columns = dict.fromkeys(fields) | {field: file.headings[at] for field, at in file.table.columns.items()}
    found = {"sheet": file.name, "sheets": file.sheets, "headings": file.headings, "columns": columns}
    remarks = {"faults": file.faults[:MAX_FAULTS], "warnings": file.warnings[:MAX_FAULTS]}
    return Preview.model_validate({"saved": reading.save, "counts": counts, "sample": sample, **found, **remarks})


def _store_birds(connection: Connection, roll: Roll, before: dict[str, Bird], today: date, zone: tzinfo) -> None:
    changed = [(before.get(name, Bird("")), bird) for name, bird in roll.birds.items() if before.get(name) != bird]
    register.store_birds(connection, [bird for _, bird in changed])
    used = {row["tag"] for row in connection.execute("SELECT tag FROM bands")}
    first_bands, moves = [], defaultdict(list)
    for old, bird in changed:
        if bird.band and bird.band != old.band:
            if old.band or bird.band in used:
                register.put_band(connection, bird.id, bird.band, zone)
            else:
                first_bands.append((bird.band, bird.id))
        if bird.pen and bird.pen != old.pen:
            moves[bird.pen, today if old.pen else date.min].append(bird.id)
    connection.cursor().executemany("INSERT INTO bands (tag, bird) VALUES (%s, %s)", first_bands)
    for (pen, day), ids in moves.items():
        register.move(connection, ids, pen, day)


def _not_yet_recorded(connection: Connection, file: EggFile, zone: tzinfo) -> list[EggRow]:
    """Leaves out the eggs that the nests have counted already, and tells of those that an earlier import has."""
    days = {(row.bird, row.laying.day) for row in file.eggs}
    span = {"birds": list({bird for bird, _ in days}), "zone": str(zone)}
    span_days = {
        "first": min((day for _, day in days), default=None),
        "last": max((day for _, day in days), default=None),
    }
    known = connection.execute(
        """SELECT bird, day, eggs, true AS imported FROM earlier_eggs
        WHERE bird = ANY(%(birds)s) AND day BETWEEN %(first)s AND %(last)s
        UNION ALL SELECT bird, (start AT TIME ZONE %(zone)s)::date, eggs, false FROM bands w JOIN visits v USING (tag)
        WHERE bird = ANY(%(birds)s) AND start >= since AND start < until AND eggs > 0 AND NOT retracted
        AND start BETWEEN %(first)s::date - 1 AND %(last)s::date + 2""",
        {**span, **span_days},
    ).fetchall()
    recorded = {(row["bird"], row["day"]) for row in known if not row["imported"]}
    rows = [row for row in file.eggs if (row.bird, row.laying.day) not in recorded]
    if replaced := sum(row["eggs"] for row in known if row["imported"] and (row["bird"], row["day"]) in days):
        file.warnings.append(remark("days_replaced", count=replaced))
    if len(rows) < len(file.eggs):
        file.warnings.append(remark("days_recorded", count=len(file.eggs) - len(rows)))
    return rows


def _store_eggs(connection: Connection, file: EggFile, rows: list[EggRow], source: str) -> None:
    connection.execute(
        "DELETE FROM earlier_eggs WHERE (bird, day) IN (SELECT * FROM unnest(%s::text[], %s::date[]))",
        [[row.bird for row in rows], [row.laying.day for row in rows]],
    )
    cursor = connection.cursor()
    with cursor.copy("COPY earlier_eggs (bird, place, day, time, eggs, basis, nest, sat_s) FROM STDIN") as copy:
        for bird, batch, laying in rows:
            copy.write_row((bird, f"{source}/{batch}", *laying))
    cursor.executemany(
        "INSERT INTO watched_days VALUES (%s, %s, 1) ON CONFLICT DO NOTHING",
        [(f"{source}/{batch}", day) for batch, days in file.periods().items() for day in days],
    )
    connection.execute(
        """DELETE FROM watched_days
        WHERE starts_with(place, %s) AND place NOT IN (SELECT DISTINCT place FROM earlier_eggs)""",
        [FILE],
    )
    summaries.mark_birds(connection)
