"""Says where each goose is at each moment and how she holds herself, by keyframe animation."""

from collections.abc import Iterator
from math import atan2, pi, sin
from typing import NamedTuple

import numpy as np

from trapnest.geometry import Point
from trapnest_sim.drawing.figures import HEAD_TO_BILL, SHOULDER, TAIL
from trapnest_sim.script import SILL_Y, PasserBy, ScriptedStay

AISLE_S = 3.6  # between the picture's edge and a nest's sill
PASSING_S = 9.0  # for a passer-by to cross the picture
_SETTLING_S = 4.0  # from the sill until she sits, and from rising until the sill
_WADDLE_HZ = 1.3
_WALKING_REACH = 0.125
_RESTING_REACH = 0.075
_BOX_AHEAD = (SHOULDER + _WALKING_REACH + HEAD_TO_BILL - TAIL) / 2  # of her body's middle, as she walks
_LANE = 0.045  # those who come keep to one side and those who go to the other, so that they can pass
_INWARD = -pi / 2
_OUTWARD = pi / 2
_FACES_OUT_CHANCE = 0.75
_SHUFFLE_CHANCE = 0.2  # that a fidget moves her whole body, and not only her head
_PREEN_CHANCE = 0.15  # that a move of her head takes it round to her wing


class GoosePose(NamedTuple):
    """Where a goose is and how she holds herself. Angles are in radians, clockwise from the right."""

    x: float
    y: float
    heading: float
    standing: float = 1
    """From 0, when she sits, to 1."""
    reach: float = _WALKING_REACH
    """From her shoulder to her head."""
    swing: float = 0
    """How far her head is turned."""


TimedPose = tuple[float, GoosePose]


class GooseAnimation:
    """Key poses at given times, with linear interpolation between them."""

    def __init__(self, keys: list[TimedPose]) -> None:
        self._times = np.array([time_s for time_s, _ in keys])
        self._channels = np.array([pose for _, pose in keys]).T
        heading = GoosePose._fields.index("heading")
        self._channels[heading] = np.unwrap(self._channels[heading])  # so that she turns the short way round

    def pose(self, time_s: float) -> GoosePose:
        """Returns her pose at a time, with a waddle added while she stands."""
        pose = GoosePose(*(float(np.interp(time_s, self._times, values)) for values in self._channels))
        waddle = pose.standing * sin(time_s * 2 * pi * _WADDLE_HZ)
        return pose._replace(heading=pose.heading + 0.06 * waddle, swing=pose.swing - 0.14 * waddle)


def animate_visit(stay: ScriptedStay, hollow: Point, seed: int, fidget_s: float) -> GooseAnimation:
    """Returns how a goose comes up the aisle, settles, fidgets, rises and leaves."""
    rng = np.random.default_rng([seed, round(abs(stay.start_s) * 1000)])
    x, y = hollow
    settling_s = min(_SETTLING_S, (stay.end_s - stay.start_s) / 2.2)
    facing = _OUTWARD if rng.random() < _FACES_OUT_CHANCE else _INWARD
    facing += rng.normal(0, 0.4)
    seated = GoosePose(x, y, facing, standing=0, reach=_RESTING_REACH)

    keys = []
    way_in = list(_aisle_path((x - _LANE, SILL_Y + _BOX_AHEAD), side=-1))
    for from_sill_s, pose in reversed(way_in):
        keys.append((stay.start_s - from_sill_s, pose._replace(heading=pose.heading + pi)))
    keys.append((stay.start_s + 0.4 * settling_s, GoosePose(x, y, _INWARD)))
    keys.append((stay.start_s + 0.8 * settling_s, seated._replace(standing=0.8)))

    keys += _sitting_keys(rng, seated, stay.start_s + settling_s, stay.end_s - 0.8 * settling_s, fidget_s)

    _, last_seated = keys[-1]
    keys.append((stay.end_s - 0.62 * settling_s, last_seated._replace(standing=0.8, swing=0)))
    keys.append((stay.end_s - 0.28 * settling_s, GoosePose(x, y, _OUTWARD)))
    for from_sill_s, pose in _aisle_path((x + _LANE, SILL_Y - _BOX_AHEAD), side=1):
        keys.append((stay.end_s + from_sill_s, pose))
    return GooseAnimation(keys)


def animate_passing(passer: PasserBy, aspect: float) -> GooseAnimation:
    """Returns how a goose walks along the aisle, from beyond one edge of the picture to beyond the other."""
    ends = [GoosePose(-0.4, 0.82, 0), GoosePose(aspect + 0.4, 0.86, 0)]
    if passer.leftward:
        ends = [pose._replace(heading=pi) for pose in reversed(ends)]
    return GooseAnimation([(passer.start_s, ends[0]), (passer.start_s + PASSING_S, ends[1])])


def _aisle_path(sill: Point, side: int) -> Iterator[TimedPose]:
    """Yields poses along a quadratic Bézier curve from a sill out of the picture, by seconds from the sill."""
    start = np.array(sill)
    bend = start + np.array([0, 0.36])
    end = np.array([start[0] + side * 0.55, 1.4])
    for step in np.linspace(0, 1, 12):
        x, y = (1 - step) ** 2 * start + 2 * step * (1 - step) * bend + step**2 * end
        dx, dy = (1 - step) * (bend - start) + step * (end - bend)
        yield step * AISLE_S, GoosePose(x, y, atan2(dy, dx))


def _sitting_keys(
    rng: np.random.Generator, seated: GoosePose, start_s: float, end_s: float, fidget_s: float
) -> list[TimedPose]:
    """Returns the keys of a goose who keeps still between fidgets, which come as a Poisson process."""
    keys = [(start_s, seated)]
    while True:
        still_since_s, pose = keys[-1]
        fidget_at_s = still_since_s + rng.exponential(fidget_s) + 0.5
        if fidget_at_s >= end_s - 1.5:
            return [*keys, (end_s, pose)]
        keys.append((fidget_at_s, pose))
        if rng.random() < _SHUFFLE_CHANCE:
            dx, dy = rng.normal(0, 0.005, 2)
            pose = pose._replace(x=seated.x + dx, y=seated.y + dy, heading=seated.heading + rng.normal(0, 0.25))
            keys.append((fidget_at_s + 0.7, pose._replace(standing=0.4)))
            keys.append((fidget_at_s + 1.4, pose))
        else:
            swing = rng.choice([-2.6, 2.6]) if rng.random() < _PREEN_CHANCE else rng.normal(0, 0.7)
            keys.append((fidget_at_s + 0.8, pose._replace(reach=rng.uniform(0.055, 0.11), swing=swing)))
