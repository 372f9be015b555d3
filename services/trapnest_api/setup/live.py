"""Watching a camera and searching for readers. A barn does either only for as long as someone keeps asking."""

import time
from datetime import datetime
from typing import cast

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from trapnest import topics
from trapnest.control import Pairing, Preview, PreviewRequest, ReadersFound
from trapnest.messages import Box, PictureRating
from trapnest.site import Barn
from trapnest.site.section import Id
from trapnest.topics import Event
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.pictures.routes import JPEG
from trapnest_api.refusals import Refusal
from trapnest_api.setup.edits import missing

router = APIRouter(prefix="/site/barns/{barn}")

FRESH_S = 15  # a watched camera repeats itself well within this


class Answers:
    """What barns have lately said. Anything older is dropped, so that it is not taken for live."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, str, str], tuple[float, object]] = {}

    def hear(self, event: Event) -> None:
        message, now_s = event.message, time.monotonic()
        place = ("line", message.line) if isinstance(message, ReadersFound) else ("camera", event.device)
        fresh = {key: said for key, said in self._latest.items() if now_s - said[0] < FRESH_S}
        self._latest = fresh | {(event.barn, *place): (now_s, message)}

    def preview(self, barn: str, camera: str) -> Preview | None:
        return cast(Preview | None, self._fresh((barn, "camera", camera)))

    def found(self, barn: str, line: str) -> ReadersFound | None:
        return cast(ReadersFound | None, self._fresh((barn, "line", line)))

    def _fresh(self, key: tuple[str, str, str]) -> object:
        heard_s, message = self._latest.get(key, (0, None))
        return message if time.monotonic() - heard_s < FRESH_S else None


class Search(Pairing):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body that is not yet built


class Sight(BaseModel):
    answered: bool = Field(description="False until the barn has answered; ask again in a second")
    time: datetime | None = Field(None, description="Of the picture at `picture.jpg`; null if there is none")
    boxes: list[Box] = []
    fault: str = ""
    ratings: dict[str, PictureRating] = Field({}, description="Of each nest's picture, unless a bird fills it")


@router.post("/cameras/{camera}/watch", summary="What a camera sees. Repeat it every second or two")
def watch(barn: Id, camera: Id, office: AppContextDep) -> Sight:
    if all(each.id != camera for each in _barn(office, barn).cameras):
        raise missing("camera", camera)
    office.publish([Event(topics.PREVIEW_REQUEST, barn, camera, PreviewRequest())])
    if preview := office.desk(Answers).preview(barn, camera):
        return Sight(
            answered=True, time=preview.time, boxes=preview.boxes, fault=preview.fault, ratings=preview.ratings
        )
    return Sight(answered=False)


@router.get("/cameras/{camera}/picture.jpg", summary="A watched camera's picture", **JPEG)
def picture(barn: Id, camera: Id, office: AppContextDep) -> Response:
    if not (preview := office.desk(Answers).preview(barn, camera)) or not preview.jpeg:
        raise Refusal(404, "no_picture", "There is no such picture. Watch the camera first")
    return Response(preview.jpeg, media_type="image/jpeg")


@router.post("/pairing", summary="Search the lines for readers, and the bands held to them. Repeat it every second")
def search(barn: Id, pairing: Search, office: AppContextDep) -> list[ReadersFound]:
    lines = _barn(office, barn).lines
    if pairing.profile not in office.site.profiles:
        raise missing("reader_profile", pairing.profile)
    office.publish([Event(topics.PAIRING, barn, "", pairing)])
    answers = (office.desk(Answers).found(barn, line.id) for line in lines)
    return [found for found in answers if found and found.pairing == pairing.id]


def _barn(office: AppContext, name: str) -> Barn:
    if all(barn.id != name for barn in office.site.barns):
        raise missing("barn", name)
    return office.site.barn(name)
