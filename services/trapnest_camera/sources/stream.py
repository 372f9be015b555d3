"""A live RTSP stream."""

import time
from collections.abc import Iterator

import av
from av.container import InputContainer

from trapnest.errors import ServerError
from trapnest_camera.decode_scheduler import DecodeScheduler
from trapnest_camera.decoder import Decoder
from trapnest_camera.post import Post
from trapnest_camera.stamps import ArrivalClock
from trapnest_camera.tape import Timed

DRAIN_EVERY_S = 1.0  # waking for each packet costs three times as much
TIMEOUTS_S = (10, 8)  # to connect and to read; FFmpeg waits twice the second
BEHIND_S = 4  # past this, look less often
LOST_S = 15  # past this, drop what is queued by connecting again
NO_PICTURE_S = 90
_CAUGHT_UP_S = 0.3
_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "1", "fpsprobesize": "0"}


def watch(post: Post) -> None:
    try:
        with av.open(post.source, options=_OPTIONS, timeout=TIMEOUTS_S) as container:
            if not container.streams.video:
                raise ServerError("its stream has no video")
            watcher = DecodeScheduler(post.camera, Decoder(container.streams.video[0].codec_context), post.sentry)
            try:
                _follow(container, watcher, post)
            finally:
                post.dispatch.send(watcher.finish(), watcher)
    except av.FFmpegError as error:  # its own text holds the password
        raise ServerError(f"cannot read its stream: {error.strerror}") from None


def _follow(container: InputContainer, watcher: DecodeScheduler, post: Post) -> None:
    began_s = time.time()
    for burst in _bursts(container):
        while not post.requests.empty():
            watcher.hear(post.requests.get())
        for timed in burst:
            post.dispatch.send(watcher.feed(timed), watcher)
        now_s = time.time()
        lag_s = now_s - burst[-1].time_s
        if abs(lag_s) > LOST_S:
            raise ServerError(f"it fell {lag_s:.0f} s behind its stream")
        if now_s - max(watcher.seen_s, began_s) > NO_PICTURE_S:
            raise ServerError("none of its pictures can be decoded")
        watcher.hurried = max(lag_s, post.dispatch.waited_s) > BEHIND_S
        watcher.eager = post.preview.watched
        _report(watcher, post)
        if post.stopping.wait(0 if lag_s > DRAIN_EVERY_S else DRAIN_EVERY_S - lag_s):
            return
    raise ServerError("its stream ended")


def _report(watcher: DecodeScheduler, post: Post) -> None:
    if watcher.newest:
        post.preview.offer(watcher.newest)
        detail = "overloaded, so looking less often" if watcher.hurried else ""
        post.report_picture(watcher.seen_s, blank=watcher.blank, detail=detail)


def _bursts(container: InputContainer) -> Iterator[list[Timed]]:
    """All the packets that have arrived, each time that they are asked for."""
    stream, clock = container.streams.video[0], ArrivalClock()
    tick_s = float(stream.time_base or 0)
    burst: list[Timed] = []
    asked_s = last_s = time.time()
    for packet in container.demux(stream):
        if not packet.size:
            continue
        now_s = time.time()
        time_s = now_s if packet.pts is None else clock.time_s(packet.pts * tick_s, now_s)
        burst.append(Timed(time_s, packet))
        had_to_wait = now_s - last_s > 0.005
        last_s = now_s
        if (had_to_wait and now_s - time_s < _CAUGHT_UP_S) or now_s - asked_s > DRAIN_EVERY_S:
            yield burst
            burst = []
            asked_s = last_s = time.time()
