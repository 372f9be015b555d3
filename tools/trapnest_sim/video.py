"""Encodes a camera's script as a security camera would."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal, cast

import av
import cv2
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from trapnest_sim.drawing import BarnScene
from trapnest_sim.drawing.scene import SIZE
from trapnest_sim.drawing.sprite import Pixels
from trapnest_sim.script import CameraScript


@dataclass(frozen=True)
class Encoding:
    size: tuple[int, int] = SIZE
    fps: int = 25
    codec: Literal["h264", "h265"] = "h264"
    keyframe_s: float = 2.0
    bitrate_kbps: int = 2000
    """The rate where it is constant, and otherwise the ceiling."""
    constant_bitrate: bool = False
    quality: int = 26
    """The encoder's rate factor, where the rate varies. Lower is better."""
    b_frames: int = 0
    preset: str = "ultrafast"
    """Cheapest to make. From "superfast" up, H.264 has CABAC and deblocking, which cost more to decode."""

    @property
    def keyframe_interval(self) -> int:
        return max(round(self.keyframe_s * self.fps), 1)

    def add_stream(self, container: OutputContainer) -> VideoStream:
        interval, rate = self.keyframe_interval, self.bitrate_kbps
        settings = f"keyint={interval}:min-keyint={interval}:scenecut=0:open-gop=0:bframes={self.b_frames}"
        settings += f":vbv-maxrate={rate}:vbv-bufsize={rate}:repeat-headers=1"
        settings += f":bitrate={rate}" if self.constant_bitrate else f":crf={self.quality}"
        options = {"preset": self.preset, "forced-idr": "1"} | ({} if self.b_frames else {"tune": "zerolatency"})
        if self.codec == "h264":
            options["x264-params"] = settings
        else:
            options["x265-params"] = f"{settings}:pools=none:frame-threads=1:log-level=error"
        encoder = "libx264" if self.codec == "h264" else "libx265"
        stream = cast(VideoStream, container.add_stream(encoder, self.fps, options))
        stream.width, stream.height = self.size
        stream.pix_fmt = "yuv420p"
        stream.codec_context.thread_count = 1
        stream.codec_context.time_base = Fraction(1, self.fps)
        return stream


def encode(
    container: OutputContainer, stream: VideoStream, picture: Pixels, number: int, *, keyframe: bool = False
) -> None:
    planes: Pixels = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
    frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
    frame.pts = number
    frame.pict_type = PictureType.I if keyframe else PictureType.NONE
    container.mux(stream.encode(frame))


def write_pictures(pictures: Iterable[Pixels], path: Path, encoding: Encoding) -> None:
    """The pictures are rows of blue, green and red bytes, of the encoding's size."""
    with av.open(path, "w") as container:
        stream = encoding.add_stream(container)
        for number, picture in enumerate(pictures):
            encode(container, stream, picture, number)
        container.mux(stream.encode(None))


def write_video(camera: CameraScript, duration_s: float, path: Path, encoding: Encoding | None = None) -> None:
    """The file's first frame is the script's second 0."""
    encoding = encoding or Encoding()
    scene = BarnScene(camera, encoding.size)
    frames = (scene.frame(number / encoding.fps) for number in range(round(duration_s * encoding.fps)))
    write_pictures(frames, path, encoding)
