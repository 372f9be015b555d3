"""The rows that the API gives. A CSV file has the same columns, without the lists."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from trapnest.messages import Basis, DeviceKind, FaultCode

Health = Literal["ok", "down", "unknown"]


class VisitRow(BaseModel):
    id: str
    revision: int
    barn: str
    nest: str
    tag: str | None
    start: datetime
    end: datetime | None
    eggs: int | None
    basis: Basis
    confidence: float
    review: bool
    reasons: list[str]
    candidates: list[str]
    model: str | None


class EggRow(BaseModel):
    visit: str
    number: int = Field(description="1, or 2 for a visit's second egg")
    barn: str
    nest: str
    tag: str | None
    start: datetime = Field(description="It was laid between start and end")
    end: datetime | None
    basis: Basis
    confidence: float
    review: bool


class BirdRow(BaseModel):
    tag: str
    visits: int
    eggs: int
    seen: int
    inferred: int
    confirmed: int
    last_visit: datetime
    last_egg: datetime | None


class NestRow(BaseModel):
    barn: str
    nest: str
    camera: str | None
    time: datetime | None = Field(description="When the state last changed")
    occupied: bool | None
    tag: str | None
    since: datetime | None
    eggs: int | None
    camera_health: Health
    reader_health: Health
    picture_fault: FaultCode | None = Field(description="Why its picture cannot be counted, while that lasts")


class GapRow(BaseModel):
    id: str
    barn: str
    kind: DeviceKind
    device: str
    start: datetime
    end: datetime | None
    reason: str
    nest: str | None = Field(description="Where the camera was blind to this nest alone")
    fault: FaultCode | None = Field(description="What was wrong with that nest's picture")
