"""Reads a recorded video as undecoded packets."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Self

import av

from trapnest.coded_text import coded
from trapnest.errors import InputError
from trapnest.times import parse_time, time_in_name
from trapnest_camera.decoder import PacketDecoder
from trapnest_camera.fault_causes import ffmpeg_cause
from trapnest_camera.packet_buffer import TimedPacket

DEFAULT_FPS = 25  # for a raw stream that does not state its rate
_CURE = coded("camera.video_cure", "Check that it plays, or convert it to H.264 in MP4")


class VideoFile:
    """A context manager that demuxes the first video stream of a file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._container = av.open(f"file:{path}", metadata_errors="ignore")
        except av.FFmpegError as error:
            fault = coded(
                "camera.video_unreadable",
                "Cannot read the video {path}: {cause}. {cure}",
                path=path,
                cause=ffmpeg_cause(error),
                cure=_CURE,
            )
            raise InputError(fault) from None
        streams = self._container.streams.video
        if not streams or streams[0].codec_context is None:
            self._container.close()
            raise InputError(
                coded(
                    "camera.video_missing", "{path} holds no video that can be decoded. {cure}", path=path, cure=_CURE
                )
            )
        self._stream = streams[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    @property
    def duration_s(self) -> float | None:
        if not self._container.duration:
            return None
        return self._container.duration / av.time_base

    def decoder(self) -> PacketDecoder:
        return PacketDecoder(self._stream.codec_context)

    def recorded_at(self, zone: tzinfo) -> datetime | None:
        """Returns when it began, from its name or from the time that its recorder wrote in it."""
        if named := time_in_name(self.path.stem, zone):
            return named
        created = self._container.metadata.get("creation_time", "")
        if created.startswith("20"):  # recorders with no clock write 1904 or 1970
            return parse_time(created, zone)
        return None

    def packets(self, start_s: float) -> Iterator[TimedPacket]:
        """Yields its packets, timed so that the first is at `start_s`."""
        tick_s = float(self._stream.time_base or 0)
        frame_s = 1 / float(self._stream.guessed_rate or DEFAULT_FPS)
        first_s = None
        try:
            for index, packet in enumerate(self._container.demux(self._stream)):
                if not packet.size:
                    continue
                stream_s = index * frame_s if packet.pts is None else packet.pts * tick_s  # a raw stream has no pts
                if first_s is None:
                    first_s = stream_s
                yield TimedPacket(start_s + stream_s - first_s, packet)
        except av.FFmpegError as error:
            fault = coded(
                "camera.video_damaged",
                "The video {path} is damaged: {cause}. {cure}",
                path=self.path,
                cause=ffmpeg_cause(error),
                cure=_CURE,
            )
            raise InputError(fault) from None
