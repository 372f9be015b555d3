"""Reads what each export holds from the database."""

import io
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from zipfile import ZIP_DEFLATED, ZipFile

from trapnest.breeding.blupf90 import KEY_COLUMNS, blupf90_export
from trapnest.breeding.laying_curve import FlockDay
from trapnest.spreadsheets import TableRows, spreadsheet_csv_file
from trapnest_api.context import AppContext
from trapnest_api.database import Query
from trapnest_api.exports import queries
from trapnest_api.records import summaries
from trapnest_api.records.reports import flock_days
from trapnest_api.records.schemas import RecordScope
from trapnest_api.records.seasons import find_season

CATCH_UP_S = 600  # a file is kept and worked from, so it waits far longer for the summaries than a page does
_TABLES_FROM_SUMMARIES = ("traits", "days", "hatching")


def table_contents(context: AppContext, name: queries.TableName, scope: RecordScope) -> tuple[Sequence[str], TableRows]:
    """Returns a table's columns, and its rows, which stream from the database."""
    if name in _TABLES_FROM_SUMMARIES:
        summaries.catch_up(context, CATCH_UP_S)
    if name == "days":
        with context.database.transaction() as connection:
            days = flock_days(connection, scope, context.site)
        return list(FlockDay.model_fields), (list(vars(day).values()) for day in days)
    table = queries.TABLES[name]
    batches = context.database.batches(_scoped_query(context, table.sql, scope))
    first_batch = next(batches, [])  # read before the response begins, so that a failure is not an empty file
    rows = chain(first_batch, chain.from_iterable(batches))
    return table.columns, map(itemgetter(*table.columns), rows)


def blupf90_archive(context: AppContext, scope: RecordScope) -> bytes:
    """Returns a zip archive of the files for BLUPF90, with the key to their numbers."""
    summaries.catch_up(context, CATCH_UP_S)
    birds = context.database.rows(_scoped_query(context, queries.ALL_BIRDS_WITH_TRAITS, scope))
    export = blupf90_export(birds)
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, text in export.files.items():
            archive.writestr(name, text)
        archive.writestr("key.csv", b"".join(spreadsheet_csv_file(KEY_COLUMNS, export.key, context.site.zone)))
    return packed.getvalue()


def _scoped_query(context: AppContext, sql: str, scope: RecordScope) -> Query:
    with context.database.transaction() as connection:
        season = find_season(connection, scope.season)
    return Query(sql, queries.export_parameters(scope, season, context.site))
