"""The bodies that Teach's routes take and give."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from trapnest.coded_text import CodedText, coded
from trapnest.control import ModelName, ModelReport
from trapnest.geometry import Rect
from trapnest.labels import Kind
from trapnest.messages import Probability

MIN_BOX_SIDE = 0.005  # as a fraction of the frame; anything thinner encloses nothing to learn from

FrameState = Literal["waiting", "checked", "skipped"]
TrainingState = Literal["waiting", "training", "done", "failed", "stopped"]
ModelAction = Literal["compare", "switch", "force"]


def has_area(box: Rect) -> bool:
    left, top, right, bottom = box
    return min(right - left, bottom - top) >= MIN_BOX_SIDE


class FrameAnnotation(BaseModel):
    """A box around one bird or egg in a frame."""

    label: Kind
    box: tuple[Probability, Probability, Probability, Probability] = Field(
        description="Left, top, right, bottom, as fractions of the frame"
    )

    @model_validator(mode="after")
    def _require_area(self) -> Self:
        if not has_area(self.box):
            raise ValueError(coded("teach.empty_box", "a box's right and bottom must lie beyond its left and top"))
        return self


class FrameRow(BaseModel):
    """A picture of one nest, to be labelled or already checked."""

    id: str
    barn: str
    nest: str
    time: datetime
    reason: str
    state: FrameState
    boxes: list[FrameAnnotation] = Field(description="The model's suggestions, until it is checked")
    held_back: bool | None = Field(description="Kept from training, so that models can be compared fairly")
    checked_by: str | None


class FrameCounts(BaseModel):
    """How many frames there are in each state."""

    waiting: int
    checked: int
    held_back: int = Field(description="Of the checked frames")
    to_learn_from: int = Field(description="Checked frames that hold a box and are not held back")


class FrameImport(BaseModel):
    """Where to take frames to label from, and how many."""

    source: Literal["barns", "pictures"] = Field(description="What detectors set aside, or the nests' latest pictures")
    limit: int = Field(20, ge=1, le=100, description="From each barn, or in all")


class FrameLabels(BaseModel):
    """A person's labels for one frame."""

    boxes: list[FrameAnnotation] = Field(max_length=100, description="Every bird and egg in the frame")


class NewTraining(BaseModel):
    """How long to train for."""

    minutes: float = Field(10, ge=0.1, le=600)


class TrainingRow(BaseModel):
    """One run of the trainer."""

    id: str
    started: datetime
    began: datetime | None = Field(description="When the trainer took it up")
    author: str
    minutes: float
    frames: int
    state: TrainingState
    detail: str
    detail_coded: CodedText | None = Field(description="`detail` as a code with values")
    model: str | None


class NewModelOrder(BaseModel):
    """What every barn should do with a model."""

    action: ModelAction = Field(description="`switch` takes effect only in barns where the model does no worse")
    model: ModelName


class ModelOrderRow(NewModelOrder):
    """An order that was sent to the barns."""

    id: str


class TeachOverview(BaseModel):
    """The frames, the trainings, and the model in each barn."""

    frames: FrameCounts
    has_trainer: bool
    trainings: list[TrainingRow] = Field(description="Newest first")
    order: ModelOrderRow | None = Field(description="The latest; each barn's `outcome` names the order that it answers")
    barns: dict[str, ModelReport | None] = Field(description="Null where a barn's detector has not reported")
