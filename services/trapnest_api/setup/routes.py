"""The site as it stands, its versions and its file. All of set-up needs an admin."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, Field

from trapnest import topics
from trapnest.control import SiteInUse
from trapnest.site import Site
from trapnest.site.writing import Document, masked_document, site_text
from trapnest_api.accounts.access import Admin, admin
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.refusals import Refusal
from trapnest_api.setup import layout, live
from trapnest_api.setup.layout import TheOwner
from trapnest_api.setup.owner import MAX_VERSION, TEND_EVERY_S, FileState, Owner

router = APIRouter(tags=["setup"], dependencies=[admin])
router.include_router(layout.router)
router.include_router(live.router)


def start(office: AppContext) -> None:
    owner, answers = office.keep(Owner(office)), office.keep(live.Answers())
    office.every(TEND_EVERY_S, owner.tend)
    office.listen(topics.SITE_IN_USE, owner.hear)
    office.listen(topics.PREVIEW, answers.hear)
    office.listen(topics.READERS_FOUND, answers.hear)


class Uptake(SiteInUse):
    barn: str
    service: str


class Standing(BaseModel):
    version: int
    site: Site = Field(description="With `***` for anything that could be a password")
    profiles: list[str] = Field(description="Every kind of reader, the built-in ones included")
    file: FileState
    services: list[Uptake] = Field(description="The version that each barn's services last said they work by")


class Version(BaseModel):
    version: int
    time: datetime
    author: str | None = Field(description="Null where it came from the site file")


class Choice(BaseModel):
    keep: Literal["file", "office"]


@router.get("/site", summary="The site, and whether its file and its barns are in step")
def standing(owner: TheOwner) -> Standing:
    version, site = owner.edition
    barns = {barn.id for barn in site.barns}
    services = [
        Uptake(barn=barn, service=service, **vars(said))
        for (barn, service), said in sorted(owner.in_use.copy().items())
        if barn in barns
    ]
    shown = Site.model_validate(masked_document(site))
    return Standing(version=version, site=shown, profiles=list(site.profiles), file=owner.file, services=services)


@router.get(
    "/site.yaml",
    summary="The site as a file. Its `***` stand for the passwords that the office holds",
    response_class=Response,
    responses={200: {"content": {"application/yaml": {}}}},
)
def site_file(owner: TheOwner) -> Response:
    saved_as = {"Content-Disposition": 'attachment; filename="site.yaml"'}
    return Response(site_text(masked_document(owner.edition.site)), media_type="application/yaml", headers=saved_as)


@router.post("/site/file", summary="Say which is right, where the site file and the office differ")
def settle(choice: Choice, owner: TheOwner, by: Admin) -> FileState:
    owner.settle(by, choice.keep)
    return owner.file


@router.get("/site/versions", summary="The latest 100 versions of the site", response_model=list[Version])
def versions(office: AppContextDep) -> list[Row]:
    return office.database.rows(Query("SELECT version, time, author FROM site_versions ORDER BY 1 DESC LIMIT 100", {}))


@router.post("/site/versions/{version}/restore", summary="Make an earlier version the newest", status_code=204)
def restore(
    version: Annotated[int, Path(ge=1, le=MAX_VERSION)], office: AppContextDep, owner: TheOwner, by: Admin
) -> None:
    if not (row := office.database.one(Query("SELECT site FROM site_versions WHERE version = %(v)s", {"v": version}))):
        raise Refusal(404, "no_version", f"The site has had no version {version}")

    def replace(site: Document) -> None:
        site.clear()
        site.update(row["site"])

    owner.change(by, replace)
