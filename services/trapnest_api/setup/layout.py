"""The routes that change the site. Each makes a new version, which the barns take up within seconds."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from trapnest.geometry import Point
from trapnest.site import Nest, Species
from trapnest.site.readers import ModbusLine, Profile, Reader
from trapnest.site.section import Id
from trapnest_api.accounts.access import Admin
from trapnest_api.context import AppContextDep
from trapnest_api.setup import edits
from trapnest_api.setup.edits import find
from trapnest_api.setup.owner import Owner

router = APIRouter(prefix="/site")


async def _owner(office: AppContextDep) -> Owner:
    return office.desk(Owner)


TheOwner = Annotated[Owner, Depends(_owner)]


class Farm(BaseModel):
    timezone: str = Field(max_length=100)
    species: Species


class NewBarn(BaseModel):
    id: Id


class CameraSettings(BaseModel):
    source: str | None = Field(None, max_length=2000, description="As it was shown, with `***`, leaves it unchanged")
    snapshot_interval_s: float = Field(2, ge=0.2, le=3600)


class NewCamera(CameraSettings):
    id: Id


class Outline(BaseModel):
    polygon: list[Point] = Field(min_length=3, max_length=100)


@router.patch("", summary="Set the farm's time zone and species", status_code=204)
def set_farm(farm: Farm, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: site.update(farm.model_dump()))


@router.post("/barns", summary="Add a barn", status_code=204)
def add_barn(barn: NewBarn, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.add(site, "barn", barn.model_dump()))


@router.delete("/barns/{barn}", summary="Remove a barn; its records stay", status_code=204)
def remove_barn(barn: Id, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.remove_barn(site, barn))


@router.post("/barns/{barn}/cameras", summary="Add a camera", status_code=204)
def add_camera(barn: Id, camera: NewCamera, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.add(find(site, "barn", barn), "camera", camera.model_dump()))


@router.patch("/barns/{barn}/cameras/{camera}", summary="Change where a camera's pictures come from", status_code=204)
def set_camera(barn: Id, camera: Id, settings: CameraSettings, owner: TheOwner, by: Admin) -> None:
    given = settings.model_dump(exclude_unset=True)
    owner.change(by, lambda site: find(find(site, "barn", barn), "camera", camera).update(given))


@router.delete("/barns/{barn}/cameras/{camera}", summary="Remove a camera and its nests", status_code=204)
def remove_camera(barn: Id, camera: Id, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.remove(find(site, "barn", barn), "camera", camera))


@router.post("/barns/{barn}/cameras/{camera}/nests", summary="Add a nest", status_code=204)
def add_nest(barn: Id, camera: Id, nest: Nest, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.add_nest(find(site, "barn", barn), camera, nest.model_dump(exclude_none=True)))


@router.patch("/barns/{barn}/nests/{nest}", summary="Redraw a nest", status_code=204)
def redraw_nest(barn: Id, nest: Id, outline: Outline, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: find(edits.camera_over(find(site, "barn", barn), nest), "nest", nest).update(outline))


@router.delete("/barns/{barn}/nests/{nest}", summary="Remove a nest; its records stay", status_code=204)
def remove_nest(barn: Id, nest: Id, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.remove(edits.camera_over(find(site, "barn", barn), nest), "nest", nest))


@router.put("/barns/{barn}/nests/{nest}/reader", summary="Pair a reader with this nest alone", status_code=204)
def pair_reader(barn: Id, nest: Id, reader: Reader, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.pair(find(site, "barn", barn), nest, reader.model_dump()))


@router.delete("/barns/{barn}/nests/{nest}/reader", summary="Unpair a nest's reader", status_code=204)
def unpair_reader(barn: Id, nest: Id, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.pair(find(site, "barn", barn), nest, None))


@router.put("/barns/{barn}/lines", summary="Add a line of readers, or replace the one of this id", status_code=204)
def put_line(barn: Id, line: ModbusLine, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.put(find(site, "barn", barn), "line", line.model_dump()))


@router.delete("/barns/{barn}/lines/{line}", summary="Remove a line that has no readers", status_code=204)
def remove_line(barn: Id, line: Id, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.remove_line(find(site, "barn", barn), line))


@router.put("/reader-profiles", summary="Add a kind of reader, or replace the one of this id", status_code=204)
def put_profile(profile: Profile, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.put(site, "reader_profile", profile.model_dump()))


@router.delete("/reader-profiles/{profile}", summary="Remove a kind of reader that no nest has", status_code=204)
def remove_profile(profile: Id, owner: TheOwner, by: Admin) -> None:
    owner.change(by, lambda site: edits.remove(site, "reader_profile", profile))
