"""Measures messages a CPU second through `trapnest replay`, start-up included, beside only parsing the file."""

import json
import lzma
import subprocess
import sys
import time
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.resource_usage import ended_children_cpu_s
from trapnest.recording import write_recording
from trapnest_counter.counter import METHODS
from trapnest_sim.flock import SCENARIOS, SimulatedSeason

SEASONS = {
    "6 nests, 5 days": replace(SCENARIOS["geese"], days=5),
    "6 nests, 50 days": replace(SCENARIOS["geese"], days=50),
    "150 nests, 2 days": replace(SCENARIOS["geese"], days=2, nests=150, birds=750),
}


def parse_only(recording: Path) -> tuple[int, float]:
    """Returns the number of messages, and the CPU seconds that reading them as JSON takes."""
    began_s = time.process_time()
    with lzma.open(recording) if recording.suffix == ".xz" else recording.open("rb") as file:
        messages = sum(1 for line in file if json.loads(line))
    return messages, time.process_time() - began_s


def replay(recording: Path, site: Path, method: str, out: Path) -> tuple[float, float]:
    """Runs the command, and returns its CPU seconds and its peak of memory in megabytes."""
    command = [sys.executable, "-m", "trapnest_cli", "replay", recording, "--site", site, "--method", method]
    before_s = ended_children_cpu_s()
    memory = 0
    with subprocess.Popen([*map(str, command), "--out", str(out)], stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            memory = max(memory, psutil.Process(child.pid).memory_info().rss)
            time.sleep(0.2)
    if child.returncode:
        raise SystemExit(f"replay failed on {recording}")
    return ended_children_cpu_s() - before_s, memory / 1e6


def report(name: str, recording: Path, site: Path, out: Path) -> None:
    messages, parsing_s = parse_only(recording)
    for method in METHODS:
        cpu_s, memory_mb = replay(recording, site, method, out)
        figures = f"{messages / cpu_s:,.0f} | {cpu_s / parsing_s:.1f} | {memory_mb:.0f}"
        print(f"| {name} | {messages:,} | {method} | {figures} |", flush=True)


def report_simulated(out: Path) -> None:
    for name, scenario in SEASONS.items():
        season = SimulatedSeason(scenario)
        write_recording(out / "recording.jsonl", season.events())
        (out / "site.yaml").write_text(season.site.model_dump_json(exclude_unset=True))
        report(name, out / "recording.jsonl", out / "site.yaml", out)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="each with recording.jsonl.xz and site.yaml")
    args = parser.parse_args()
    print("| Recording | Messages | Method | Messages a second | Times the cost of `json.loads` | MB |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        out = Path(scratch)
        for folder in args.folders:
            report(folder.name, folder / "recording.jsonl.xz", folder / "site.yaml", out)
        if not args.folders:
            report_simulated(out)


if __name__ == "__main__":
    main()
