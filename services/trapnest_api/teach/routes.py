"""The routes of Teach. Workers label frames, and an admin decides on training and on the model that barns use."""

from functools import partial
from typing import Annotated

import fastapi
from fastapi import APIRouter, Response

from trapnest import topics
from trapnest.control import FrameId, FramesRequest
from trapnest.site.section import Id
from trapnest.topics import Event
from trapnest_api.accounts.access import Admin, Worker, admin
from trapnest_api.components import TrainingCoordinatorDep
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Row
from trapnest_api.pictures.responses import JPEG_ROUTE, stored_jpeg_response
from trapnest_api.refusals import Refusal
from trapnest_api.teach import frames, queries
from trapnest_api.teach.schemas import (
    FrameImport,
    FrameLabels,
    FrameRow,
    FrameState,
    ModelOrderRow,
    NewModelOrder,
    NewTraining,
    TeachOverview,
)

router = APIRouter(prefix="/teach", tags=["teach"])


def start(context: AppContext) -> None:
    context.listen(topics.FRAME_TO_LABEL, partial(frames.import_from_barn, context.database))


@router.get("", summary="Frames, trainings and the model in each barn")
def overview(context: AppContextDep, coordinator: TrainingCoordinatorDep) -> TeachOverview:
    order = queries.latest_order(context.database)
    return TeachOverview(
        frames=queries.frame_counts(context.database),
        has_trainer=coordinator.has_trainer,
        trainings=queries.trainings(context.database),
        order=ModelOrderRow(**vars(order)) if order else None,
        barns={barn.id: coordinator.reports.get(barn.id) for barn in context.site.barns},
    )


@router.post("/frames", summary="Gather frames to label; those from barns arrive shortly after", status_code=204)
def gather(frame_import: FrameImport, context: AppContextDep) -> None:
    if frame_import.source == "barns":
        request = FramesRequest(limit=frame_import.limit)
        context.publish(Event(topics.FRAMES_REQUEST, barn.id, "", request) for barn in context.site.barns)
    else:
        frames.import_from_pictures(context.database, frame_import.limit)


@router.get(
    "/frames", name="listed", summary="Frames, the latest checked or taken first", response_model=list[FrameRow]
)
def list_frames(
    context: AppContextDep, state: FrameState = "waiting", limit: Annotated[int, fastapi.Query(ge=1, le=5000)] = 100
) -> list[Row]:
    return queries.frames(context.database, state, limit)


@router.get("/frames/{frame}.jpg", summary="A frame's picture", **JPEG_ROUTE)
def jpeg(frame: FrameId, context: AppContextDep) -> Response:
    return stored_jpeg_response(queries.frame_jpeg(context.database, frame))


@router.put("/frames/{frame}", summary="Check a frame: say where its birds and eggs are", status_code=204)
def check(frame: FrameId, labels: FrameLabels, context: AppContextDep, author: Worker) -> None:
    if not queries.check_frame(context.database, frame, labels.boxes, author):
        raise _no_such_frame()


@router.delete("/frames/{frame}", summary="Skip a frame; it is neither learnt nor offered again", status_code=204)
def skip(frame: FrameId, context: AppContextDep) -> None:
    if not queries.skip_frame(context.database, frame):
        raise _no_such_frame()


@router.post("/trainings", summary="Train on the checked frames, then compare the new model", status_code=204)
def train(training: NewTraining, coordinator: TrainingCoordinatorDep, author: Admin) -> None:
    coordinator.start_training(training.minutes, author)


@router.delete("/trainings/{training}", summary="Stop a training", status_code=204, dependencies=[admin])
def stop(training: Id, coordinator: TrainingCoordinatorDep) -> None:
    coordinator.stop_training(training)


@router.post(
    "/orders", name="give", summary="Have every barn compare a model with its own, or switch to it", status_code=204
)
def send_order(order: NewModelOrder, coordinator: TrainingCoordinatorDep, author: Admin) -> None:
    coordinator.send_order(order.action, order.model, author)


def _no_such_frame() -> Refusal:
    return Refusal(404, "no_frame", "There is no such frame")
