"""A whole scenario: its site, its messages in the order that they arrive, and its truth."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from heapq import merge
from random import Random

from trapnest import topics
from trapnest.geometry import Rect
from trapnest.messages import Detections, Reading, Readings, TagRead, Tally
from trapnest.site import Site
from trapnest.topics import Event
from trapnest_sim.flock.bedding import Bedding
from trapnest_sim.flock.instruments import INSTRUMENTS
from trapnest_sim.flock.life import DAY_S, HOUR_S, TrueVisit, live
from trapnest_sim.flock.scenarios import Scenario
from trapnest_sim.flock.sensors import NestCamera, reads

MIDNIGHT = datetime(2026, 3, 1, tzinfo=UTC)
NESTS_A_CAMERA = 3
Arrival = tuple[float, Event]


class SimulatedSeason:
    def __init__(self, scenario: Scenario, seed: int = 0, barn: str = "sim") -> None:
        self.scenario, self.barn, self._seed = scenario, barn, seed
        self.truth = live(scenario, Random(f"{seed} life"))
        cameras: dict[str, list[object]] = {}
        for nest in range(scenario.nests):
            left, top, right, bottom = _region(nest)
            polygon = [(left, top), (right, top), (right, bottom), (left, bottom)]
            cameras.setdefault(_camera(nest), []).append({"id": nest_id(nest), "polygon": polygon})
        layout = {"id": barn, "cameras": [{"id": camera, "nests": nests} for camera, nests in cameras.items()]}
        if not scenario.cameras:
            layout = {"id": barn, "nests_without_camera": [{"id": nest_id(nest)} for nest in range(scenario.nests)]}
        self.site = Site.model_validate({"timezone": "UTC", "species": scenario.species, "barns": [layout]})

    def events(self) -> Iterator[Event]:
        scenario, random = self.scenario, Random(f"{self._seed} barn")
        days = range(scenario.days)
        rounds = [
            day * DAY_S + (hour + random.gauss(0, 0.3)) * HOUR_S for day in days for hour in scenario.collections_h
        ]
        outages = [
            (_camera(random.randrange(scenario.nests)), start, start + HOUR_S * random.lognormvariate(-0.5, 1.3))
            for start in [random.uniform(0, scenario.days * DAY_S) for _ in range(scenario.outages)]
        ]
        streams = [stream for nest in range(scenario.nests) for stream in self._nest(nest, rounds, outages)]
        heard = sorted(reads(scenario, self.truth, random)) if scenario.readers else []
        streams.append(
            (time, Event(topics.TAG, self.barn, nest_id(nest), TagRead(time=moment(time), tag=tag)))
            for time, nest, tag in heard
        )
        return (event for _, event in merge(*streams, key=lambda arrival: arrival[0]))

    def _nest(self, nest: int, rounds: list[float], outages: list[tuple[str, float, float]]) -> list[Iterator[Arrival]]:
        scenario, random = self.scenario, Random(f"{self._seed} nest {nest}")
        visits = [visit for visit in self.truth if visit.nest == nest]
        bedding = Bedding(scenario, visits, [time + 20 * nest for time in rounds], random)
        camera = NestCamera(scenario, _region(nest), visits, bedding.sights, random)
        blind = [(start, end) for name, start, end in outages if name == _camera(nest)]
        tallies = (
            (
                time + 40,
                Event(topics.TALLY, self.barn, nest_id(nest), Tally(time=moment(time + 40), eggs=taken, left=left)),
            )
            for time, taken, left in (bedding.collections if scenario.tallies else [])
        )
        felt = [self._readings(nest, name, visits, bedding) for name in scenario.instruments]
        return [*([self._looks(nest, camera, blind, random)] if scenario.cameras else []), tallies, *felt]

    def _readings(self, nest: int, name: str, visits: list[TrueVisit], bedding: Bedding) -> Iterator[Arrival]:
        for time, value in INSTRUMENTS[name](self.scenario, visits, bedding, Random(f"{self._seed} {name} {nest}")):
            reading = Reading(time=moment(time), sensor=name, name=name, value=value)
            yield time, Event(topics.NEST_READINGS, self.barn, nest_id(nest), Readings(readings=[reading]))

    def _looks(
        self, nest: int, camera: NestCamera, blind: list[tuple[float, float]], random: Random
    ) -> Iterator[Arrival]:
        held: list[tuple[float, Event]] = []
        for time, boxes in camera.looks():
            if any(start <= time < end for start, end in blind):
                continue
            while held and held[0][0] < time + self.scenario.delay_s:
                yield held.pop(0)
            detections = Detections(time=moment(time), boxes=boxes, nests=[nest_id(nest)])
            arrival = time + self.scenario.delay_s + (random.random() if self.scenario.delay_s else 0)
            held.append((arrival, Event(topics.DETECTIONS, self.barn, _camera(nest), detections)))
            held.sort(key=lambda item: item[0])
        yield from held


def moment(time: float) -> datetime:
    return MIDNIGHT + timedelta(milliseconds=round(time * 1000))


def nest_id(nest: int) -> str:
    return f"n{nest + 1:02d}"


def _camera(nest: int) -> str:
    return f"cam{nest // NESTS_A_CAMERA + 1}"


def _region(nest: int) -> Rect:
    left = 0.02 + 0.33 * (nest % NESTS_A_CAMERA)
    return left, 0.25, left + 0.3, 0.75
