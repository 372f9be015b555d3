"""Starts and stops a simulated barn, and knows what truly happened in it."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count
from pathlib import Path
from typing import Self

import yaml
from pydantic import TypeAdapter

from trapnest_host.ports import free_port
from trapnest_host.supervisor import Process, Supervisor
from trapnest_sim.drawing import BarnScene
from trapnest_sim.drawing.sprite import Pixels
from trapnest_sim.live.cameras import Clock
from trapnest_sim.live.plan import BEGAN, PLAN, READY, Part, Plan, wiring
from trapnest_sim.live.rtsp import rtsp_server
from trapnest_sim.script import CameraScript, Script, ScriptedVisit, band, nest_id
from trapnest_sim.video import Encoding

LIVE_ENCODING = Encoding(fps=10, keyframe_s=1, bitrate_kbps=4000)
_GOLDEN = 0.618034  # multiples of it spread evenly, however many there are


class _Barn:
    """A context manager. Enter it from a thread that outlives it, as `Supervisor` requires."""

    def __init__(self, parts: tuple[Part, ...], folder: Path, encoding: Encoding, timezone: str) -> None:
        self._folder = folder.absolute()
        self.site_path = self._folder / "site.yaml"
        lines = tuple(f"rtu+tcp://127.0.0.1:{free_port()}" for _ in {wired.line for wired in wiring(parts)})
        self._plan, self._timezone = Plan(parts, encoding, free_port(), lines), timezone
        self._supervisor = Supervisor(self._folder / "logs")
        self._clock = Clock()

    def __enter__(self) -> Self:
        folder, plan = self._folder, self._plan
        self.site_path.write_text(yaml.safe_dump(plan.site(self._timezone), sort_keys=False, default_flow_style=None))
        (folder / PLAN).write_bytes(TypeAdapter(Plan).dump_json(plan))
        (folder / READY).unlink(missing_ok=True)
        self._announce_beginning()
        command = [sys.executable, "-m", __package__, str(folder)]
        with ExitStack() as on_failure:
            on_failure.enter_context(self._supervisor)
            self._supervisor.start(rtsp_server(folder, plan.rtsp_port))
            self._supervisor.start(
                Process("barn", command, {"OPENBLAS_NUM_THREADS": "1"}, ready=(folder / READY).exists)
            )
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.__exit__()

    @property
    def pids(self) -> dict[str, int]:
        return self._supervisor.pids

    @property
    def began(self) -> datetime:
        if self._clock.began_s is None:
            raise RuntimeError("the barn has not begun")
        return datetime.fromtimestamp(self._clock.began_s, UTC)

    def tend(self) -> None:
        """Restart the server or the cameras if they have died. They take up the script where the clock has got to."""
        self._supervisor.tend()

    def _announce_beginning(self) -> None:
        if self._clock.began_s is None:
            (self._folder / BEGAN).unlink(missing_ok=True)
        else:
            (draft := self._folder / f"{BEGAN}.new").write_text(repr(self._clock.began_s))
            draft.replace(self._folder / BEGAN)

    def _visits(self, until: datetime) -> list[ScriptedVisit]:
        laps = (part.script.truth(self.began - timedelta(seconds=part.offset_s), until) for part in self._plan.parts)
        return sorted((visit for visits in laps for visit in visits), key=lambda visit: visit.start)


class RealTimeBarn(_Barn):
    """Draws and encodes a script as it goes. Its cameras show the barn without geese until `begin`."""

    def __init__(self, script: Script, folder: Path, encoding: Encoding = LIVE_ENCODING, timezone: str = "UTC") -> None:
        parts = tuple(Part(replace(script, cameras=(camera,))) for camera in script.cameras)
        super().__init__(parts, folder, encoding, timezone)
        self.script = script
        cameras = {camera.id: camera for camera in script.cameras}
        self._scene = cache(lambda camera: BarnScene(cameras[camera], encoding.size))

    def begin(self) -> None:
        self._clock.began_s = time.time()
        self._announce_beginning()

    @property
    def finished(self) -> bool:
        """Never, where the script repeats."""
        return not self.script.repeats and self._clock.elapsed_s(time.time()) >= self.script.duration_s

    def truth(self) -> list[ScriptedVisit]:
        """Every visit of the script, those still to come included; where it repeats, to the end of this lap."""
        return self._visits(datetime.now(UTC))

    def picture(self, camera: str) -> Pixels:
        """What a camera sees now, as rows of blue, green and red bytes."""
        return self._scene(camera).frame(self.script.lap(self._clock.elapsed_s(time.time()))[1])


@dataclass(frozen=True)
class Clip:
    """A video file, and the script that it shows from its first frame to its last."""

    path: Path
    camera: CameraScript
    duration_s: float


class LoopedBarn(_Barn):
    """Many cameras for little CPU: each loops one of the clips from its own offset, with its own nests and geese."""

    def __init__(self, clips: Sequence[Clip], cameras: int, folder: Path, timezone: str = "UTC") -> None:
        parts = tuple(_looped_part(clips[number % len(clips)], number) for number in range(cameras))
        super().__init__(parts, folder, LIVE_ENCODING, timezone)

    def __enter__(self) -> Self:
        self._clock.began_s = time.time()
        return super().__enter__()

    def truth(self, since: datetime | None = None, until: datetime | None = None) -> list[ScriptedVisit]:
        """The visits that overlap a span, by default from the barn's start until now. Some reach beyond it."""
        since, until = since or self.began, until or datetime.now(UTC)
        return [visit for visit in self._visits(until) if visit.end > since and visit.start < until]


def _looped_part(clip: Clip, number: int) -> Part:
    geese = count(1)
    nests = tuple(
        replace(
            nest,
            id=nest_id(number, place),
            visits=tuple(replace(stay, tag=band(number + 1, next(geese))) for stay in nest.visits),
        )
        for place, nest in enumerate(clip.camera.nests)
    )
    script = Script((replace(clip.camera, id=f"cam{number + 1}", nests=nests),), clip.duration_s, repeats=True)
    return Part(script, clip.path.absolute(), number * _GOLDEN % 1 * clip.duration_s)
