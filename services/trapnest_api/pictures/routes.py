"""Nests' pictures."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response

from trapnest.site.section import Id
from trapnest_api.context import AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.pictures.queries import NestPicture, VisitPictures, around_visit, latest_clear
from trapnest_api.refusals import Refusal

router = APIRouter(tags=["pictures"])

JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}
"""Describes a route that gives a picture."""


@router.get("/visits/{visit}/pictures", summary="The nest before, during and after a visit")
def of_visit(visit: Id, office: AppContextDep) -> VisitPictures:
    query = Query('SELECT barn, nest, start, "end" FROM visits WHERE id = %(id)s', {"id": visit})
    if not (row := office.database.one(query)):
        raise Refusal(404, "no_visit", "There is no such visit")
    return around_visit(office.database, **row)


@router.get("/barns/{barn}/nests/{nest}/picture", summary="A nest's latest picture with no bird in it")
def of_nest(barn: Id, nest: Id, office: AppContextDep) -> NestPicture:
    if not (picture := latest_clear(office.database, barn, nest)):
        raise _no_picture()
    return picture


@router.get("/pictures/{picture}.jpg", summary="One picture", **JPEG)
def jpeg(picture: Annotated[int, Path(ge=1, lt=1 << 63)], office: AppContextDep) -> Response:
    return stored_jpeg(office.database.one(Query("SELECT jpeg FROM pictures WHERE id = %(id)s", {"id": picture})))


def stored_jpeg(row: Row | None) -> Response:
    if not row:
        raise _no_picture()
    return Response(row["jpeg"], media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def _no_picture() -> Refusal:
    return Refusal(404, "no_picture", "There is no such picture. Old ones are dropped")
