"""What the live counter notices about its barns' clocks and disk. None of it reaches the rules."""

import time
from collections.abc import Iterable
from pathlib import Path

from trapnest import topics
from trapnest.clocks import ROUND_S, ClockSkewDetector
from trapnest.disk import measure_disk
from trapnest.messages import Detections, ServiceProblem, TagRead
from trapnest.site import Barn
from trapnest.topics import Event

_MOST = 100


class Troubles:
    """`disk` is given on a barn box, whose disk the office cannot see."""

    def __init__(self, barns: list[Barn], disk: Path | None) -> None:
        self._clocks = {barn.id: ClockSkewDetector() for barn in barns}
        self._devices = {barn.id: {device.id for device in (*barn.cameras, *barn.nests)} for barn in barns}
        self._disk = disk
        self._due_s = 0.0
        self._found: list[ServiceProblem] = []

    def note(self, events: Iterable[Event]) -> None:
        now_s = time.time()
        for channel, barn, device, message in events:
            if isinstance(message, Detections | TagRead) and device in self._devices.get(barn, ()):
                kind = "reader " if channel is topics.TAG else ""
                self._clocks[barn].leads_s[f"{barn}/{kind}{device}"] = message.time.timestamp() - now_s

    def found(self) -> list[ServiceProblem]:
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + ROUND_S
            self._found = [*self._disk_troubles(), *self._clock_troubles()][:_MOST]
        return self._found

    def _disk_troubles(self) -> Iterable[ServiceProblem]:
        if self._disk and self._clocks and (disk := measure_disk(self._disk)).filling:
            yield ServiceProblem(kind="disk_filling", subject=min(self._clocks), amount=round(disk.free_mb, -1))

    def _clock_troubles(self) -> Iterable[ServiceProblem]:
        for clocks in self._clocks.values():
            for device, lead_s in clocks.wrong().items():
                yield ServiceProblem(kind="wrong_clock", subject=device, amount=round(lead_s / 60) * 60)
