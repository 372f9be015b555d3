"""Fails unless the record equals `replay`'s and work always resumes in time: `python -m benchmarks.faults`."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from random import Random

from benchmarks.faults import trial
from benchmarks.faults.deployment import FarmDeployment, deploy
from trapnest_counter.reasons import BROKER_RESTARTED
from trapnest_sim.flock.season import MIDNIGHT

RESUME_WITHIN_S = 15
TIMED_FAULTS = [
    *trial.faults_of("office", "mosquitto", "postgres", "recorder", "api"),
    *trial.faults_of("north", "mosquitto", "redis", "counter", "link"),
]


def fault_schedule(count: int, rng: Random) -> Iterator[trial.InjectedFault]:
    """Returns kills and cut links without end, with a power cut after each of the first three quarters of `count`."""
    kills_and_cuts = trial.shuffled(trial.KILLS_AND_CUTS, rng)
    opening = []
    for power_cut in trial.POWER_CUTS:
        opening += [*islice(kills_and_cuts, count // 4), power_cut]
    return chain(opening, kills_and_cuts)


def slowest_recovery_s(farm: FarmDeployment, after: datetime, rng: Random) -> float:
    """Prints how soon work resumes after each of `TIMED_FAULTS`, and returns the longest time."""
    times_s = []
    for number, fault in enumerate(TIMED_FAULTS):
        taken_s = trial.seconds_to_resume(farm, fault, after + timedelta(seconds=10 * number), rng)
        print(f"Work resumed {taken_s:4.1f} s after the return of {fault.machine}'s {fault.target}", flush=True)
        times_s.append(taken_s)
    return max(times_s)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=120)
    parser.add_argument("--every", type=float, default=2, help="seconds between faults")
    parser.add_argument("--days", type=int, default=7, help="of the simulated season")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="an empty folder for the logs")
    args = parser.parse_args()
    rng = Random(args.seed)
    site, recordings = trial.record_season(args.days, args.seed)
    messages = sum(map(len, recordings.values()))
    with tempfile.TemporaryDirectory() as scratch, deploy(site, folder := args.keep or Path(scratch)) as farm:
        expected = trial.replayed_visits(recordings, folder)
        faults = fault_schedule(args.faults, rng)
        injected = trial.play(farm, recordings, faults, args.faults, args.every, rng)
        ended_s = time.monotonic()
        comparison = trial.await_agreement(farm, expected)
        print(f"{messages:,} simulated messages; {injected.total()} faults: {dict(injected)}")
        print(f"Against replay, {time.monotonic() - ended_s:.0f} s after the last: {comparison}")
        broker_gaps = [gap for gap in farm.table("gaps") if gap["reason"] == BROKER_RESTARTED.text]
        print(f"Gaps that mark a broker's death: {len(broker_gaps)}")
        slowest_s = slowest_recovery_s(farm, MIDNIGHT + timedelta(days=args.days + 1), rng)
    if comparison.agrees and slowest_s <= RESUME_WITHIN_S:
        return 0
    return 1


sys.exit(main())
