"""A ring buffer of a stream's last GOPs (groups of pictures), held undecoded so that they can be replayed.

It also spots motion in the compressed domain: a GOP with unusually large packets shows that something moved.
"""

from collections import deque
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from av import Packet
from av.video.stream import VideoStream

KEEP_S = 20  # a band may be read, and a second look asked for, this long after a bird came
MAX_BUFFER_BYTES = 16 << 20  # bounds the memory of a camera with a high bit rate or very long GOPs
BASELINE_GOPS = 15  # the usual packet sizes are the medians over this many
MIN_BASELINE_GOPS = 4  # with fewer, nothing is known to be unusual
# Both ratios to the usual size lie beyond what noise or a sitter's head does to packets.
KEYFRAME_MOTION_RATIO = 1.15
DELTA_MOTION_RATIO = 2.0


class TimedPacket(NamedTuple):
    """A compressed picture, and its time in seconds since 1970."""

    time_s: float
    packet: "Packet[VideoStream]"


@dataclass(eq=False)
class Gop:
    """A group of pictures: a keyframe and the packets that depend on it."""

    start_s: float
    packets: list[TimedPacket] = field(default_factory=list)
    has_motion: bool = False
    """Whether its packets' sizes say that something moved, somewhere in the picture."""
    size_bytes: int = 0


class _PacketSizes(NamedTuple):
    """The sizes of a GOP's packets, in bytes. A delta is any packet but the keyframe."""

    keyframe: float
    mean_delta: float
    largest_delta: float


class PacketBuffer:
    """The last GOPs of one stream, oldest first. The last of them is still growing."""

    def __init__(self) -> None:
        self.gops: deque[Gop] = deque()
        self._recent_sizes: deque[_PacketSizes] = deque(maxlen=BASELINE_GOPS)

    def add(self, timed: TimedPacket) -> bool:
        """Adds a packet, and returns whether it began a GOP. One that comes before any keyframe is dropped."""
        is_keyframe = timed.packet.is_keyframe
        if is_keyframe:
            if self.gops:
                self._close(self.gops[-1])
            self.gops.append(Gop(timed.time_s))
        if self.gops:
            gop = self.gops[-1]
            gop.packets.append(timed)
            gop.size_bytes += timed.packet.size
        return is_keyframe

    def since(self, time_s: float) -> list[Gop]:
        """Returns the GOP that holds this moment, and all later ones."""
        gops = list(self.gops)
        started = [gop for gop in gops if gop.start_s <= time_s]
        first = max(len(started) - 1, 0)
        return gops[first:]

    def trim(self, needed_s: float) -> None:
        """Drops old GOPs, but not the one that holds `needed_s` unless the buffer is full."""
        size_bytes = sum(gop.size_bytes for gop in self.gops)
        oldest_needed_s = min(self.gops[-1].start_s - KEEP_S, needed_s)
        while len(self.gops) > 1:
            first_is_old = self.gops[1].start_s <= oldest_needed_s
            if not first_is_old and size_bytes <= MAX_BUFFER_BYTES:
                break
            size_bytes -= self.gops.popleft().size_bytes

    def _close(self, gop: Gop) -> None:
        keyframe, *deltas = (timed.packet.size for timed in gop.packets)
        sizes = _PacketSizes(keyframe, sum(deltas) / max(len(deltas), 1), max(deltas, default=0))
        if len(self._recent_sizes) >= MIN_BASELINE_GOPS:
            usual = _PacketSizes(*map(median, zip(*self._recent_sizes, strict=True)))
            if deltas:
                gop.has_motion = _deltas_show_motion(sizes, usual)
            else:  # a stream of keyframes alone
                gop.has_motion = _keyframe_shows_motion(sizes, usual)
        self._recent_sizes.append(sizes)


def _deltas_show_motion(sizes: _PacketSizes, usual: _PacketSizes) -> bool:
    mean_has_risen = sizes.mean_delta > DELTA_MOTION_RATIO * usual.mean_delta
    largest_has_risen = sizes.largest_delta > DELTA_MOTION_RATIO * usual.largest_delta
    return mean_has_risen or largest_has_risen


def _keyframe_shows_motion(sizes: _PacketSizes, usual: _PacketSizes) -> bool:
    return not usual.keyframe / KEYFRAME_MOTION_RATIO <= sizes.keyframe <= usual.keyframe * KEYFRAME_MOTION_RATIO
