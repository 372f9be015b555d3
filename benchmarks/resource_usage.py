"""Measures the time that other processes take."""

import resource
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil


class CommandTime(NamedTuple):
    """What one run of a command took, in seconds."""

    wall_s: float
    cpu_s: float


def run_trapnest(*arguments: object) -> CommandTime:
    """Runs and times a whole command, start-up included. What it prints goes to standard error."""
    began_s = time.monotonic()
    cpu_before_s = ended_children_cpu_s()
    subprocess.run([sys.executable, "-m", "trapnest_cli", *map(str, arguments)], check=True, stdout=sys.stderr)
    return CommandTime(time.monotonic() - began_s, ended_children_cpu_s() - cpu_before_s)


def ended_children_cpu_s() -> float:
    """Returns the CPU time of all this process's children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def own_cpu_s(process: psutil.Process) -> float:
    """Returns a process's CPU time, without its children's."""
    times = process.cpu_times()
    return times.user + times.system


def process_tree(pid: int) -> list[psutil.Process]:
    """Returns a process and all its descendants."""
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def tree_cpu_s(pids: Mapping[str, int]) -> dict[str, float]:
    """Returns each named process's CPU time, with that of its descendants, living or ended."""
    totals_s = dict.fromkeys(pids, 0.0)
    for name, pid in pids.items():
        for process in process_tree(pid):
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                totals_s[name] += times.user + times.system + times.children_user + times.children_system
    return totals_s
