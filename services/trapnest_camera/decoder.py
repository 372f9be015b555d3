"""Turns packets into views, and lets no damaged picture through."""

from collections.abc import Iterable, Iterator

import av
from av.video.codeccontext import VideoCodecContext

from trapnest_camera.tape import Timed
from trapnest_camera.views import PictureView, view_of


class Decoder:
    def __init__(self, context: VideoCodecContext) -> None:
        self._context = context
        self._context.thread_count = 1  # more threads cost more in all, and hold pictures back
        self._damaged = False
        self.packets_decoded = 0

    def still(self, keyframe: Timed) -> PictureView | None:
        self.rewind()
        frames = [*self.frames([keyframe]), *self.drain()]
        return self.view(frames[0]) if frames else None

    def rewind(self) -> None:
        """The next packet must be a keyframe."""
        self._context.flush_buffers()

    def frames(self, packets: Iterable[Timed]) -> Iterator[av.VideoFrame]:
        """Damage smears every picture up to the next keyframe, so those are all withheld."""
        for time_s, packet in packets:
            packet.pts = round(time_s * 1000)  # comes out again with its picture, which may be later
            self._damaged = (self._damaged and not packet.is_keyframe) or packet.is_corrupt
            self.packets_decoded += 1
            yield from self._decode(packet)

    def drain(self) -> Iterator[av.VideoFrame]:
        return self._decode(None)

    @staticmethod
    def time_s(frame: av.VideoFrame) -> float:
        return (frame.pts or 0) / 1000

    def view(self, frame: av.VideoFrame) -> PictureView:
        return view_of(self.time_s(frame), frame)

    def _decode(self, packet: "av.Packet[av.VideoStream] | None") -> Iterator[av.VideoFrame]:
        if self._damaged:
            return
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError:
            self._damaged = True
            return
        for frame in frames:
            self._damaged |= frame.is_corrupt
            if not self._damaged:
                yield frame
