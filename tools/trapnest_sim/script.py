"""What happens in a simulated barn, in seconds from the script's start. The picture is a function of this alone."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from trapnest.geometry import Point
from trapnest.tags import from_parts

NESTS_PER_CAMERA = 3
BACK, GATE = 0.06, 0.63  # the nests' back wall, and their sill on the aisle, as fractions of the picture's height
SIDE = 0.02  # of the picture's width, left of the first nest and right of the last
_SILL_TO_ANTENNA_S = 0.5
_COUNTRY = 999  # ISO 11784 keeps it for test transponders


def polygon(place: int) -> list[Point]:
    """The nest that is `place` from the left, along the middle of its walls."""
    left, right = (round(SIDE + (1 - 2 * SIDE) * edge / NESTS_PER_CAMERA, 4) for edge in (place, place + 1))
    return [(left, BACK), (right, BACK), (right, GATE), (left, GATE)]


@dataclass(frozen=True)
class ScriptedStay:
    """A visit. It starts and ends as the centre of her box crosses the nest's polygon."""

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
        started = bisect_right(self.visits, time_s, key=lambda stay: stay.start_s)
        return self.visits[started - 1] if started and time_s < self.visits[started - 1].end_s else None

    def eggs_at(self, time_s: float) -> int:
        """An egg is laid in the middle of her stay, while she covers the place."""
        emptied_s = max((moment for moment in self.collections_s if moment <= time_s), default=None)
        laid = ((stay.eggs, (stay.start_s + stay.end_s) / 2) for stay in self.visits)
        if emptied_s is None:
            return self.eggs + sum(eggs for eggs, moment in laid if moment <= time_s)
        return sum(eggs for eggs, moment in laid if emptied_s < moment <= time_s)


@dataclass(frozen=True)
class CameraScript:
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
        return self.infrared != (sum(moment <= time_s for moment in self.switches_s) % 2 == 1)


class ScriptedVisit(NamedTuple):
    barn: str
    nest: str
    tag: str
    start: datetime
    end: datetime
    eggs: int


@dataclass(frozen=True)
class Script:
    cameras: tuple[CameraScript, ...]
    duration_s: float
    barn: str = "north"
    repeats: bool = False
    """Whether it starts again at its end. Each lap's geese wear other bands, so that none lays twice in an hour."""

    def lap(self, elapsed_s: float) -> tuple[int, float]:
        """How often the script has ended so long after its start, and the place in it."""
        lap = max(int(elapsed_s // self.duration_s), 0) if self.repeats else 0
        return lap, elapsed_s - lap * self.duration_s

    def band(self, nest: NestScript, elapsed_s: float) -> str | None:
        """What lies on a nest's antenna. Her leg is over it only once she is well inside."""
        lap, time_s = self.lap(elapsed_s)
        stay = nest.sitter(time_s)
        if stay and stay.start_s + _SILL_TO_ANTENNA_S <= time_s <= stay.end_s - _SILL_TO_ANTENNA_S:
            return _band_in_lap(stay.tag, lap)
        return None

    def truth(self, began: datetime, until: datetime | None = None) -> list[ScriptedVisit]:
        """The visits of the first lap; or, where it repeats, of every lap that has begun by `until`."""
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
            for camera in self.cameras
            for nest in camera.nests
            for stay in nest.visits
        ]
        return sorted(visits, key=lambda visit: visit.start)


def band(flock: int, number: int) -> str:
    """Both are under 10,000."""
    return from_parts(_COUNTRY, flock * 10_000 + number)


def _band_in_lap(tag: str, lap: int) -> str:
    return from_parts(int(tag[:3]), (int(tag[3:]) + lap * 10**8) % (1 << 38))


def nest_id(camera: int, place: int) -> str:
    return f"n{camera * NESTS_PER_CAMERA + place + 1:02d}"
