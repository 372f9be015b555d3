"""What sensors say, as checked readings and band reads. No I/O and no clock."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import orjson
from pydantic import TypeAdapter, ValidationError

from trapnest import topics
from trapnest.errors import first_fault
from trapnest.messages import MAX_READINGS, Reading, Readings, TagRead, Time
from trapnest.site import Barn
from trapnest.site.sensors import MAX_VALUES, Sensor, Value
from trapnest.topics import Event, MalformedMessage

MAX_BYTES = 64 << 10
MAX_SENSORS = 20_000
CLOCK_UNSET = datetime(2020, 1, 1, tzinfo=UTC)  # a board with no battery wakes in 1970, 2000 or 2016
CLOCK_AHEAD = timedelta(minutes=10)
_WORDS = {"on": 1.0, "true": 1.0, "yes": 1.0, "off": 0.0, "false": 0.0, "no": 0.0}
_UNKNOWN = {"", "nan", "null", "none", "unknown", "unavailable"}
_ABSENT = object()
_TIME: TypeAdapter[datetime] = TypeAdapter(Time)


class Said(NamedTuple):
    """The values in one message, or one poll, before they are checked."""

    barn: str
    nest: str | None
    sensor: str
    time: datetime
    values: Mapping[str, object]
    settings: Mapping[str, Value]


class Batch:
    """Gathers readings, so that many from one place travel as one message."""

    def __init__(self) -> None:
        self._reads: list[Event] = []
        self._readings: dict[tuple[str, str | None], list[Reading]] = defaultdict(list)

    def add(self, said: Said) -> None:
        """Keeps every value that is good, and then raises for the first that is not."""
        faults = []
        for name, given in said.values.items():
            try:
                self._add(said, name, given)
            except ValidationError as error:
                faults.append(f"{name[:64]}: {_explained(error)}")
            except ValueError as error:
                faults.append(f"{name[:64]}: {error}")
        if faults:
            raise MalformedMessage(faults[0])

    def events(self) -> list[Event]:
        return self._reads + [
            Event(topics.NEST_READINGS if nest else topics.READINGS, barn, nest or "", Readings(readings=part))
            for (barn, nest), readings in self._readings.items()
            for part in (readings[first : first + MAX_READINGS] for first in range(0, len(readings), MAX_READINGS))
        ]

    def _add(self, said: Said, name: str, given: object) -> None:
        if given is None or (isinstance(given, str) and given.strip().lower() in _UNKNOWN):
            return
        if name != "tag":
            value, unit = round(_number(given), 12), ""
            if setting := said.settings.get(name):
                value = float(not value) if setting.invert else round(value * setting.scale + setting.offset, 9)
                unit = setting.unit
            reading = Reading(time=said.time, sensor=said.sensor, name=name, value=value, unit=unit)
            self._readings[said.barn, said.nest].append(reading)
        elif not said.nest:
            raise ValueError('a band is read at a nest. Give the sensor a nest, or add "nest" to the message')
        elif type(given) not in (str, int):
            raise ValueError('send a band as text, such as "156000012345678"')
        elif str(given).strip("0 "):
            self._reads.append(Event(topics.TAG, said.barn, said.nest, TagRead(time=said.time, tag=str(given))))


class Interpreter:
    """Knows the sensors of some barns, and which of them each topic belongs to."""

    def __init__(self, barns: Iterable[Barn]) -> None:
        self._nests = {barn.id: barn.camera_of for barn in barns}
        self._sensors = {(barn.id, sensor.id): sensor for barn in barns for sensor in barn.sensors}
        self._settings = {key: {value.name: value for value in each.values} for key, each in self._sensors.items()}
        self._names: dict[tuple[str, str], set[str]] = {}
        self.mapped: dict[str, list[tuple[str, Sensor]]] = defaultdict(list)
        for (barn, _), sensor in self._sensors.items():
            for topic in sensor.topics:
                self.mapped[topic].append((barn, sensor))

    def read(self, topic: str, payload: bytes, arrived: datetime) -> list[Said]:
        if len(payload) > MAX_BYTES:
            raise MalformedMessage(f"larger than {MAX_BYTES >> 10} kB")
        if topic in self.mapped:
            return self._read_mapped(topic, payload, arrived)
        if not topic.startswith(f"{topics.ROOT}/"):
            return []  # the broker still has our subscription for a sensor that was removed
        try:
            _, barn, sensor = topics.route(topic)
        except MalformedMessage:
            raise MalformedMessage("publish on trapnest/v1/BARN/sensor/NAME, with nothing after the name") from None
        if barn not in self._nests:
            raise MalformedMessage(f"there is no barn {barn}. The barns here are: {', '.join(self._nests)}")
        values = _fields(payload)
        time, nest = values.pop("time", None), self._nest(barn, sensor, values.pop("nest", None))
        self._count_names(barn, sensor, values)
        settings = self._settings.get((barn, sensor), {})
        return [Said(barn, nest, sensor, arrived if time is None else _time(time, arrived), values, settings)]

    def _nest(self, barn: str, sensor: str, named: object) -> str | None:
        own = known.nest if (known := self._sensors.get((barn, sensor))) else None
        if named is None or str(named) == own:
            return own
        if own:
            raise MalformedMessage(f"nest: this sensor is at nest {own}. Leave it out, or move the sensor")
        if str(named) not in self._nests[barn]:
            raise MalformedMessage(f"nest: barn {barn} has no nest {str(named)[:64]}")
        return str(named)

    def _count_names(self, barn: str, sensor: str, values: Mapping[str, object]) -> None:
        """A sensor that puts a time or a count in its names would otherwise make a new chart with each message."""
        if not values:
            raise MalformedMessage('it holds no value. Send one such as {"temperature": 18.5}')
        known = self._names.get((barn, sensor), set())
        if not known.issuperset(values):
            if len(names := known.union(values)) > MAX_VALUES or len(self._names) > MAX_SENSORS:
                raise MalformedMessage(
                    f"a sensor may have {MAX_VALUES} names for values, and a barn {MAX_SENSORS} sensors"
                )
            self._names[barn, sensor] = names

    def _read_mapped(self, topic: str, payload: bytes, arrived: datetime) -> list[Said]:
        """Such a device's own time is not used: Tasmota's has no offset, and Zigbee2MQTT's may be long past."""
        try:
            document = orjson.loads(payload)
        except ValueError:
            document = payload.decode(errors="replace")
        said, wanted = list[Said](), list[str]()
        for barn, sensor in self.mapped[topic]:
            paths = {v.name: v.field or v.name for v in sensor.values if (v.topic or sensor.topic) == topic}
            bare = not isinstance(document, dict | list) and len(paths) == 1
            found = {name: document if bare else _look_up(document, path.lower()) for name, path in paths.items()}
            wanted += paths.values()
            if values := {name: value for name, value in found.items() if value is not _ABSENT}:
                said.append(Said(barn, sensor.nest, sensor.id, arrived, values, self._settings[barn, sensor.id]))
        if not said:
            raise MalformedMessage(f"it has none of the fields in the site file: {', '.join(wanted)}")
        return said


def _fields(payload: bytes) -> dict[str, object]:
    try:
        document = orjson.loads(payload)
    except orjson.JSONDecodeError as error:
        cure = 'Put double quotes around each name and a point in each number, as in {"temperature": 18.5}'
        raise MalformedMessage(f"not JSON, from character {error.pos + 1}. {cure}") from None
    if not isinstance(document, dict):
        raise MalformedMessage('each value needs a name, as in {"temperature": 18.5}')
    return {name.strip().lower().replace(" ", "_"): value for name, value in document.items()}


def _look_up(document: object, path: str) -> object:
    """Dots lead inward, unless they are part of a name, as in PMS5003.PM2.5."""
    for key, inner in _members(document):
        if key == path:
            return inner
        if path.startswith(f"{key}.") and (found := _look_up(inner, path[len(key) + 1 :])) is not _ABSENT:
            return found
    return _ABSENT


def _members(document: object) -> Iterator[tuple[str, object]]:
    pairs = (
        document.items() if isinstance(document, dict) else enumerate(document) if isinstance(document, list) else ()
    )
    return ((str(key).lower(), inner) for key, inner in pairs)


def _number(given: object) -> float:
    if isinstance(given, str):
        word = given.strip().lower()
        try:
            given = _WORDS[word] if word in _WORDS else float(word)
        except ValueError:
            raise ValueError(f"{word[:40]!r} is not a number. Send one with a decimal point and no unit") from None
    if not isinstance(given, int | float) or not math.isfinite(given):
        raise ValueError("send a number, or true or false. Nested values are mapped in the site file")
    return float(given)


def _time(given: object, arrived: datetime) -> datetime:
    try:
        time = _TIME.validate_python(given)
    except ValidationError:
        raise MalformedMessage(
            "time: write it as 2026-03-01T05:12:09Z or in seconds since 1970, or leave it out"
        ) from None
    if not CLOCK_UNSET <= time <= arrived + CLOCK_AHEAD:
        raise MalformedMessage(f"time: its clock says {time:%Y-%m-%d %H:%M%z}. Set it, or leave the time out")
    return time


def _explained(error: ValidationError) -> str:
    if error.errors()[0]["loc"] == ("name",):
        return "a value's name is up to 64 letters, digits, '-', '_' and '.'"
    return first_fault(error).text.partition(": ")[2]
