"""Describes what happens in a simulated barn, in seconds from the script's start.

The drawn picture, the readers' answers and the ground truth are all functions of a script and a time.
"""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from trapnest.geometry import Point
from trapnest.tags import from_parts

NESTS_PER_CAMERA = 3
BACK_WALL_Y = 0.06  # as a fraction of the picture's height
SILL_Y = 0.63  # where the nests open on the aisle, likewise
SIDE_MARGIN = 0.02  # of the picture's width, left of the first nest and right of the last
_SILL_TO_ANTENNA_S = 0.5  # her leg is over the antenna only once she is well inside
_COUNTRY = 999  # ISO 11784 keeps it for test transponders
_NATIONAL_ID_LIMIT = 1 << 38  # ISO 11784 gives the national id 38 bits
_BANDS_PER_FLOCK = 10_000
_BANDS_PER_LAP = 10**8  # room for 10,000 flocks


def polygon(place: int) -> list[Point]:
    """Returns the outline of the nest that is `place` from the left, along the middle of its walls."""
    left = _wall_x(place)
    right = _wall_x(place + 1)
    return [(left, BACK_WALL_Y), (right, BACK_WALL_Y), (right, SILL_Y), (left, SILL_Y)]


def _wall_x(number: int) -> float:
    return round(SIDE_MARGIN + (1 - 2 * SIDE_MARGIN) * number / NESTS_PER_CAMERA, 4)


@dataclass(frozen=True)
class ScriptedStay:
    """A visit as a script gives it. It starts and ends as the centre of her box crosses the nest's polygon."""

    tag: str
    """An ISO 11784 number, of 15 digits."""
    start_s: float
    end_s: float
    eggs: int = 0


@dataclass(frozen=True)
class PasserBy:
    """A goose who walks along the aisle and enters no nest."""

    tag: str
    start_s: float
    leftward: bool = False


@dataclass(frozen=True)
class NestScript:
    """What happens in one nest, which holds `eggs` eggs at the start."""

    id: str
    eggs: int = 0
    visits: tuple[ScriptedStay, ...] = ()
    """In order. One that starts a second or two after the last ends is a quick changeover."""
    collections_s: tuple[float, ...] = ()
    """When someone takes every egg."""

    def __post_init__(self) -> None:
        moments = [moment for stay in self.visits for moment in (stay.start_s, stay.end_s)]
        if any(later <= earlier for earlier, later in pairwise(moments)):
            raise ValueError(f"the visits to nest {self.id} overlap or are out of order")

    def sitter(self, time_s: float) -> ScriptedStay | None:
        """Returns the visit that is under way, if any."""
        started = bisect_right(self.visits, time_s, key=lambda stay: stay.start_s)
        if started and time_s < self.visits[started - 1].end_s:
            return self.visits[started - 1]
        return None

    def eggs_at(self, time_s: float) -> int:
        """Returns how many eggs the nest holds. An egg is laid in the middle of a visit, while the bird hides it."""
        emptied_s = max((moment for moment in self.collections_s if moment <= time_s), default=None)
        laid = ((stay.eggs, (stay.start_s + stay.end_s) / 2) for stay in self.visits)
        if emptied_s is None:
            return self.eggs + sum(eggs for eggs, moment in laid if moment <= time_s)
        return sum(eggs for eggs, moment in laid if emptied_s < moment <= time_s)


@dataclass(frozen=True)
class CameraScript:
    """What one camera sees: its nests, the aisle before them, and its light."""

    id: str
    nests: tuple[NestScript, ...]
    seed: int = 0
    """Chooses the straw, the wood, the light, the birds' plumage and where the eggs lie."""
    infrared: bool = False
    switches_s: tuple[float, ...] = ()
    """When the camera changes between day and infrared."""
    passers_by: tuple[PasserBy, ...] = ()
    fidget_s: float = 10.0
    """The mean time for which a sitting goose keeps still."""
    noise: float = 1.0
    """Sensor noise, as a multiple of the usual."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.nests) <= NESTS_PER_CAMERA:
            raise ValueError(f"camera {self.id} can see from 1 to {NESTS_PER_CAMERA} nests")

    def infrared_at(self, time_s: float) -> bool:
        switches = [moment for moment in self.switches_s if moment <= time_s]
        is_switched = len(switches) % 2 == 1
        return self.infrared != is_switched


class ScriptedVisit(NamedTuple):
    """A scripted visit at the time of day when it was played, for comparison with the record."""

    barn: str
    nest: str
    tag: str
    start: datetime
    end: datetime
    eggs: int


@dataclass(frozen=True)
class Script:
    """What happens in a whole barn."""

    cameras: tuple[CameraScript, ...]
    duration_s: float
    barn: str = "north"
    repeats: bool = False
    """Whether it starts again at its end. Each lap's geese wear other bands, so that none lays twice in an hour."""

    @property
    def nests(self) -> list[NestScript]:
        return [nest for camera in self.cameras for nest in camera.nests]

    def lap(self, elapsed_s: float) -> tuple[int, float]:
        """Returns how many laps are complete after `elapsed_s`, and the seconds into the current one."""
        if not self.repeats:
            return 0, elapsed_s
        lap = max(int(elapsed_s // self.duration_s), 0)
        return lap, elapsed_s - lap * self.duration_s

    def band(self, nest: NestScript, elapsed_s: float) -> str | None:
        """Returns the band that lies on a nest's antenna, if any."""
        lap, time_s = self.lap(elapsed_s)
        stay = nest.sitter(time_s)
        if stay and stay.start_s + _SILL_TO_ANTENNA_S <= time_s <= stay.end_s - _SILL_TO_ANTENNA_S:
            return _band_in_lap(stay.tag, lap)
        return None

    def truth(self, began: datetime, until: datetime | None = None) -> list[ScriptedVisit]:
        """Returns the visits of the first lap or, if the script repeats, of every lap that has begun by `until`."""
        last_lap = self.lap((until - began).total_seconds())[0] if until else 0
        visits = [
            ScriptedVisit(
                self.barn,
                nest.id,
                _band_in_lap(stay.tag, lap),
                began + timedelta(seconds=lap * self.duration_s + stay.start_s),
                began + timedelta(seconds=lap * self.duration_s + stay.end_s),
                stay.eggs,
            )
            for lap in range(last_lap + 1)
            for nest in self.nests
            for stay in nest.visits
        ]
        return sorted(visits, key=lambda visit: visit.start)


def band(flock: int, number: int) -> str:
    """Returns the test band of one bird of one flock. Both numbers must be under 10,000."""
    return from_parts(_COUNTRY, flock * _BANDS_PER_FLOCK + number)


def _band_in_lap(tag: str, lap: int) -> str:
    country = int(tag[:3])
    national_id = int(tag[3:]) + lap * _BANDS_PER_LAP
    return from_parts(country, national_id % _NATIONAL_ID_LIMIT)


def nest_id(camera: int, place: int) -> str:
    return f"n{camera * NESTS_PER_CAMERA + place + 1:02d}"
