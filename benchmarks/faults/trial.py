"""Plays each barn's recording into its box while faults are injected, and compares the record with `replay`'s."""

import csv
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.faults.deployment import TRAPNEST, FarmDeployment, Rows, wait_for
from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Heartbeat
from trapnest.recording import write_recording
from trapnest.site import Site
from trapnest.topics import Event
from trapnest_sim.flock import SCENARIOS, SimulatedSeason


class InjectedFault(NamedTuple):
    """A fault of one machine. Its target is a process to kill, or "link" or "power" to cut."""

    machine: str
    target: str


def faults_of(machine: str, *targets: str) -> list[InjectedFault]:
    return [InjectedFault(machine, target) for target in targets]


BARNS = ("north", "south")
KILLS_AND_CUTS = [
    *faults_of("office", "mosquitto", "postgres", "recorder", "api", "connector"),
    *faults_of("north", "mosquitto", "redis", "counter", "link"),
    *faults_of("south", "mosquitto", "redis", "counter", "link"),
    *faults_of("north", "pixels", "detector", "camera", "rfid"),
]
POWER_CUTS = [InjectedFault(machine, "power") for machine in ("office", *BARNS)]
LINK_CUT_S = (1, 20)  # the shortest and longest cut, at the usual pace of faults
USUAL_EVERY_S = 2  # at a quicker pace, cuts are shortened in proportion
SETTLE_S = 180  # for every backlog to drain after the last fault
_OPENING_MESSAGES = 100
_BATCHES_PER_FAULT = 10

Recordings = dict[str, list[Event]]
"""Each barn's messages."""


class RecordComparison(NamedTuple):
    """How the office's visits differ from the expected ones."""

    visits: int
    lost: int
    doubled: int
    different: int
    """Visits that differ in any column, the revision and the confidence included."""

    @property
    def agrees(self) -> bool:
        return self.lost == self.doubled == self.different == 0


def record_season(days: int, seed: int) -> tuple[Site, Recordings]:
    """Returns a site of two simulated barns, and their messages."""
    scenario = replace(SCENARIOS["geese"], days=days, moving_look_s=2, still_look_s=300)
    seasons = [SimulatedSeason(scenario, seed + number, barn) for number, barn in enumerate(BARNS)]
    site = seasons[0].site.model_copy(update={"barns": [season.site.barns[0] for season in seasons]})
    return site, {season.barn: list(season.events()) for season in seasons}


def replayed_visits(recordings: Recordings, folder: Path) -> Rows:
    """Returns the visits that `trapnest replay` finds, by the site file in the folder."""
    path = folder / "recording.jsonl"
    write_recording(path, chain(*recordings.values()))
    command: list[str | Path] = [*TRAPNEST, "replay", path, "--site", folder / "site.yaml", "--out", folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return list(csv.DictReader((folder / "visits.csv").read_text().splitlines()))


def shuffled(faults: Sequence[InjectedFault], rng: Random) -> Iterator[InjectedFault]:
    """Yields the faults without end. Each comes once before any comes again."""
    while True:
        yield from rng.sample(faults, len(faults))


def play(
    farm: FarmDeployment,
    recordings: Recordings,
    faults: Iterator[InjectedFault],
    count: int,
    every_s: float,
    rng: Random,
) -> Counter[str]:
    """Publishes the recordings evenly while it injects `count` faults. Returns how often each target was hit."""
    injected: Counter[str] = Counter()
    with ExitStack() as stack:
        buses = {barn: stack.enter_context(_publisher(farm, barn)) for barn in recordings}
        remaining = _publish_openings(farm, buses, recordings)
        batches = (count + 1) * _BATCHES_PER_FAULT
        for batch in range(batches):
            for barn, events in remaining.items():
                first = len(events) * batch // batches
                end = len(events) * (batch + 1) // batches
                buses[barn].publish(events[first:end])
            time.sleep(every_s / _BATCHES_PER_FAULT)
            is_fault_due = (batch + 1) % _BATCHES_PER_FAULT == 0
            if is_fault_due and injected.total() < count:
                injected[_inject_next(farm, faults, every_s, rng).target] += 1
        for machine in farm.machines.values():
            machine.await_ready()
        wait_for(lambda: all(map(_stays_connected, buses.values())), SETTLE_S)
    return injected


def await_agreement(farm: FarmDeployment, expected: Rows) -> RecordComparison:
    """Waits until the office's visits are the expected ones, or gives up. Returns the last comparison."""
    wait_for(lambda: compare(expected, farm.table("visits")).agrees, SETTLE_S)
    return compare(expected, farm.table("visits"))


def compare(expected: Rows, recorded: Rows) -> RecordComparison:
    expected_by_id = {row["id"]: row for row in expected}
    recorded_by_id = {row["id"]: row for row in recorded}
    in_both = expected_by_id.keys() & recorded_by_id.keys()
    different = [visit for visit in in_both if expected_by_id[visit] != recorded_by_id[visit]]
    return RecordComparison(
        visits=len(expected_by_id),
        lost=len(expected_by_id) - len(in_both),
        doubled=len(recorded) - len(in_both),
        different=len(different),
    )


def seconds_to_resume(farm: FarmDeployment, fault: InjectedFault, moment: datetime, rng: Random) -> float:
    """Returns the time from a process's return until the API shows a gap that was reported while it was dead."""
    barn = BARNS[0] if fault.machine == "office" else fault.machine
    machine = farm.machines[fault.machine]
    old_pid = machine.pids.get(fault.target)
    probe = f"probe {moment}"

    def has_returned() -> bool:
        if fault.target == "link":
            return not farm.links[barn].is_cut
        return machine.pids.get(fault.target, old_pid) != old_pid

    with _publisher(farm, barn) as bus:
        _inject(farm, fault, USUAL_EVERY_S, rng)
        down = Heartbeat(time=moment, ok=False, detail=probe)
        up = Heartbeat(time=moment + timedelta(seconds=1), ok=True, detail=probe)
        bus.publish(Event(topics.READER_HEARTBEAT, barn, "n01", heartbeat) for heartbeat in (down, up))
        wait_for(has_returned, 60)
        returned_s = time.monotonic()
        wait_for(lambda: any(gap["reason"] == probe for gap in farm.table("gaps")), 120)
        return time.monotonic() - returned_s


def _publisher(farm: FarmDeployment, barn: str) -> Bus:
    return Bus(farm.machines[barn].runtime["mqtt"], "player", [topics.STATUS.filter()], announce=False)


def _publish_openings(farm: FarmDeployment, buses: Mapping[str, Bus], recordings: Recordings) -> Recordings:
    """Publishes each barn's first messages, so that its counter knows a camera before any fault. Returns the rest."""
    if not wait_for(lambda: _counters_are_up(farm), 120):
        raise RuntimeError("The office's site did not reach the barns")
    for barn, events in recordings.items():
        buses[barn].publish(events[:_OPENING_MESSAGES])
    wait_for(lambda: {nest["barn"] for nest in farm.table("nests") if nest["time"]} == recordings.keys(), 60)
    return {barn: events[_OPENING_MESSAGES:] for barn, events in recordings.items()}


def _counters_are_up(farm: FarmDeployment) -> bool:
    services = farm.api.get("health").json()["services"]
    return all(f"counter-{barn}" in services for barn in BARNS)


def _inject_next(farm: FarmDeployment, faults: Iterator[InjectedFault], every_s: float, rng: Random) -> InjectedFault:
    """Injects and returns the next fault whose target is not down already."""
    return next(fault for fault in faults if _inject(farm, fault, every_s, rng))


def _inject(farm: FarmDeployment, fault: InjectedFault, every_s: float, rng: Random) -> bool:
    """Returns whether there was anything to kill or cut."""
    match fault.target:
        case "link":
            farm.links[fault.machine].cut(rng.uniform(*LINK_CUT_S) * min(every_s / USUAL_EVERY_S, 1))
            return True
        case "power":
            return farm.machines[fault.machine].lose_power()
        case process:
            return farm.machines[fault.machine].kill(process)


def _stays_connected(bus: Bus) -> bool:
    """Returns whether the bus keeps one connection for a moment, and so is not talking to a broker just killed."""
    connections = bus.connections
    time.sleep(0.3)
    return bus.connected and bus.connections == connections
