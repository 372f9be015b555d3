"""Makes up the season's visits and gaps, as the counter would have recorded them."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple

from trapnest.coded_text import coded
from trapnest.messages import Basis, DeviceKind, Gap, Visit
from trapnest_sim.script import Script, band
from trapnest_sim.season.geese import SEASON_D, SPARE_FLOCK, DemoGoose

SIMULATED = "simulated"
OLD_BAND = band(SPARE_FLOCK, 9999)  # worn by the goose whose band is replaced

# When each storyline takes its turn, in days before the season's end.
REBANDED_D = 40
_BROODY_D = 5
_STOPPED_D = 16
_BAND_LOST_D = 12

_UNREAD_CHANCE = 0.015
_INFERRED_CHANCE = 0.05
_CONFIRMED_CHANCE = 0.03
_FAVOURITE_NEST_CHANCE = 0.8
_IDLE_VISIT_CHANCE = 0.25  # on a day when she does not lay

_CONFIDENCE: dict[Basis, float] = {"seen": 0.99, "inferred": 0.9, "confirmed": 1}
_CHANGEOVER = timedelta(minutes=2)
_LONGEST_WAIT = timedelta(hours=1.5)  # for her chosen nest, if she has an egg to lay
_BROODY_STARTS_H = (13, 18.5)
_BROODY_MINUTES = 250
_OUTAGE_REASON = coded("simulation.outage", "simulated")


class _IntendedVisit(NamedTuple):
    """A visit as a goose would make it if her nest were free."""

    start: datetime
    minutes: float
    eggs: int
    tag: str | None
    nest: str


def make_gaps(script: Script, end: datetime) -> list[Gap]:
    """Returns the gaps of a power cut, and of a day with one reader dead."""
    power_cut = end.replace(hour=1) - timedelta(days=33)
    reader_death = end.replace(hour=2) - timedelta(days=52)
    gaps = [_gap(script.barn, "camera", camera.id, power_cut, hours=44) for camera in script.cameras]
    gaps.append(_gap(script.barn, "reader", script.cameras[-1].nests[0].id, reader_death, hours=19))
    return gaps


def make_visits(geese: Sequence[DemoGoose], script: Script, end: datetime, rng: Random) -> list[Visit]:
    """Returns the visits that end before `end`, but for those that a camera's gap hides."""
    nests = [nest.id for nest in script.nests]
    free_from = dict.fromkeys(nests, end - timedelta(SEASON_D + 1))
    gaps = make_gaps(script, end)
    intentions = [intended for goose in geese for intended in _intended_visits(goose, nests, end, rng)]
    visits = []
    for number, intended in enumerate(sorted(intentions, key=lambda intended: intended.start)):
        nest = _choose_nest(intended, free_from)
        came = max(intended.start, free_from[nest])
        left = came + timedelta(minutes=intended.minutes)
        free_from[nest] = left + _CHANGEOVER
        devices_down = _devices_down(gaps, came, left)
        if left >= end or any(kind == "camera" for kind, _ in devices_down):
            continue
        tag = None if ("reader", nest) in devices_down else intended.tag
        basis = _draw_basis(rng) if intended.eggs else "seen"
        visits.append(simulated_visit(f"sim-{number}", script.barn, nest, tag, (came, left), intended.eggs, basis))
    return visits


def simulated_visit(
    name: str, barn: str, nest: str, tag: str | None, span: tuple[datetime, datetime], eggs: int, basis: Basis = "seen"
) -> Visit:
    """Returns a finished visit that needs no review."""
    start, end = span
    return Visit(
        id=name,
        revision=1,
        barn=barn,
        nest=nest,
        start=start,
        end=end,
        tag=tag,
        eggs=eggs,
        basis=basis,
        confidence=_CONFIDENCE[basis],
        review=False,
        model=SIMULATED,
    )


def _gap(barn: str, kind: DeviceKind, device: str, start: datetime, hours: float) -> Gap:
    return Gap(
        id=f"sim-{device}",
        revision=1,
        barn=barn,
        kind=kind,
        device=device,
        start=start,
        end=start + timedelta(hours=hours),
        reason=_OUTAGE_REASON.text,
        reason_coded=_OUTAGE_REASON,
    )


def _devices_down(gaps: Sequence[Gap], start: datetime, end: datetime) -> set[tuple[str, str]]:
    """Returns the kind and name of each device that has a gap within a span."""
    return {(gap.kind, gap.device) for gap in gaps if gap.end and gap.start < end and start < gap.end}


def _choose_nest(intended: _IntendedVisit, free_from: dict[str, datetime]) -> str:
    """Returns her own nest if it is free in time, and otherwise the one that is free soonest."""
    waits_until = intended.start
    if intended.eggs:
        waits_until += _LONGEST_WAIT
    if free_from[intended.nest] < waits_until:
        return intended.nest
    return min(free_from, key=free_from.__getitem__)


def _draw_basis(rng: Random) -> Basis:
    draw = rng.random()
    if draw < _INFERRED_CHANCE:
        return "inferred"
    if draw < _INFERRED_CHANCE + _CONFIRMED_CHANCE:
        return "confirmed"
    return "seen"


def _intended_visits(goose: DemoGoose, nests: Sequence[str], end: datetime, rng: Random) -> Iterator[_IntendedVisit]:
    """Yields one goose's visits. She has a favourite nest, a usual hour and a usual length of sitting."""
    today = end.replace(hour=0, minute=0, second=0, microsecond=0)
    favourite = rng.choice(nests)
    usual_hour = rng.gauss(8.5, 2)
    usual_minutes = rng.uniform(22, 42)
    last_egg_ago_d = {"broody": _BROODY_D + 1, "stopped": _STOPPED_D}.get(goose.storyline, 0)
    laying_days = {ago_d for ago_d in _laying_days(goose, rng) if ago_d >= last_egg_ago_d}
    for ago_d in _days_present(goose, today):
        day = today - timedelta(ago_d)
        tag = _band_read(goose, ago_d, rng)
        if goose.storyline == "broody" and ago_d <= _BROODY_D:
            for hour in _BROODY_STARTS_H:
                yield _IntendedVisit(day + timedelta(hours=hour), _BROODY_MINUTES, 0, tag, favourite)
        elif ago_d in laying_days:
            nest = favourite if rng.random() < _FAVOURITE_NEST_CHANCE else rng.choice(nests)
            hour = min(max(rng.gauss(usual_hour, 1.3), 1), 16)
            minutes = usual_minutes * rng.uniform(0.7, 1.3)
            yield _IntendedVisit(day + timedelta(hours=hour), minutes, 1, tag, nest)
        elif rng.random() < _IDLE_VISIT_CHANCE:
            hour = rng.uniform(10, 20)
            minutes = rng.uniform(1, 6)
            yield _IntendedVisit(day + timedelta(hours=hour), minutes, 0, tag, rng.choice(nests))


def _days_present(goose: DemoGoose, today: datetime) -> range:
    """Returns the days on which she is in the flock, as days before the end, earliest first."""
    if goose.bird.departed is None:
        return range(SEASON_D, -1, -1)
    departed_ago_d = (today.date() - goose.bird.departed).days
    return range(SEASON_D, departed_ago_d, -1)


def _laying_days(goose: DemoGoose, rng: Random) -> Iterator[int]:
    """Yields her laying days, as days before the end. She lays every second day, and pauses oftener as she tires."""
    ago_d = min(SEASON_D, round(rng.gauss(SEASON_D - 17 + 4 * goose.merit, 6)))
    while ago_d >= 0:
        yield ago_d
        pause_chance = 0.05 + 0.3 * (1 - ago_d / SEASON_D) - 0.07 * goose.merit
        # The alert of a lost band needs a goose who was laying steadily.
        must_keep_laying = goose.storyline == "band lost" and ago_d < 2 * _BAND_LOST_D
        if rng.random() < pause_chance and not must_keep_laying:
            longest_pause_d = 14 if ago_d > 20 else 8  # a long pause near the end would raise an alert
            ago_d -= rng.randint(4, longest_pause_d)
        else:
            ago_d -= 2


def _band_read(goose: DemoGoose, ago_d: int, rng: Random) -> str | None:
    """Returns the band that the readers get from her on a day, if any."""
    if goose.storyline == "band lost" and ago_d <= _BAND_LOST_D:
        return None
    is_long_before_lost_band = ago_d > 3 * _BAND_LOST_D
    if is_long_before_lost_band and rng.random() < _UNREAD_CHANCE:
        return None
    if goose.storyline == "band replaced" and ago_d > REBANDED_D:
        return OLD_BAND
    return goose.tag
