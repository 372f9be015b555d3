"""Files for spreadsheets, and for genetic evaluation."""

import io
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import chain
from operator import itemgetter
from typing import Annotated, Any, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Response
from fastapi import Query as InQuery
from fastapi.responses import StreamingResponse

from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query
from trapnest_api.exports.blupf90 import KEY_COLUMNS, blupf90_files
from trapnest_api.exports.spreadsheets import XLSX_TYPE, Rows, spreadsheet_csv_file, xlsx_file
from trapnest_api.exports.tables import PEDIGREE, TABLES, TableName
from trapnest_api.records import forms, summaries
from trapnest_api.records.curves import FlockDay
from trapnest_api.records.queries import flock_days, season_of
from trapnest_api.records.watch import midnight

router = APIRouter(prefix="/exports", tags=["exports"])
Scope = Annotated[forms.Scope, InQuery()]
_EARLIEST, _LATEST = date(1970, 1, 1), date(2200, 1, 1)
_CATCH_UP_S = 600


def _gives(*kinds: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {kind: {"schema": {"type": "string", "format": "binary"}} for kind in kinds}}}


@router.get("/blupf90.zip", summary="Files for BLUPF90", response_class=Response, responses=_gives("application/zip"))
def export_blupf90(scope: Scope, office: AppContextDep) -> Response:
    """The pedigree, the phenotypes with the days observed, a parameter file, and the key to their numbers."""
    summaries.catch_up(office, _CATCH_UP_S)
    files, key = blupf90_files(office.database.rows(Query(PEDIGREE, _parameters(scope, office))))
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        archive.writestr("key.csv", b"".join(spreadsheet_csv_file(KEY_COLUMNS, key, office.site.zone)))
    return Response(packed.getvalue(), media_type="application/zip", headers=_saved_as("blupf90.zip"))


@router.get(
    "/{table}.{kind}",
    summary="A table for a spreadsheet",
    response_class=Response,
    responses=_gives("text/csv", XLSX_TYPE),
)
def export_table(table: TableName, kind: Literal["csv", "xlsx"], scope: Scope, office: AppContextDep) -> Response:
    """`traits`, `eggs` and the rates of `days` leave out inferred eggs unless asked. `visits` has them all."""
    columns, rows = _rows(table, scope, office)
    zone, headers = office.site.zone, _saved_as(f"{table}.{kind}")
    if kind == "csv":
        return StreamingResponse(spreadsheet_csv_file(columns, rows, zone), media_type="text/csv", headers=headers)
    return StreamingResponse(xlsx_file(table, columns, rows, zone), media_type=XLSX_TYPE, headers=headers)


def _rows(name: TableName, scope: forms.Scope, office: AppContext) -> tuple[Sequence[str], Rows]:
    if name in ("traits", "days", "hatching"):
        summaries.catch_up(office, _CATCH_UP_S)
    if name == "days":
        with office.database.transaction() as connection:
            days = flock_days(connection, scope, office.site)
        return list(FlockDay.model_fields), (list(vars(day).values()) for day in days)
    columns, sql = TABLES[name]
    batches = office.database.batches(Query(sql, _parameters(scope, office)))
    first = next(batches, [])  # now, so that a failure is an error and not an empty file
    rows: Iterator[Sequence[object]] = map(itemgetter(*columns), chain(first, chain.from_iterable(batches)))
    return columns, rows


def _parameters(scope: forms.Scope, office: AppContext) -> dict[str, object]:
    with office.database.transaction() as connection:
        season, zone = season_of(connection, scope), office.site.zone
    first, last = max(season.first_day, _EARLIEST), min(season.last_day, _LATEST)
    span = {"first_day": first, "last_day": last, "since": midnight(first, zone)}
    return {**vars(scope), **span, "until": midnight(last + timedelta(1), zone), "zone": office.site.timezone}


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="trapnest-{name}"'}
