"""Where each goose is at each moment, and how she holds herself."""

from collections.abc import Iterator
from math import atan2, pi, sin
from typing import NamedTuple

import numpy as np

from trapnest.geometry import Point
from trapnest_sim.drawing.figures import HEAD_TO_BILL, SHOULDER, TAIL
from trapnest_sim.script import GATE, PasserBy, ScriptedStay

AISLE_S = 3.6  # between the picture's edge and a nest's sill
PASSING_S = 9.0
_SETTLING_S = 4.0  # from the sill until she sits, and from rising until the sill
_WALKING_REACH, _RESTING_REACH = 0.125, 0.075
_BOX_AHEAD = (SHOULDER + _WALKING_REACH + HEAD_TO_BILL - TAIL) / 2  # of her body's middle, as she walks
_LANE = 0.045  # those who come keep to one side and those who go to the other, so that they can pass
_IN, _OUT = -pi / 2, pi / 2


class Pose(NamedTuple):
    x: float
    y: float
    heading: float
    standing: float = 1
    reach: float = _WALKING_REACH
    swing: float = 0


class Track:
    """Poses at moments, between which she moves evenly."""

    def __init__(self, keys: list[tuple[float, Pose]]) -> None:
        self._times = np.array([time_s for time_s, _ in keys])
        self._poses = np.array([pose for _, pose in keys]).T
        self._poses[2] = np.unwrap(self._poses[2])

    def pose(self, time_s: float) -> Pose:
        pose = Pose(*(float(np.interp(time_s, self._times, values)) for values in self._poses))
        waddle = pose.standing * sin(time_s * 2 * pi * 1.3)
        return pose._replace(heading=pose.heading + 0.06 * waddle, swing=pose.swing - 0.14 * waddle)


def _aisle(sill: Point, side: int) -> Iterator[tuple[float, float, float, float]]:
    """Seconds, place and heading along a curve from a sill out of the picture."""
    start = np.array(sill)
    bend, end = start + np.array([0, 0.36]), np.array([start[0] + side * 0.55, 1.4])
    for step in np.linspace(0, 1, 12):
        x, y = (1 - step) ** 2 * start + 2 * step * (1 - step) * bend + step**2 * end
        dx, dy = (1 - step) * (bend - start) + step * (end - bend)
        yield step * AISLE_S, x, y, atan2(dy, dx)


def _sitting(
    rng: np.random.Generator, seat: Pose, start_s: float, end_s: float, fidget_s: float
) -> list[tuple[float, Pose]]:
    keys = [(start_s, seat)]
    while (moment := keys[-1][0] + rng.exponential(fidget_s) + 0.5) < end_s - 1.5:
        pose = keys[-1][1]
        keys.append((moment, pose))
        if rng.random() < 0.2:
            dx, dy = rng.normal(0, 0.005, 2)
            pose = pose._replace(x=seat.x + dx, y=seat.y + dy, heading=seat.heading + rng.normal(0, 0.25))
            keys += [(moment + 0.7, pose._replace(standing=0.4)), (moment + 1.4, pose)]
        else:
            swing = rng.choice([-2.6, 2.6]) if rng.random() < 0.15 else rng.normal(0, 0.7)  # preening, or looking round
            keys.append((moment + 0.8, pose._replace(reach=rng.uniform(0.055, 0.11), swing=swing)))
    return [*keys, (end_s, keys[-1][1])]


def visit_track(stay: ScriptedStay, hollow: Point, seed: int, fidget_s: float) -> Track:
    rng = np.random.default_rng([seed, round(abs(stay.start_s) * 1000)])
    x, y = hollow
    pace_s = min(_SETTLING_S, (stay.end_s - stay.start_s) / 2.2)
    facing = _OUT + rng.normal(0, 0.4) if rng.random() < 0.75 else _IN + rng.normal(0, 0.4)
    coming = _aisle((x - _LANE, GATE + _BOX_AHEAD), -1)
    keys = [(stay.start_s - time_s, Pose(x, y, heading + pi)) for time_s, x, y, heading in coming][::-1]
    keys.append((stay.start_s + 0.4 * pace_s, Pose(x, y, _IN)))
    keys.append((stay.start_s + 0.8 * pace_s, Pose(x, y, facing, 0.8, _RESTING_REACH)))
    seat = Pose(x, y, facing, 0, _RESTING_REACH)
    keys += _sitting(rng, seat, stay.start_s + pace_s, stay.end_s - 0.8 * pace_s, fidget_s)
    keys.append((stay.end_s - 0.62 * pace_s, keys[-1][1]._replace(standing=0.8, swing=0)))
    keys.append((stay.end_s - 0.28 * pace_s, Pose(x, y, _OUT)))
    going = _aisle((x + _LANE, GATE - _BOX_AHEAD), 1)
    return Track(keys + [(stay.end_s + time_s, Pose(x, y, heading)) for time_s, x, y, heading in going])


def passing_track(passer: PasserBy, aspect: float) -> Track:
    ends = [Pose(-0.4, 0.82, 0), Pose(aspect + 0.4, 0.86, 0)]
    if passer.leftward:
        ends = [pose._replace(heading=pi) for pose in reversed(ends)]
    return Track([(passer.start_s, ends[0]), (passer.start_s + PASSING_S, ends[1])])
