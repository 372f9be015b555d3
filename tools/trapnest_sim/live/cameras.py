"""Simulates cameras that publish to an RTSP server by the wall clock: one draws and encodes, the other loops a file."""

from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import OutputContainer

from trapnest_sim.drawing import BarnScene
from trapnest_sim.live.plan import BEFORE_START_S, CameraPlan
from trapnest_sim.video import Encoding, encode

_RTP_TIME_BASE = Fraction(1, 90_000)  # seconds in a tick of RTP's video clock


@dataclass
class ScriptClock:
    """Turns the wall clock's time into the time since the scripts began."""

    began_s: float | None = None
    """When the scripts began, in seconds since 1970."""

    def elapsed_s(self, now_s: float) -> float:
        if self.began_s is None:
            return BEFORE_START_S - now_s % 1  # not quite still, so that the sensor's noise goes on
        return now_s - self.began_s


def _open_rtsp_output(url: str) -> OutputContainer:
    return av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"})


class DrawnCamera:
    """A camera that draws and encodes each frame when it is due."""

    def __init__(self, plan: CameraPlan, url: str, clock: ScriptClock, encoding: Encoding) -> None:
        self._script = plan.script
        self._clock = clock
        self._fps = encoding.fps
        self._gop_frames = encoding.keyframe_interval
        self._scene = BarnScene(plan.camera, encoding.size)
        self._scene.frame(BEFORE_START_S)  # painting the barn takes a while, and must not hold up the stream
        self._output = _open_rtsp_output(url)
        self._stream = encoding.add_stream(self._output)
        self._first_frame_s: float | None = None
        self._last_number = -1

    def send(self, now_s: float) -> float:
        """Sends the frame that is due, dropping any that were missed. Returns when the next is due."""
        if self._first_frame_s is None:
            self._first_frame_s = now_s
        due_number = int((now_s - self._first_frame_s) * self._fps)
        number = max(due_number, self._last_number + 1)
        starts_gop = number // self._gop_frames != self._last_number // self._gop_frames
        self._last_number = number
        elapsed_s = self._clock.elapsed_s(self._first_frame_s + number / self._fps)
        _, time_s = self._script.lap(elapsed_s)
        encode(self._output, self._stream, self._scene.frame(time_s), number, keyframe=starts_gop)
        return self._first_frame_s + (number + 1) / self._fps


class _ClipPacket(NamedTuple):
    """One encoded frame of a clip, with its times in the clip's time base."""

    data: bytes
    dts: int
    pts: int
    keyframe: bool


class DemuxedClip:
    """A video file's packets, held once in memory for all the cameras that show it."""

    def __init__(self, path: Path) -> None:
        self._file = av.open(path)
        self.stream = self._file.streams.video[0]
        self.time_base = self.stream.time_base or _RTP_TIME_BASE
        self.packets = [
            _ClipPacket(bytes(packet), packet.dts or 0, packet.pts or 0, packet.is_keyframe)
            for packet in self._file.demux(self.stream)
            if packet.size
        ]

    def keyframe_before(self, time_s: float) -> int:
        """Returns the index of the last keyframe at or before a time."""
        end = bisect_right(self.packets, time_s / self.time_base, key=lambda packet: packet.dts)
        return max((index for index in range(end) if self.packets[index].keyframe), default=0)


class LoopedCamera:
    """A camera that sends a clip's packets over and over, with timestamps that keep rising. It encodes nothing."""

    def __init__(self, plan: CameraPlan, url: str, clock: ScriptClock, clip: DemuxedClip) -> None:
        self._plan = plan
        self._clock = clock
        self._clip = clip
        self._tick_s = float(clip.time_base)
        self._ticks_per_lap = round(plan.script.duration_s / self._tick_s)
        self._output = _open_rtsp_output(url)
        self._stream = self._output.add_stream_from_template(clip.stream)
        self._next_number: int | None = None  # counts packets through all laps

    def send(self, now_s: float) -> float:
        """Sends every packet that is due. Returns when the next is."""
        elapsed_s = self._clock.elapsed_s(now_s) + self._plan.offset_s
        packets = self._clip.packets
        if self._next_number is None:
            lap, time_s = self._plan.script.lap(elapsed_s)
            self._next_number = lap * len(packets) + self._clip.keyframe_before(time_s)
        while True:
            lap, index = divmod(self._next_number, len(packets))
            shift_ticks = lap * self._ticks_per_lap
            wait_s = (packets[index].dts + shift_ticks) * self._tick_s - elapsed_s
            if wait_s > 0:
                return now_s + wait_s
            self._send_packet(packets[index], shift_ticks)
            self._next_number += 1

    def _send_packet(self, stored: _ClipPacket, shift_ticks: int) -> None:
        packet = av.Packet(stored.data)
        packet.stream = self._stream
        packet.time_base = self._clip.time_base
        packet.is_keyframe = stored.keyframe
        packet.dts = stored.dts + shift_ticks
        packet.pts = stored.pts + shift_ticks
        self._output.mux(packet)
