"""Workers label frames. Training, and what the barns count with, are an admin's to decide."""

from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from fastapi import Query as Parameter
from pydantic import BaseModel, Field

from trapnest import topics
from trapnest.control import FrameId, FramesRequest, ModelName, ModelReport
from trapnest.site.section import Id
from trapnest.topics import Event
from trapnest_api.accounts.access import Admin, Worker, admin
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.pictures.routes import JPEG, stored_jpeg
from trapnest_api.refusals import Refusal
from trapnest_api.teach import frames
from trapnest_api.teach.frames import Frame, Mark, State
from trapnest_api.teach.school import MODEL_NAME, TEND_EVERY_S, Action, School

router = APIRouter(prefix="/teach", tags=["teach"])

_COUNTS = """
    SELECT count(*) FILTER (WHERE state = 'waiting') AS waiting, count(*) FILTER (WHERE state = 'checked') AS checked,
        count(*) FILTER (WHERE state = 'checked' AND held_back) AS held_back,
        count(*) FILTER (WHERE state = 'checked' AND NOT held_back AND boxes <> '[]') AS to_learn_from
    FROM frames"""


def start(office: AppContext) -> None:
    school = office.keep(School(office))
    office.every(TEND_EVERY_S, school.tend)
    office.listen(topics.STATUS, school.hear_status)
    office.listen(topics.MODEL_REPORT, school.hear_report)
    office.listen(topics.PROGRESS, school.hear_progress)
    office.listen(topics.FROM_TRAINER.chunks, school.hear_piece)
    office.listen(topics.FRAME_TO_LABEL, partial(frames.take_from_barn, office.database))
    for ferry in (topics.TO_BARN, topics.TO_TRAINER):
        office.listen(ferry.requests, partial(school.send_piece, ferry))


class Counts(BaseModel):
    waiting: int
    checked: int
    held_back: int = Field(description="Of the checked frames")
    to_learn_from: int = Field(description="Checked frames that hold a box and are not held back")


class Training(BaseModel):
    id: str
    started: datetime
    began: datetime | None = Field(description="When the trainer took it up")
    author: str
    minutes: float
    frames: int
    state: Literal["waiting", "training", "done", "failed", "stopped"]
    detail: str
    model: str | None


class Order(BaseModel):
    action: Action = Field(description="`switch` takes effect only in barns where the model does no worse")
    model: ModelName


class GivenOrder(Order):
    id: str


class Overview(BaseModel):
    frames: Counts
    has_trainer: bool
    trainings: list[Training] = Field(description="Newest first")
    order: GivenOrder | None = Field(description="The latest; each barn's `outcome` names the order that it answers")
    barns: dict[str, ModelReport | None] = Field(description="Null where a barn's detector has not reported")


class Gathering(BaseModel):
    source: Literal["barns", "pictures"] = Field(description="What detectors set aside, or the nests' latest pictures")
    limit: int = Field(20, ge=1, le=100, description="From each barn, or in all")


class Labels(BaseModel):
    boxes: list[Mark] = Field(max_length=100, description="Every bird and egg in the frame")


class NewTraining(BaseModel):
    minutes: float = Field(10, ge=0.1, le=600)


@router.get("", summary="Frames, trainings and the model in each barn")
def overview(office: AppContextDep) -> Overview:
    school, order = office.desk(School), office.desk(School).last_order()
    trainings = office.database.rows(Query(f"SELECT *, {MODEL_NAME} AS model FROM trainings ORDER BY started DESC", {}))
    return Overview(
        frames=_counts(office),
        has_trainer=school.has_trainer,
        trainings=[Training(**row) for row in trainings],
        order=GivenOrder(**vars(order)) if order else None,
        barns={barn.id: school.reports.get(barn.id) for barn in office.site.barns},
    )


@router.post("/frames", summary="Gather frames to label; those from barns arrive shortly after", status_code=204)
def gather(gathering: Gathering, office: AppContextDep) -> None:
    if gathering.source == "barns":
        wanted = FramesRequest(limit=gathering.limit)
        office.publish(Event(topics.FRAMES_REQUEST, barn.id, "", wanted) for barn in office.site.barns)
    else:
        with office.database.transaction() as connection:
            frames.take_from_pictures(connection, gathering.limit)


@router.get("/frames", summary="Frames, the latest checked or taken first", response_model=list[Frame])
def listed(
    office: AppContextDep, state: State = "waiting", limit: Annotated[int, Parameter(ge=1, le=5000)] = 100
) -> list[Row]:
    query = f"SELECT {', '.join(Frame.model_fields)} FROM frames WHERE state = %(state)s"
    order = " ORDER BY checked DESC, time DESC, id LIMIT %(limit)s"
    return office.database.rows(Query(query + order, {"state": state, "limit": limit}))


@router.get("/frames/{frame}.jpg", summary="A frame's picture", **JPEG)
def jpeg(frame: FrameId, office: AppContextDep) -> Response:
    return stored_jpeg(office.database.one(Query("SELECT jpeg FROM frames WHERE id = %(id)s", {"id": frame})))


@router.put("/frames/{frame}", summary="Check a frame: say where its birds and eggs are", status_code=204)
def check(frame: FrameId, labels: Labels, office: AppContextDep, by: Worker) -> None:
    with office.database.transaction() as connection:
        if not frames.check(connection, frame, labels.boxes, by):
            raise _no_frame()


@router.delete("/frames/{frame}", summary="Skip a frame; it is neither learnt nor offered again", status_code=204)
def skip(frame: FrameId, office: AppContextDep) -> None:
    query = "UPDATE frames SET state = 'skipped' WHERE id = %(id)s RETURNING id"
    if not office.database.one(Query(query, {"id": frame})):
        raise _no_frame()


@router.post("/trainings", summary="Train on the checked frames, then compare the new model", status_code=204)
def train(training: NewTraining, office: AppContextDep, by: Admin) -> None:
    if not office.desk(School).has_trainer:
        raise Refusal(409, "no_trainer", "No trainer is running. Install Trapnest with its `train` extra, and restart")
    if not _counts(office).to_learn_from:
        raise Refusal(409, "nothing_to_learn", "Check some frames that show birds or eggs first")
    office.desk(School).train(training.minutes, by)


@router.delete("/trainings/{training}", summary="Stop a training", status_code=204, dependencies=[admin])
def stop(training: Id, office: AppContextDep) -> None:
    office.desk(School).stop(training)


@router.post("/orders", summary="Have every barn compare a model with its own, or switch to it", status_code=204)
def give(order: Order, office: AppContextDep, by: Admin) -> None:
    office.desk(School).order(order.action, order.model, by)


def _counts(office: AppContext) -> Counts:
    return Counts(**office.database.rows(Query(_COUNTS, {}))[0])


def _no_frame() -> Refusal:
    return Refusal(404, "no_frame", "There is no such frame")
