"""Serves one query as pages of JSON and as a whole CSV file."""

import csv
import io
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import chain
from typing import Annotated, Any, Generic, TypeVar

import fastapi
import orjson
import psycopg
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, TypeAdapter, create_model

from trapnest.site import Site
from trapnest.visit_table import cell
from trapnest_api.context import AppContextDep
from trapnest_api.database import Database, Query, Row
from trapnest_api.filters import Paging
from trapnest_api.refusals import Refusal

R = TypeVar("R", bound=BaseModel)
_CURSOR = TypeAdapter(list[str])


class Page(BaseModel, Generic[R]):
    items: list[R]
    next: str | None = Field(description="Pass it as `cursor` for the next page; null on the last")


@dataclass(frozen=True)
class Listing:
    name: str
    summary: str
    row: type[BaseModel]
    filter: type[BaseModel]
    query: Callable[[Any, Site], Query]
    key: Sequence[str]
    """Orders the rows, and is unique, so that paging skips none and repeats none while rows are added."""
    newest_first: bool = False
    """For pages. A file is always oldest first."""
    columns: Sequence[str] = ()
    """The file's, where they are not all of the row's."""

    def add_to(self, router: fastapi.APIRouter) -> None:
        paged = create_model(f"{self.name.title()}Page", __base__=(self.filter, Paging))

        def page(wanted: Any, office: AppContextDep) -> dict[str, object]:
            zone = office.site.zone
            rows = self._page(office.database, self.query(wanted, office.site), wanted)
            following = _cursor(rows[wanted.limit - 1], self.key) if len(rows) > wanted.limit else None
            return {"items": [local(row, zone) for row in rows[: wanted.limit]], "next": following}

        def file(wanted: Any, office: AppContextDep) -> StreamingResponse:
            sql, parameters = self.query(wanted, office.site)
            batches = office.database.batches(
                Query(f"SELECT * FROM ({sql}) listed ORDER BY {', '.join(self.key)}", parameters)
            )
            first = next(batches, [])  # now, so that a failure is an error and not an empty file
            text = _csv(self.columns or list(self.row.model_fields), chain([first], batches), office.site.zone)
            headers = {"Content-Disposition": f'attachment; filename="{self.name}.csv"'}
            return StreamingResponse(text, media_type="text/csv", headers=headers)

        page.__annotations__["wanted"] = Annotated[paged, fastapi.Query()]
        file.__annotations__["wanted"] = Annotated[self.filter, fastapi.Query()]
        model = Page.__class_getitem__(self.row)
        router.get(f"/{self.name}", name=self.name, summary=self.summary, response_model=model)(page)
        router.get(f"/{self.name}.csv", name=f"{self.name}_csv", summary=f"{self.summary}, all as CSV")(file)

    def _page(self, database: Database, query: Query, paging: Paging) -> list[Row]:
        """One row more than a page, which shows whether another page follows."""
        order = ", ".join(f"{column} DESC" if self.newest_first else column for column in self.key)
        try:
            after = dict(zip(self.key, _place(paging.cursor), strict=True)) if paging.cursor else {}
            marks = ", ".join(f"%(after_{column})s" for column in after)
            beyond = f"WHERE ({', '.join(after)}) {'<' if self.newest_first else '>'} ({marks})" if after else ""
            parameters = {**query.parameters, **{f"after_{column}": value for column, value in after.items()}}
            sql = f"SELECT * FROM ({query.sql}) listed {beyond} ORDER BY {order} LIMIT {paging.limit + 1}"
            return database.rows(Query(sql, parameters))
        except (ValueError, psycopg.DataError):
            raise Refusal(422, "bad_cursor", "That cursor is not from this list. Use the `next` of a page") from None


def local(row: Row, zone: tzinfo) -> Row:
    return {name: value.astimezone(zone) if isinstance(value, datetime) else value for name, value in row.items()}


def _cursor(row: Row, key: Sequence[str]) -> str:
    return urlsafe_b64encode(orjson.dumps([str(row[column]) for column in key])).decode()


def _place(cursor: str) -> list[str]:
    return _CURSOR.validate_json(urlsafe_b64decode(cursor))


def _csv(columns: Sequence[str], batches: Iterable[list[Row]], zone: tzinfo) -> Iterator[str]:
    yield ",".join(columns) + "\r\n"
    for batch in batches:
        text = io.StringIO()
        csv.writer(text).writerows([cell(row[column], zone) for column in columns] for row in batch)
        yield text.getvalue()
