"""The streams that are measured.

Encoding costs more than everything that is measured, so 100 s of each are encoded, in ten-second pieces, and a stream
is those pieces in order with the uneventful ones repeated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import av
import cv2
import numpy as np

from trapnest.geometry import Polygon
from trapnest.pixels import Image
from trapnest.vision.pictures import read_picture
from trapnest_sim.drawing import BarnScene
from trapnest_sim.script import CameraScript, NestScript, PasserBy, ScriptedStay, band, polygon
from trapnest_sim.video import Encoding, write_pictures

PIECE_S = 10
REAL_STILLS = Path(__file__).resolve().parents[3] / "shared/data/two-nests/frames"
_STILL_NESTS = [[(x, 0.05), (x + 0.45, 0.05), (x + 0.45, 0.97), (x, 0.97)] for x in (0.03, 0.53)]
# The nests before a hen, with her, and after. She comes and goes when the drawn goose does.
_STILLS = ((0, "2016-06-17_1330"), (15, "2016-06-17_1430"), (74, "2016-06-16_1200"))

# Which piece comes when, in ten minutes. Piece 1 has an entry, 4 a changeover, 7 an exit, 8 a passer, 9 a collection.
MORNING = (*[0] * 8, 1, *[2, 3] * 9, 4, *[5, 6] * 9, 7, 8, 9, *[0] * 11)
NIGHT = (0, 1, 2) * 20


def _script(visits: Sequence[ScriptedStay], *, infrared: bool = False, busy: bool = True) -> CameraScript:
    nests = (
        NestScript("n01", 0, tuple(visits), (94.0,) if busy else ()),
        NestScript("n02", 2),
        NestScript("n03", 1),
    )
    passers = (PasserBy(band(1, 9), 80.5),) if busy else ()
    return CameraScript("cam1", nests, seed=7, infrared=infrared, passers_by=passers)


TWO_VISITS = _script([ScriptedStay(band(1, 1), 14.6, 43.7, 1), ScriptedStay(band(1, 2), 45.7, 74.3, 1)])
ONE_VISIT = _script([ScriptedStay(band(1, 1), 14.6, 74.3, 1)])
NO_VISIT = _script([], infrared=True, busy=False)


@dataclass(frozen=True)
class Stream:
    name: str
    script: CameraScript
    encoding: Encoding
    order: tuple[int, ...] = MORNING
    real: bool = False
    """Made from real stills with sensor noise, not drawn."""

    @property
    def duration_s(self) -> int:
        return PIECE_S * len(self.order)

    @property
    def source_s(self) -> int:
        return PIECE_S * (max(self.order) + 1)

    @property
    def polygons(self) -> dict[str, Polygon]:
        shapes = _STILL_NESTS if self.real else map(polygon, range(3))
        return {f"n{place + 1:02d}": shape for place, shape in enumerate(shapes)}

    def __str__(self) -> str:
        form = self.encoding
        rate = "CBR" if form.constant_bitrate else "VBR"
        return f"{self.name}, {form.size[1]}p {form.codec} {rate}, keys {form.keyframe_s:g} s"

    def sub_stream(self) -> "Stream":
        small = replace(self.encoding, size=(640, 640 * self.encoding.size[1] // self.encoding.size[0] // 2 * 2))
        return replace(self, encoding=replace(small, fps=5, codec="h264", bitrate_kbps=300))

    def spliced_script(self) -> CameraScript:
        """What happens in the whole stream. Each event's piece comes once."""

        def moved(time_s: float) -> float:
            return PIECE_S * self.order.index(int(time_s // PIECE_S)) + time_s % PIECE_S

        def stay(visit: ScriptedStay) -> ScriptedStay:
            return replace(visit, start_s=moved(visit.start_s), end_s=moved(visit.end_s))

        nests = (replace(nest, visits=tuple(map(stay, nest.visits))) for nest in self.script.nests)
        return replace(self.script, nests=tuple(nests))

    def source(self, cache: Path) -> Path:
        """Each piece once."""
        path = cache / f"{self}, {self.encoding.fps} fps, source.mp4"
        if not path.exists():
            write_pictures(self._pictures(), draft := cache / f"draft {path.name}", self.encoding)
            draft.rename(path)
        return path

    def whole(self, cache: Path) -> Path:
        path = cache / f"{self}, {self.encoding.fps} fps.mp4"
        if not path.exists():
            _splice(self.source(cache), self.order, draft := cache / f"draft {path.name}")
            draft.rename(path)
        return path

    def _pictures(self) -> Iterator[Image]:
        times_s = (number / self.encoding.fps for number in range(self.source_s * self.encoding.fps))
        if not self.real:
            yield from map(BarnScene(self.script, self.encoding.size).frame, times_s)
            return
        paths = [(at_s, REAL_STILLS / f"EggCheck_image_{name}.jpg") for at_s, name in _STILLS]
        stills = [(at_s, cv2.resize(read_picture(path), self.encoding.size)) for at_s, path in paths]
        rng, size = np.random.default_rng(0), stills[0][1].size
        noise = rng.normal(0, 3, 2 * size).round().astype(np.int8)
        for time_s in times_s:
            still, offset = [still for at_s, still in stills if at_s <= time_s][-1], rng.integers(size)
            yield np.asarray(cv2.add(still, noise[offset : offset + size].reshape(still.shape), dtype=cv2.CV_8U))


def _splice(source: Path, order: Sequence[int], out: Path) -> None:
    with av.open(source) as reader, av.open(out, "w") as writer:
        stream = reader.streams.video[0]
        copy, tick_s = writer.add_stream_from_template(stream), stream.time_base or 1
        ticks = round(PIECE_S / tick_s)
        packets = (packet for packet in reader.demux(stream) if packet.size)
        pieces = [list(piece) for _, piece in groupby(packets, lambda packet: (packet.pts or 0) // ticks)]
        for place, piece in enumerate(order):
            for original in pieces[piece]:
                packet = av.Packet(bytes(original))
                packet.stream, packet.time_base, packet.is_keyframe = copy, original.time_base, original.is_keyframe
                packet.pts = packet.dts = (original.pts or 0) + (place - piece) * ticks
                writer.mux(packet)


USUAL = Encoding(preset="superfast", constant_bitrate=True)
_FULL_HD = replace(USUAL, size=(1920, 1080), bitrate_kbps=4000)
_H265 = replace(USUAL, codec="h265", preset="ultrafast", bitrate_kbps=1200)

BUSY = Stream("busy morning", TWO_VISITS, USUAL)
QUIET = Stream("quiet night", NO_VISIT, USUAL, NIGHT)
SINGLE = Stream("one visit", ONE_VISIT, USUAL)
STREAMS = (
    SINGLE,
    QUIET,
    BUSY,
    replace(BUSY, encoding=replace(USUAL, keyframe_s=10, constant_bitrate=False)),
    replace(BUSY, encoding=replace(_FULL_HD, keyframe_s=1, constant_bitrate=False)),
    replace(BUSY, encoding=_H265),
    replace(QUIET, encoding=replace(_H265, size=_FULL_HD.size, keyframe_s=10, constant_bitrate=False)),
    replace(SINGLE, name="real stills", real=True),
)
"""Between them: both paces, sizes, codecs and kinds of bit rate, the three keyframe spacings, and both scenes."""
