"""`trapnest demo`: a simulated barn through the whole live system."""

import secrets
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import httpx
from tqdm import tqdm

from trapnest import store
from trapnest.errors import ServerError
from trapnest_host.interrupts import until_interrupted
from trapnest_host.local_site import LocalSite, Options
from trapnest_sim.checker import Pair, pair_up, read_visits
from trapnest_sim.live import RealTimeBarn
from trapnest_sim.live.alarm import alarm_in
from trapnest_sim.season import enrol_newcomers, receiver_in, store_season, with_eggs_waiting
from trapnest_sim.stories import demo_script, endless_script

SETTLE_S = 30  # for the last visit to reach the record on a busy machine


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="end by itself, and fail unless the record is true")
    parser.add_argument("--seed", type=int, default=0, help="chooses the barn, the geese and their visits")
    parser.add_argument("--data", type=Path, help="an empty folder to keep its logs and record in (default: none kept)")
    parser.add_argument("--port", type=int, help="the pages' port")


def run(args: Namespace) -> int:
    script = demo_script(args.seed) if args.check else with_eggs_waiting(endless_script(args.seed))
    with until_interrupted(), ExitStack() as stack:
        parent = args.data or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trapnest-")))
        folder = parent / f"demo-{secrets.token_hex(3)}"
        print("Starting a simulated barn, the servers and the services...", flush=True)
        barn = stack.enter_context(RealTimeBarn(script, folder / "barn"))
        if not args.check:
            stack.enter_context(receiver_in(barn.site_path))
            stack.enter_context(alarm_in(barn.site_path))
        farm = stack.enter_context(LocalSite(barn.site_path, folder / "site", Options(port=args.port)))
        login = {"Authorization": f"Bearer {farm.token}"}
        api = stack.enter_context(
            httpx.Client(base_url=f"{farm.api}/api/v1", headers=login, trust_env=False, timeout=30)
        )
        farm.supervisor.wait_until(lambda: _every_nest_is_seen(api), "The first look at each nest")
        if not args.check:
            with store.connect(farm.urls["postgres"]) as record:
                store_season(record, script, datetime.now(UTC), args.seed)
            print("The record holds a simulated season: its birds, eggs and hatches are all made up.")
        barn.begin()
        print(f"Watch the geese at {farm.api}/#token={farm.token}\nCtrl-C stops everything.", flush=True)
        if args.check:
            return _report(_play(barn, farm, api))
        _play_for_ever(barn, farm)
    return 130 if args.check else 0


def _play_for_ever(barn: RealTimeBarn, farm: LocalSite) -> None:
    for lap in count(1):
        while barn.script.lap(time.time() - barn.began.timestamp())[0] < lap:
            farm.tend()
            barn.tend()
        with suppress(ServerError), store.connect(farm.urls["postgres"]) as record:  # then the next lap enrols them
            enrol_newcomers(record, [visit.tag for visit in barn.truth()], datetime.now(UTC).date())


def _every_nest_is_seen(api: httpx.Client) -> bool:
    return all(nest["occupied"] is not None for nest in api.get("nests").raise_for_status().json()["items"])


def _play(barn: RealTimeBarn, farm: LocalSite, api: httpx.Client) -> list[Pair]:
    with tqdm(total=round(barn.script.duration_s), desc="Geese laying", unit="s", leave=False, disable=None) as bar:
        while not barn.finished:
            farm.tend()
            bar.update(int(min(time.time() - barn.began.timestamp(), barn.script.duration_s)) - bar.n)
    deadline_s = time.monotonic() + SETTLE_S
    while True:
        pairs = pair_up(barn.truth(), read_visits(api.get("visits.csv").raise_for_status().text))
        if not any(pair.fault for pair in pairs) or time.monotonic() > deadline_s:
            return pairs
        farm.tend()


def _report(pairs: Sequence[Pair]) -> int:
    print(f"{'nest':5} {'band':15} {'came':8} eggs  record")
    for pair in pairs:
        if visit := pair.true or pair.recorded:
            verdict = pair.fault or f"right, within {pair.error_s:.1f} s"
            print(f"{visit.nest:5} {visit.tag:15} {visit.start:%H:%M:%S} {visit.eggs!s:>4}  {verdict}")
    right = sum(not pair.fault for pair in pairs)
    print(f"{right} of {len(pairs)} simulated visits are recorded with the right bird and the right number of eggs.")
    return 0 if right == len(pairs) else 1
