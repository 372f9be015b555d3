"""Plays each barn's recording into its box while faults fall, and compares the office's record with `replay`'s."""

import csv
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.faults.estate import TRAPNEST, Estate, Rows, wait_for
from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Heartbeat
from trapnest.recording import write_recording
from trapnest.site import Site
from trapnest.topics import Event
from trapnest_sim.flock import SCENARIOS, SimulatedSeason

BARNS = ("north", "south")
VICTIMS = [
    *(("office", name) for name in ("mosquitto", "postgres", "recorder", "api", "connector")),
    *((barn, name) for barn in BARNS for name in ("mosquitto", "redis", "counter", "link")),
    *(("north", name) for name in ("pixels", "detector", "camera", "rfid")),
]
POWER = [(machine, "power") for machine in ("office", *BARNS)]
CUT_S = (1, 20)
SETTLE_S = 180
_OPENING = 100  # messages
_STEPS = 10  # of publishing, between one fault and the next

Fault = tuple[str, str]
Recordings = dict[str, list[Event]]


class Verdict(NamedTuple):
    visits: int
    lost: int
    doubled: int
    different: int
    """In any column, the revision and the confidence included."""


def record_season(days: int, seed: int) -> tuple[Site, Recordings]:
    scenario = replace(SCENARIOS["geese"], days=days, moving_look_s=2, still_look_s=300)
    seasons = [SimulatedSeason(scenario, seed + number, barn) for number, barn in enumerate(BARNS)]
    site = seasons[0].site.model_copy(update={"barns": [season.site.barns[0] for season in seasons]})
    return site, {season.barn: list(season.events()) for season in seasons}


def replayed(recordings: Recordings, folder: Path) -> Rows:
    write_recording(path := folder / "recording.jsonl", chain(*recordings.values()))
    command: list[str | Path] = [*TRAPNEST, "replay", path, "--site", folder / "site.yaml", "--out", folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return list(csv.DictReader((folder / "visits.csv").read_text().splitlines()))


def shuffled(choices: Sequence[Fault], random: Random) -> Iterator[Fault]:
    """Each comes once before any comes again."""
    while True:
        yield from random.sample(choices, len(choices))


def play(
    farm: Estate, recordings: Recordings, faults: Iterator[Fault], count: int, every_s: float, random: Random
) -> Counter[str]:
    done: Counter[str] = Counter()
    with ExitStack() as stack:
        buses = {barn: stack.enter_context(publisher(farm, barn)) for barn in recordings}
        if not wait_for(lambda: counting(farm), 120):
            raise RuntimeError("The office's site did not reach the barns")
        for barn, events in recordings.items():  # so that each counter knows a camera before its broker can die
            buses[barn].publish(events[:_OPENING])
        wait_for(lambda: {nest["barn"] for nest in farm.table("nests") if nest["time"]} == recordings.keys(), 60)
        recordings = {barn: events[_OPENING:] for barn, events in recordings.items()}
        steps = (count + 1) * _STEPS
        for step in range(steps):
            for barn, events in recordings.items():
                buses[barn].publish(events[len(events) * step // steps : len(events) * (step + 1) // steps])
            time.sleep(every_s / _STEPS)
            if step % _STEPS == _STEPS - 1 and done.total() < count:
                done[next(what for machine, what in faults if strike(farm, machine, what, every_s, random))] += 1
        for machine in farm.machines.values():
            machine.await_ready()
        wait_for(lambda: all(_answers(bus) for bus in buses.values()), SETTLE_S)
    return done


def publisher(farm: Estate, barn: str) -> Bus:
    return Bus(farm.machines[barn].runtime["mqtt"], "player", [topics.STATUS.filter()], announce=False)


def counting(farm: Estate) -> bool:
    return {f"counter-{barn}" for barn in BARNS} <= set(farm.api.get("health").json()["services"])


def strike(farm: Estate, machine: str, what: str, every_s: float, random: Random) -> bool:
    if what == "link":
        farm.links[machine].cut(random.uniform(*CUT_S) * min(every_s / 2, 1))
        return True
    return farm.machines[machine].lose_power() if what == "power" else farm.machines[machine].kill(what)


def settle(farm: Estate, wanted: Rows) -> Verdict:
    wait_for(lambda: not any(compare(wanted, farm.table("visits"))[1:]), SETTLE_S)
    return compare(wanted, farm.table("visits"))


def compare(wanted: Rows, recorded: Rows) -> Verdict:
    want, got = ({row["id"]: row for row in rows} for rows in (wanted, recorded))
    both = want.keys() & got.keys()
    different = sum(want[key] != got[key] for key in both)
    return Verdict(len(want), len(want) - len(both), len(recorded) - len(both), different)


def seconds_to_resume(farm: Estate, machine: str, what: str, moment: datetime, random: Random) -> float:
    """From a process's return until a new record, sent while it was dead, can be read from the API."""
    barn, victim = BARNS[0] if machine == "office" else machine, farm.machines[machine]
    before = victim.pids.get(what)
    with publisher(farm, barn) as bus:
        strike(farm, machine, what, 2, random)
        beats = [
            Heartbeat(time=moment + timedelta(seconds=ok), ok=ok, detail=f"probe {moment}") for ok in (False, True)
        ]
        bus.publish(Event(topics.READER_HEARTBEAT, barn, "n01", beat) for beat in beats)
        wait_for(
            lambda: victim.pids.get(what, before) != before or (what == "link" and not farm.links[barn].is_cut), 60
        )
        back_s = time.monotonic()
        wait_for(lambda: any(gap["reason"] == f"probe {moment}" for gap in farm.table("gaps")), 120)
        return time.monotonic() - back_s


def _answers(bus: Bus) -> bool:
    """Whether it stays connected, and so is not talking to a broker that has just been killed."""
    connections = bus.connections
    time.sleep(0.3)
    return bus.connected and bus.connections == connections
