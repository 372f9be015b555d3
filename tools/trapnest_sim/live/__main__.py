"""Plays a barn's cameras and readers, in a process of their own: `python -m trapnest_sim.live FOLDER`.

One thread serves all the cameras, earliest deadline first.
"""

import heapq
import sys
import time
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

import cv2
from pydantic import TypeAdapter

from trapnest_sim.live.cameras import DemuxedClip, DrawnCamera, LoopedCamera, ScriptClock
from trapnest_sim.live.plan import PLAN_FILE, READY_FILE, START_FILE, PlaybackPlan, ReaderWiring, wire_readers
from trapnest_sim.readers import ReaderLine, SimulatedReader


def play(folder: Path) -> None:
    """Plays the plan in the folder until the process is ended."""
    plan = TypeAdapter(PlaybackPlan).validate_json((folder / PLAN_FILE).read_bytes())
    clock = ScriptClock()
    _read_start_time(folder, clock)
    cameras = _open_cameras(plan, clock)
    with ExitStack() as stack:
        for line in _reader_lines(plan, clock):
            stack.enter_context(line)
        deadlines = sorted((camera.send(time.time()), number) for number, camera in enumerate(cameras))
        (folder / READY_FILE).touch()
        while True:
            due_s, number = deadlines[0]
            wait_s = due_s - time.time()
            if wait_s > 0:
                time.sleep(wait_s)
            _read_start_time(folder, clock)
            next_due_s = cameras[number].send(time.time())
            heapq.heapreplace(deadlines, (next_due_s, number))


def _read_start_time(folder: Path, clock: ScriptClock) -> None:
    if clock.began_s is None and (folder / START_FILE).exists():
        clock.began_s = float((folder / START_FILE).read_text())


def _open_cameras(plan: PlaybackPlan, clock: ScriptClock) -> list[DrawnCamera | LoopedCamera]:
    load_clip = cache(DemuxedClip)
    cameras: list[DrawnCamera | LoopedCamera] = []
    for camera_plan in plan.cameras:
        url = plan.url(camera_plan)
        if camera_plan.clip:
            cameras.append(LoopedCamera(camera_plan, url, clock, load_clip(camera_plan.clip)))
        else:
            cameras.append(DrawnCamera(camera_plan, url, clock, plan.encoding))
    return cameras


def _reader_lines(plan: PlaybackPlan, clock: ScriptClock) -> list[ReaderLine]:
    lines = []
    for line, port in enumerate(plan.line_ports):
        on_line = [wiring for wiring in wire_readers(plan.cameras) if wiring.line == line]
        readers = {wiring.unit: SimulatedReader(partial(_band_on_antenna, wiring, clock)) for wiring in on_line}
        lines.append(ReaderLine(port, readers))
    return lines


def _band_on_antenna(wiring: ReaderWiring, clock: ScriptClock) -> str | None:
    elapsed_s = clock.elapsed_s(time.time()) + wiring.camera_plan.offset_s
    return wiring.camera_plan.script.band(wiring.nest, elapsed_s)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    play(Path(sys.argv[1]))
