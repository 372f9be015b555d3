"""Compresses a nest's band reads into runs, by run-length encoding."""

from bisect import insort
from dataclasses import dataclass

RUN_GAP_S = 12.0  # readers repeat a band every 2 to 5 s
SURE_READS = 3  # a passer's band is read once or twice
SKEW_S = 2.0  # between the camera's clock and the reader's


@dataclass(slots=True)
class ReadRun:
    """Reads of one band in quick succession."""

    tag: str
    first: float
    last: float
    reads: int


def add_read(runs: list[ReadRun], time: float, tag: str) -> ReadRun | None:
    """Returns the run that grew, or None if the read told nothing new."""
    for run in reversed(runs):
        if run.tag == tag and run.first - RUN_GAP_S <= time:
            if time > run.last + RUN_GAP_S:
                break
            if run.first <= time <= run.last:
                return None
            run.first, run.last = min(run.first, time), max(run.last, time)
            run.reads += 1
            return run
    insort(runs, run := ReadRun(tag, time, time, 1), key=lambda run: run.first)
    return run


def runs_within(runs: list[ReadRun], start: float, end: float) -> list[ReadRun]:
    """Returns the runs, cut to the interval. A run that only grazes it belongs to the bird before or after."""
    start, end = start - SKEW_S, end + SKEW_S
    inside = []
    for run in runs:
        if run.first > end or run.last < start:
            continue
        first, last = max(run.first, start), min(run.last, end)
        if last - first == run.last - run.first:
            inside.append(run)
        elif last - first >= min(2 * SKEW_S + 1, (run.last - run.first) / 2):
            inside.append(
                ReadRun(run.tag, first, last, round(run.reads * (last - first) / (run.last - run.first)) or 1)
            )
    return inside


def by_band(runs: list[ReadRun]) -> list[ReadRun]:
    """Returns one run for each band, the most read first."""
    bands: dict[str, ReadRun] = {}
    for run in runs:
        if band := bands.get(run.tag):
            band.first, band.last = min(band.first, run.first), max(band.last, run.last)
            band.reads += run.reads
        else:
            bands[run.tag] = ReadRun(run.tag, run.first, run.last, run.reads)
    return sorted(bands.values(), key=lambda band: -band.reads)
