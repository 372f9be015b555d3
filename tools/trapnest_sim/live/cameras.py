"""Cameras that publish to an RTSP server by the wall clock: one draws and encodes, the other loops a file."""

from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import OutputContainer

from trapnest_sim.drawing import BarnScene
from trapnest_sim.live.plan import BEFORE_S, Part
from trapnest_sim.video import Encoding, encode


@dataclass
class Clock:
    began_s: float | None = None
    """When the scripts began, in seconds since 1970."""

    def elapsed_s(self, now_s: float) -> float:
        if self.began_s is None:
            return BEFORE_S - now_s % 1  # not quite still, so that the sensor's noise goes on
        return now_s - self.began_s


def _publisher(url: str) -> OutputContainer:
    return av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"})


class DrawnCamera:
    def __init__(self, part: Part, url: str, clock: Clock, encoding: Encoding) -> None:
        self._script, self._clock, self._fps = part.script, clock, encoding.fps
        self._frames_per_keyframe = encoding.keyframe_interval
        self._scene = BarnScene(part.camera, encoding.size)
        self._scene.frame(BEFORE_S)  # painting the barn takes a while, and must not hold up the stream
        self._output = _publisher(url)
        self._stream = encoding.add_stream(self._output)
        self._first_s: float | None = None
        self._number = -1

    def send(self, now_s: float) -> float:
        """Send the frame that is due, dropping any that were missed. Returns when the next is due."""
        self._first_s = self._first_s or now_s
        last, self._number = self._number, max(int((now_s - self._first_s) * self._fps), self._number + 1)
        _, time_s = self._script.lap(self._clock.elapsed_s(self._first_s + self._number / self._fps))
        keyframe = self._number // self._frames_per_keyframe != last // self._frames_per_keyframe
        encode(self._output, self._stream, self._scene.frame(time_s), self._number, keyframe=keyframe)
        return self._first_s + (self._number + 1) / self._fps


class _Stored(NamedTuple):
    data: bytes
    dts: int
    pts: int
    keyframe: bool


class Reel:
    """A file's packets, held once for all the cameras that show it."""

    def __init__(self, path: Path) -> None:
        self._file = av.open(path)
        self.stream = self._file.streams.video[0]
        self.tick_s = self.stream.time_base or Fraction(1, 90_000)
        packets = (packet for packet in self._file.demux(self.stream) if packet.size)
        self.packets = [_Stored(bytes(p), p.dts or 0, p.pts or 0, p.is_keyframe) for p in packets]

    def keyframe_before(self, time_s: float) -> int:
        after = bisect_right(self.packets, time_s / self.tick_s, key=lambda packet: packet.dts)
        return max((place for place in range(after) if self.packets[place].keyframe), default=0)


class LoopedCamera:
    def __init__(self, part: Part, url: str, clock: Clock, reel: Reel) -> None:
        self._part, self._clock, self._reel = part, clock, reel
        self._tick_s = float(reel.tick_s)
        self._ticks_per_lap = round(part.script.duration_s / self._tick_s)
        self._output = _publisher(url)
        self._stream = self._output.add_stream_from_template(reel.stream)
        self._next: int | None = None

    def send(self, now_s: float) -> float:
        """Send every packet that is due. Returns when the next is."""
        elapsed_s, packets = self._clock.elapsed_s(now_s) + self._part.offset_s, self._reel.packets
        if self._next is None:
            lap, time_s = self._part.script.lap(elapsed_s)
            self._next = lap * len(packets) + self._reel.keyframe_before(time_s)
        while True:
            lap, place = divmod(self._next, len(packets))
            stored, shift = packets[place], lap * self._ticks_per_lap
            if (wait_s := (stored.dts + shift) * self._tick_s - elapsed_s) > 0:
                return now_s + wait_s
            packet = av.Packet(stored.data)
            packet.stream, packet.time_base, packet.is_keyframe = self._stream, self._reel.tick_s, stored.keyframe
            packet.dts, packet.pts = stored.dts + shift, stored.pts + shift
            self._output.mux(packet)
            self._next += 1
