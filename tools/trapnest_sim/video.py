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
from trapnest_sim.drawing.scene import DEFAULT_SIZE
from trapnest_sim.drawing.sprite import Pixels
from trapnest_sim.script import CameraScript


@dataclass(frozen=True)
class Encoding:
    """The settings of a simulated camera's video encoder."""

    size: tuple[int, int] = DEFAULT_SIZE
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
    """The default is the cheapest. From "superfast" up, H.264 has CABAC and deblocking, which cost more to decode."""

    @property
    def keyframe_interval(self) -> int:
        """The length of a group of pictures (GOP), in frames."""
        return max(round(self.keyframe_s * self.fps), 1)

    def add_stream(self, container: OutputContainer) -> VideoStream:
        """Adds a video stream with these settings, which encodes on one thread."""
        options = {"preset": self.preset, "forced-idr": "1"}
        if not self.b_frames:
            options["tune"] = "zerolatency"
        if self.codec == "h264":
            encoder = "libx264"
            options["x264-params"] = self._encoder_parameters()
        else:
            encoder = "libx265"
            options["x265-params"] = f"{self._encoder_parameters()}:pools=none:frame-threads=1:log-level=error"
        stream = cast(VideoStream, container.add_stream(encoder, self.fps, options))
        stream.width, stream.height = self.size
        stream.pix_fmt = "yuv420p"
        stream.codec_context.thread_count = 1
        stream.codec_context.time_base = Fraction(1, self.fps)
        return stream

    def _encoder_parameters(self) -> str:
        """Returns what x264 and x265 share: closed GOPs of a fixed length, and the rate control."""
        interval = self.keyframe_interval
        gop = f"keyint={interval}:min-keyint={interval}:scenecut=0:open-gop=0:bframes={self.b_frames}"
        ceiling = f"vbv-maxrate={self.bitrate_kbps}:vbv-bufsize={self.bitrate_kbps}"
        rate = f"bitrate={self.bitrate_kbps}" if self.constant_bitrate else f"crf={self.quality}"
        return f"{gop}:{ceiling}:repeat-headers=1:{rate}"


def encode(
    container: OutputContainer, stream: VideoStream, picture: Pixels, number: int, *, keyframe: bool = False
) -> None:
    """Encodes a picture as the stream's frame `number`, and writes the packets that are ready."""
    planes: Pixels = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
    frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
    frame.pts = number
    frame.pict_type = PictureType.I if keyframe else PictureType.NONE
    container.mux(stream.encode(frame))


def write_pictures(
    pictures: Iterable[Pixels], path: Path, encoding: Encoding, container_format: str | None = None
) -> None:
    """Writes a video file from BGR pictures of the encoding's size. By default its suffix gives its format."""
    with av.open(path, "w", container_format) as container:
        stream = encoding.add_stream(container)
        for number, picture in enumerate(pictures):
            encode(container, stream, picture, number)
        container.mux(stream.encode(None))


def write_video(camera: CameraScript, duration_s: float, path: Path, encoding: Encoding | None = None) -> None:
    """Draws a camera's script into a video file, whose first frame is the script's second 0."""
    encoding = encoding or Encoding()
    scene = BarnScene(camera, encoding.size)
    frames = (scene.frame(number / encoding.fps) for number in range(round(duration_s * encoding.fps)))
    write_pictures(frames, path, encoding)
