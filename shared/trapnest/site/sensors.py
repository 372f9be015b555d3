"""Sensors in the site file: where each is, how its values are found, and their limits."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from trapnest.site.readers import Unit, Word
from trapnest.site.section import AnyCase, Id, Section, require_unique

MAX_VALUES = 64
RESERVED = ("time", "nest")
"""In a sensor's message these say when and where, and so name no value."""
REGISTER_FORMATS = {"uint16": "H", "int16": "h", "uint32": "I", "int32": "i", "float32": "f"}


def is_foreign_topic(text: str) -> bool:
    """Whether it is one topic, and not among Trapnest's."""
    return bool(re.fullmatch(r"[^$+#\x00-\x1f][^+#\x00-\x1f]{0,199}", text)) and not text.startswith("trapnest/v1/")


def _topic(text: str) -> str:
    if not is_foreign_topic(text):
        raise ValueError("give the one topic that the device publishes on, such as zigbee2mqtt/barn-climate")
    return text


def _name(text: str) -> str:
    if text in RESERVED:
        raise ValueError(f"{text!r} says when or where a value was measured. Choose another name")
    return text


Topic = Annotated[str, AfterValidator(_topic)]
ValueName = Annotated[Id, AnyCase, AfterValidator(_name)]
Amount = Annotated[float, Field(ge=-1e15, le=1e15)]


class Limits(Section):
    unit: str = Field("", max_length=20, pattern=r"^[^\x00-\x1f]*$", description="For pages and charts, such as °C")
    low: Amount | None = Field(None, description="An alert is raised below this")
    high: Amount | None = Field(None, description="An alert is raised above this")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("the low limit is above the high one. Swap them")
        return self


class Value(Limits):
    name: ValueName = Field(description="Any, such as ammonia. A few count as evidence; see docs/guides/sensors.md")
    scale: Amount = Field(1, description="What the device gives is multiplied by this")
    offset: Amount = Field(0, description="And then this is added")
    invert: bool = Field(False, description="For a switch that is on when nothing is there")
    topic: Topic | None = Field(None, description="Where this value has a topic of its own")
    field: str | None = Field(None, max_length=200, description="Its place in the JSON, such as AM2301.Temperature")
    address: Word | None = Field(None, description="Its first Modbus register, counted from 0")
    table: Annotated[Literal["holding", "input"], AnyCase] = Field("holding", description="Function 3 or 4")
    type: Annotated[Literal["uint16", "int16", "uint32", "int32", "float32"], AnyCase] = "int16"
    swap_words: bool = Field(False, description="Whether a 32-bit value has its low register first")


class Modbus(Section):
    line: Id = Field(description="One of the barn's lines")
    unit: Unit
    every_s: float = Field(60, ge=0.2, le=3600, description="Time between polls")


def _named(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


class Sensor(Section):
    id: Id = Field(description="Unique within the barn")
    nest: Id | None = Field(None, description="Left out for the barn as a whole, or where each message names its nest")
    topic: Topic | None = Field(None, description="For a device whose topic and payload cannot be changed")
    modbus: Modbus | None = Field(None, description="For a device that the gateway polls")
    values: list[Annotated[Value, BeforeValidator(_named)]] = Field([], max_length=MAX_VALUES)

    @property
    def topics(self) -> set[str]:
        return {topic for value in self.values if (topic := value.topic or self.topic)}

    @model_validator(mode="after")
    def _says_where_its_values_are(self) -> Self:
        require_unique("values' names", (value.name for value in self.values))
        if (self.topic or self.modbus) and not self.values:
            raise ValueError("list the 'values' to take from it, such as [{name: temperature}]")
        if self.modbus and self.topics:
            raise ValueError("a sensor is either polled or publishes. Remove 'modbus' or 'topic'")
        for value in self.values:
            if self.modbus and (value.address is None or value.name == "tag"):
                raise ValueError(f"give {value.name} an 'address'. A Modbus band reader is a nest's 'reader' instead")
            if value.address is not None and not self.modbus:
                raise ValueError(f"{value.name} has an address, so add 'modbus: {{line: ..., unit: ...}}'")
            if value.field and not (value.topic or self.topic):
                raise ValueError(f"{value.name} has a field, so add the 'topic' that the device publishes on")
        return self
