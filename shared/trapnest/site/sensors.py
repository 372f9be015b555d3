"""The site file's sections for sensors: where each is, how its values are found, and their limits."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from trapnest.coded_text import coded
from trapnest.site.readers import RegisterTable, Uint16, UnitAddress
from trapnest.site.section import NO_CONTROL_CHARACTERS, AnyCase, Id, Section, require_unique

MAX_VALUES = 64  # of one sensor, each of which gets a chart
RESERVED_NAMES = ("time", "nest")
"""In a sensor's message these say when and where, and so name no value."""
REGISTER_FORMATS = {"uint16": "H", "int16": "h", "uint32": "I", "int32": "i", "float32": "f"}
"""The `struct` format of each type of value."""

_VALUE_NAMES = coded("site.value_names", "values' names")


def is_foreign_topic(text: str) -> bool:
    """Returns whether the text is one topic, with no wildcard, and is neither the broker's nor Trapnest's."""
    is_one_topic = re.fullmatch(r"[^$+#\x00-\x1f][^+#\x00-\x1f]{0,199}", text) is not None
    return is_one_topic and not text.startswith("trapnest/v1/")


def _check_topic(text: str) -> str:
    if not is_foreign_topic(text):
        raise ValueError(
            coded(
                "site.bad_sensor_topic",
                "give the one topic that the device publishes on, such as zigbee2mqtt/barn-climate",
            )
        )
    return text


def _check_not_reserved(name: str) -> str:
    if name in RESERVED_NAMES:
        raise ValueError(
            coded(
                "site.reserved_name", "{name!r} says when or where a value was measured. Choose another name", name=name
            )
        )
    return name


def _expand_bare_name(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


Topic = Annotated[str, AfterValidator(_check_topic)]
ValueName = Annotated[Id, AnyCase, AfterValidator(_check_not_reserved)]
Amount = Annotated[float, Field(ge=-1e15, le=1e15)]


class Limits(Section):
    """The unit of a sensor's value, and the range outside which it raises an alert."""

    unit: str = Field(
        "", max_length=20, pattern=NO_CONTROL_CHARACTERS, description="The unit that pages and charts show, such as °C"
    )
    low: Amount | None = Field(None, description="An alert is raised below this")
    high: Amount | None = Field(None, description="An alert is raised above this")

    @model_validator(mode="after")
    def _require_low_below_high(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(coded("site.limits_swapped", "the low limit is above the high one. Swap them"))
        return self


class Value(Limits):
    """One quantity that a sensor measures, and where to find it in the device's message or registers."""

    name: ValueName = Field(
        description="Any name, such as ammonia. A few count as evidence of eggs; see docs/guides/sensors.md"
    )
    scale: Amount = Field(1, description="What the device gives is multiplied by this")
    offset: Amount = Field(0, description="This is added after the scale is applied")
    invert: bool = Field(False, description="Set it for a switch that is on when nothing is there")
    topic: Topic | None = Field(None, description="The value's own topic, if it is not on the sensor's")
    field: str | None = Field(None, max_length=200, description="Its place in the JSON, such as AM2301.Temperature")
    address: Uint16 | None = Field(None, description="Its first Modbus register, counted from 0")
    table: RegisterTable = Field("holding", description="`holding` is read by Modbus function 3, and `input` by 4")
    type: Annotated[Literal["uint16", "int16", "uint32", "int32", "float32"], AnyCase] = Field(
        "int16", description="How its registers hold the number"
    )
    swap_words: bool = Field(False, description="Whether a 32-bit value has its low register first")


class Modbus(Section):
    """Where the gateway polls a sensor, and how often."""

    line: Id = Field(description="The id of the barn's line that it is on")
    unit: UnitAddress
    every_s: float = Field(60, ge=0.2, le=3600, description="The time between polls")


class Sensor(Section):
    """A device that measures something in a barn or at a nest."""

    id: Id = Field(description="Its name, which is unique within the barn")
    nest: Id | None = Field(
        None, description="Its nest. Leave it out for the barn as a whole, or where each message names its nest"
    )
    topic: Topic | None = Field(None, description="The topic of a device whose topic and payload cannot be changed")
    modbus: Modbus | None = Field(None, description="The line and unit of a device that the gateway polls")
    values: list[Annotated[Value, BeforeValidator(_expand_bare_name)]] = Field(
        [], max_length=MAX_VALUES, description="What it measures. A value that needs no settings may be a bare name"
    )

    @property
    def topics(self) -> set[str]:
        """The device's own topics that its values are taken from."""
        return {topic for value in self.values if (topic := self.topic_of(value))}

    def topic_of(self, value: Value) -> str | None:
        return value.topic or self.topic

    @model_validator(mode="after")
    def _require_a_source_for_each_value(self) -> Self:
        require_unique(_VALUE_NAMES, (value.name for value in self.values))
        if (self.topic or self.modbus) and not self.values:
            raise ValueError(
                coded(
                    "site.sensor_without_values", "list the 'values' to take from it, such as [{{name: temperature}}]"
                )
            )
        if self.modbus and self.topics:
            raise ValueError(
                coded(
                    "site.polled_and_publishing", "a sensor is either polled or publishes. Remove 'modbus' or 'topic'"
                )
            )
        for value in self.values:
            self._check_source(value)
        return self

    def _check_source(self, value: Value) -> None:
        has_address = value.address is not None
        if self.modbus and (not has_address or value.name == "tag"):
            raise ValueError(
                coded(
                    "site.value_needs_address",
                    "give {name} an 'address'. A Modbus band reader is a nest's 'reader' instead",
                    name=value.name,
                )
            )
        if has_address and not self.modbus:
            raise ValueError(
                coded(
                    "site.address_needs_modbus",
                    "{name} has an address, so add 'modbus: {{line: ..., unit: ...}}'",
                    name=value.name,
                )
            )
        if value.field and not self.topic_of(value):
            raise ValueError(
                coded(
                    "site.field_needs_topic",
                    "{name} has a field, so add the 'topic' that the device publishes on",
                    name=value.name,
                )
            )
