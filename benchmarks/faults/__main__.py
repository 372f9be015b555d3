"""`python -m benchmarks.faults`: fails unless the record equals `replay`'s and work always resumes in time."""

import argparse
import sys
import tempfile
import time
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path
from random import Random

from benchmarks.faults import trial
from benchmarks.faults.estate import estate
from trapnest_counter.device_gaps import BROKER_DIED
from trapnest_sim.flock.season import MIDNIGHT

RESUME_WITHIN_S = 15
TIMED = [
    *(("office", name) for name in ("mosquitto", "postgres", "recorder", "api")),
    *(("north", name) for name in ("mosquitto", "redis", "counter", "link")),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=120)
    parser.add_argument("--every", type=float, default=2, help="seconds between faults")
    parser.add_argument("--days", type=int, default=7, help="of the simulated season")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="an empty folder for the logs")
    args = parser.parse_args()
    random = Random(args.seed)
    site, recordings = trial.record_season(args.days, args.seed)
    with tempfile.TemporaryDirectory() as scratch, estate(site, folder := args.keep or Path(scratch)) as farm:
        wanted = trial.replayed(recordings, folder)
        blows = trial.shuffled(trial.VICTIMS, random)
        with_power_cuts = chain(*([*islice(blows, args.faults // 4), cut] for cut in trial.POWER), blows)
        done = trial.play(farm, recordings, with_power_cuts, args.faults, args.every, random)
        ended_s, verdict = time.monotonic(), trial.settle(farm, wanted)
        print(f"{sum(map(len, recordings.values())):,} simulated messages; {done.total()} faults: {dict(done)}")
        print(f"Against replay, {time.monotonic() - ended_s:.0f} s after the last: {verdict}")
        print(f"Gaps that mark a broker's death: {sum(gap['reason'] == BROKER_DIED for gap in farm.table('gaps'))}")
        slowest_s = 0.0
        for number, (machine, what) in enumerate(TIMED):
            moment = MIDNIGHT + timedelta(days=args.days + 1, seconds=10 * number)
            slowest_s = max(slowest_s, taken_s := trial.seconds_to_resume(farm, machine, what, moment, random))
            print(f"Work resumed {taken_s:4.1f} s after the return of {machine}'s {what}", flush=True)
    return 1 if any(verdict[1:]) or slowest_s > RESUME_WITHIN_S else 0


sys.exit(main())
