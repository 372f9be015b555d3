"""What a site file may say. Each field is described where it is defined."""

import re
from functools import cached_property
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from trapnest.errors import InputError
from trapnest.geometry import NestMap
from trapnest.site.destinations import FarmOS, HomeAssistant, Webhook
from trapnest.site.readers import BUILT_IN_PROFILES, ModbusLine, Profile, Reader
from trapnest.site.section import VEIL, Id, Polygon, Section, require_unique
from trapnest.site.sensors import Sensor
from trapnest.site.zones import SLOWEST_SNAPSHOTS_S, Deterrent, Zone

Species = Literal["goose", "duck", "chicken", "turkey", "quail"]

MAX_ZONES = 1000  # in a barn
_SPECIES_SPELLINGS = {"geese": "goose", "hen": "chicken"}


def _species(text: object) -> object:
    word = str(text).strip().lower().removesuffix("s")
    return _SPECIES_SPELLINGS.get(word, word)


def _timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower().replace(" ", "_"):
                return known
    raise ValueError(f"{name[:80]!r} is not a time zone. Use a name such as Asia/Shanghai or Europe/Paris")


def _source(text: str) -> str:
    if "://" not in text and re.match(r"\w+:.*@", text):  # as a file's name, it would be shown with its password
        raise ValueError("an address begins with rtsp:// or http://, such as rtsp://user:password@192.168.1.64/main")
    return text


class Nest(Section):
    id: Id = Field(description="Unique within the barn")
    polygon: Polygon = Field(description="Its corners in order, as [x, y] fractions of the picture from the top left")
    reader: Reader | None = Field(None, description="Left out where it has none, or another device publishes its tags")


class NestWithoutCamera(Section):
    """Its visits and eggs come from its reader and its sensors alone."""

    id: Id = Field(description="Unique within the barn")
    reader: Reader | None = Field(None, description="Left out where another device publishes its tags")


class Camera(Section):
    id: Id = Field(description="Unique within the barn")
    source: Annotated[str, AfterValidator(_source)] | None = Field(
        None,
        repr=False,
        max_length=2000,
        description="An rtsp:// stream, an http:// snapshot, a video file or a folder of timed pictures. "
        "Left out where another device publishes this camera's detections",
    )
    snapshot_interval_s: float = Field(2, ge=0.2, le=3600, description="Time between HTTP snapshots")
    nests: list[Nest] = Field([], max_length=256, description="None until they have been drawn")
    zones: list[Zone] = Field([], max_length=16, description="Where it watches for wild birds")

    @model_validator(mode="after")
    def _looks_often_enough(self) -> Self:
        if self.zones and self.snapshot_interval_s > SLOWEST_SNAPSHOTS_S:
            raise ValueError(f"a camera with zones needs a snapshot_interval_s of {SLOWEST_SNAPSHOTS_S} or less")
        return self

    @cached_property
    def nest_map(self) -> NestMap:
        return NestMap({nest.id: nest.polygon for nest in self.nests})


class Barn(Section):
    id: Id = Field(description="Unique within the site")
    cameras: list[Camera] = Field([], description="None until they have been added")
    lines: list[ModbusLine] = Field(
        [], max_length=500, description="The Modbus lines that its readers and relays hang on"
    )
    nests_without_camera: list[NestWithoutCamera] = Field([], max_length=10_000)
    sensors: list[Sensor] = Field([], max_length=10_000)
    deterrents: list[Deterrent] = Field([], max_length=200)

    @property
    def nests(self) -> list[Nest | NestWithoutCamera]:
        return [*(nest for camera in self.cameras for nest in camera.nests), *self.nests_without_camera]

    @property
    def camera_of(self) -> dict[str, str | None]:
        """By nest, for every nest."""
        watched = {nest.id: camera.id for camera in self.cameras for nest in camera.nests}
        return watched | dict.fromkeys(nest.id for nest in self.nests_without_camera)

    @model_validator(mode="after")
    def _unique_ids(self) -> Self:
        require_unique("cameras' ids", (camera.id for camera in self.cameras))
        require_unique("nests' ids", (nest.id for nest in self.nests))
        require_unique("lines' ids", (line.id for line in self.lines))
        require_unique("lines' ports", (line.port for line in self.lines))
        return self

    @property
    def readers(self) -> dict[str, Reader]:
        """By nest."""
        return {nest.id: nest.reader for nest in self.nests if nest.reader}

    @model_validator(mode="after")
    def _readers_are_wired(self) -> Self:
        lines = {line.id for line in self.lines}
        for nest, reader in self.readers.items():
            if reader.line not in lines:
                raise ValueError(
                    f"the reader of nest {nest} is on line {reader.line!r}. Add that to the barn's 'lines'"
                )
        require_unique("readers", (f"unit {reader.unit} on {reader.line}" for reader in self.readers.values()))
        return self

    @model_validator(mode="after")
    def _sensors_are_placed(self) -> Self:
        require_unique("sensors' ids", (sensor.id for sensor in self.sensors))
        nests, lines = {None, *self.camera_of}, {line.id for line in self.lines}
        for sensor in self.sensors:
            if sensor.nest not in nests:
                raise ValueError(f"sensor {sensor.id} is at nest {sensor.nest!r}. Add that nest, or remove the sensor")
            if sensor.modbus and sensor.modbus.line not in lines:
                raise ValueError(
                    f"sensor {sensor.id} is on line {sensor.modbus.line!r}. Add that to the barn's 'lines'"
                )
        return self

    @property
    def zones(self) -> list[Zone]:
        return [zone for camera in self.cameras for zone in camera.zones]

    def line_of(self, deterrent: Deterrent) -> ModbusLine | None:
        return next((line for line in self.lines if deterrent.modbus and line.id == deterrent.modbus.line), None)

    def outlet_of(self, deterrent: Deterrent) -> str:
        """What it switches, in words that stay the same when it is renamed."""
        if (coil := deterrent.modbus) and (line := self.line_of(deterrent)):
            box = f" in barn {self.id}" if line.address.kind == "serial" else ""
            return f"coil {coil.coil} of unit {coil.unit} on {line.port}{box}"
        return f"topic {deterrent.mqtt and deterrent.mqtt.topic}"

    @property
    def polled_lines(self) -> list[ModbusLine]:
        """The gateway's. One that carries only relays is the guard's alone."""
        relays = {each.modbus.line for each in self.deterrents if each.modbus}
        return [line for line in self.lines if line.id not in relays - self._lines_with_inputs]

    @property
    def _lines_with_inputs(self) -> set[str]:
        gauges = (sensor.modbus.line for sensor in self.sensors if sensor.modbus)
        return {*gauges, *(reader.line for reader in self.readers.values())}

    @model_validator(mode="after")
    def _zones_have_their_deterrents(self) -> Self:
        if len(self.zones) > MAX_ZONES:
            raise ValueError(f"it has more than {MAX_ZONES} zones. Make two barns of it")
        require_unique("zones' or nests' ids", [*(zone.id for zone in self.zones), *self.camera_of])
        require_unique("deterrents' ids", known := [each.id for each in self.deterrents])
        for zone in self.zones:
            if strange := [name for name in zone.deterrents if name not in known]:
                raise ValueError(f"zone {zone.id} fires {strange[0]!r}. Add that to the barn's 'deterrents'")
        return self

    @model_validator(mode="after")
    def _relays_are_wired(self) -> Self:
        lines, coils = {line.id: line for line in self.lines}, {d.id: d.modbus for d in self.deterrents if d.modbus}
        for name, coil in coils.items():
            if coil.line not in lines:
                raise ValueError(f"deterrent {name} is on line {coil.line!r}. Add that to the barn's 'lines'")
            if lines[coil.line].address.kind != "tcp" and coil.line in self._lines_with_inputs:
                raise ValueError(
                    f"deterrent {name} shares line {coil.line} with readers or sensors, and RS-485 has one master. "
                    "Give the relays an adapter of their own, or use a Modbus TCP gateway"
                )
        return self


class Site(Section):
    timezone: Annotated[str, AfterValidator(_timezone)] = Field(description="The farm's, such as Asia/Shanghai")
    species: Annotated[Species, BeforeValidator(_species)] = Field("goose", description="Sets the habits expected")
    barns: list[Barn] = Field(min_length=1)
    reader_profiles: list[Profile] = Field([], description="The kinds of band reader, besides the built-in ones")
    webhooks: list[Webhook] = Field([], max_length=20, description="Each gets every change in the record")
    farmos: FarmOS | None = None
    home_assistant: HomeAssistant | None = None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """Every kind of reader, by id. The site's own replace built-in ones of the same id."""
        return {profile.id: profile for profile in (*BUILT_IN_PROFILES, *self.reader_profiles)}

    def barn(self, name: str) -> Barn:
        for barn in self.barns:
            if barn.id == name:
                return barn
        raise InputError(f"The site has no barn {name!r}. Its barns are: {', '.join(b.id for b in self.barns)}")

    @model_validator(mode="after")
    def _unique_ids(self) -> Self:
        require_unique("barns' ids", (barn.id for barn in self.barns))
        require_unique("reader profiles' ids", (profile.id for profile in self.reader_profiles))
        urls = [hook.url for hook in self.webhooks if VEIL not in hook.url]
        if len(set(urls)) < len(urls):
            raise ValueError("two webhooks have the same url. Remove one")
        return self

    @model_validator(mode="after")
    def _each_deterrent_has_its_own_switch(self) -> Self:
        require_unique("deterrents", (barn.outlet_of(each) for barn in self.barns for each in barn.deterrents))
        return self

    @model_validator(mode="after")
    def _profiles_exist(self) -> Self:
        for barn in self.barns:
            for nest, reader in barn.readers.items():
                if reader.profile not in self.profiles:
                    raise ValueError(
                        f"the reader of nest {nest} in barn {barn.id} has the profile {reader.profile!r}. "
                        f"Add that to 'reader_profiles', or use one of: {', '.join(self.profiles)}"
                    )
        return self
