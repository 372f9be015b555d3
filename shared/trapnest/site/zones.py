"""Zones in the site file, which are watched for wild birds, and the deterrents that scare those off."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from trapnest.messages import CONFIDENT_SCORE
from trapnest.site.readers import Unit, Word
from trapnest.site.section import AnyCase, Id, Polygon, Section
from trapnest.site.sensors import is_foreign_topic

DAY_MINUTES = 24 * 60
SLOWEST_SNAPSHOTS_S = 10  # or too few looks would fall close enough together to confirm a bird
_CLOCK = r"(\d\d?)(?:[:.：h]([0-5]\d)?(?::00)?)? ?([ap]m)?"
_SPAN = re.compile(rf"{_CLOCK} ?(?:[-–—~]|to) ?{_CLOCK}")


@lru_cache(maxsize=4096)
def _minutes(span: str) -> tuple[int, int]:
    if match := _SPAN.fullmatch(" ".join(span.lower().split())):
        start, end = (
            60 * (int(hour) % 12 + 12 * (half == "pm") if half else int(hour)) + int(minute or 0)
            for hour, minute, half in (match.groups()[:3], match.groups()[3:])
        )
        if start != end and start < DAY_MINUTES and end <= DAY_MINUTES and bool(match[3]) == bool(match[6]):
            return start, end
    raise ValueError(
        f"{span[:80]!r} is not a span of hours. Write two times of day, such as 05:30-20:00 or 21:00-06:00"
    )


def _spelt(span: str) -> str:
    return "-".join("{:02}:{:02}".format(*divmod(minutes, 60)) for minutes in _minutes(span))


def within_hours(spans: Sequence[str], local: datetime) -> bool:
    """A span holds its start and not its end. One that ends before it starts crosses midnight."""
    minute = 60 * local.hour + local.minute
    return any(
        start <= minute < end if start < end else not end <= minute < start for start, end in map(_minutes, spans)
    )


@lru_cache(maxsize=4096)
def class_key(name: str) -> str:
    """`Canada Goose` and `canada_goose` are one class. `other_bird` is neither `bird` nor `goose`."""
    return re.sub(r"[\s_-]+", " ", name.casefold()).strip()


def _listed(given: object) -> object:
    """One may be written without brackets, and several with commas."""
    return [item.strip() for item in re.split("[,，、]", given)] if isinstance(given, str) else given


def _onnx(path: str) -> str:
    if not path.lower().endswith(".onnx"):
        raise ValueError("name an .onnx file, such as the birds.onnx that `trapnest train` wrote")
    return path


def _topic(text: str) -> str:
    if not is_foreign_topic(text):
        raise ValueError("give one topic of the device's own, with no + or #, such as cmnd/horn/POWER")
    return text


Listed = BeforeValidator(_listed)
Hours = Annotated[list[Annotated[str, AfterValidator(_spelt)]], Listed, Field(max_length=24)]
ClassName = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")]
DeviceTopic = Annotated[str, AfterValidator(_topic)]
Payload = Annotated[str, Field(min_length=1, max_length=1000)]


class Zone(Section):
    id: Id = Field(description="Unique among the barn's zones and nests")
    polygon: Polygon = Field([(0, 0), (1, 0), (1, 1), (0, 1)], description="As a nest's. Left out, the whole picture")
    species: Annotated[list[ClassName], Listed] = Field(
        min_length=1, max_length=100, description="The birds to warn of, by the model's names for them"
    )
    model: Annotated[str, Field(max_length=400, pattern=r"^[^\x00-\x1f]*$"), AfterValidator(_onnx)] | None = Field(
        None, description="Its path from the site file. Left out, the model that watches the nests"
    )
    hours: Hours = Field(["00:00-24:00"], min_length=1, description="When it is watched, by the farm's clock")
    looks: int = Field(3, ge=1, le=10, description="How many must show the bird before she is believed")
    min_score: float = Field(
        CONFIDENT_SCORE, ge=0.2, le=1, description="Raise it if other things are taken for the bird"
    )
    deterrents: Annotated[list[Id], Listed] = Field([], max_length=16, description="With none, it only warns")

    def wants(self, label: str) -> bool:
        return class_key(label) in map(class_key, self.species)


class Coil(Section):
    line: Id = Field(description="One of the barn's lines")
    unit: Unit = 1
    coil: Word = Field(description="Counted from 0")
    timer: Annotated[Literal["waveshare"], AnyCase] | None = Field(
        None, description="The relay's own timed pulse, which ends even while Trapnest is dead"
    )

    @model_validator(mode="after")
    def _has_a_timer(self) -> Self:
        if self.timer and self.coil > 31:
            raise ValueError("a Waveshare relay's coils are 0 to 31")
        return self


class MqttSwitch(Section):
    topic: DeviceTopic = Field(description="Where the device listens")
    on_payload: Payload | None = Field(None, description="{seconds} and {ms} stand for the pulse. Left out, JSON")
    off_payload: Payload | None = None
    state_topic: DeviceTopic | None = Field(None, description="Where the device says whether it is on")

    @model_validator(mode="after")
    def _can_be_undone(self) -> Self:
        if bool(self.on_payload) != bool(self.off_payload) or (self.on_payload or "") == self.off_payload:
            raise ValueError("give both an on_payload and a different off_payload, such as ON and OFF, or neither")
        if self.state_topic == self.topic:
            raise ValueError(
                "the state_topic is where the device answers, such as stat/horn/POWER, not where it listens"
            )
        return self


class Deterrent(Section):
    id: Id = Field(description="Unique within the barn")
    modbus: Coil | None = None
    mqtt: MqttSwitch | None = None
    pulse_s: float = Field(3, ge=0.1, le=600, description="How long it is on")
    cooldown_s: float = Field(120, ge=1, le=86_400, description="The least time from the end of a pulse to the next")
    daily_limit: int = Field(20, ge=0, le=1000, description="Pulses in one of the farm's days")
    quiet_hours: Hours = Field([], description="When it is never on, by the farm's clock")

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if bool(self.modbus) == bool(self.mqtt):
            raise ValueError("give either 'modbus: {line: ..., coil: 0}' or 'mqtt: {topic: ...}'")
        return self
