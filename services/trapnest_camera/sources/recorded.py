"""A video file or a folder of pictures, played into the live system as fast as the detectors take it.

How far each has got is kept in Redis, so that a restart neither repeats it nor gives it another time.
"""

import logging
import time
from collections.abc import Iterable
from pathlib import Path
from typing import cast

from trapnest.errors import InputError
from trapnest.pixels import CroppedFrame
from trapnest_camera.change import is_blank
from trapnest_camera.decode_scheduler import DecodeScheduler
from trapnest_camera.dispatch import HEARTBEAT_S
from trapnest_camera.folder import TimedPicture, picture_time, pictures_in
from trapnest_camera.nest_motion_gate import NestMotionGate
from trapnest_camera.post import Post
from trapnest_camera.video_file import VideoFile

log = logging.getLogger(__name__)

IN_FLIGHT = 4  # looks
SCAN_EVERY_S = 2
WRITTEN_AFTER_S = 1  # a younger file may still be growing


def watch_video(post: Post) -> None:
    """One that does not say when it was recorded begins now, and plays at the speed of life."""
    path = Path(post.source)
    with VideoFile(path) as video:
        key = f"camera:{post.name}:video:{path.name}:{path.stat().st_size}"
        recorded, length_s = video.recorded_at(post.zone), video.duration_s
        post.state.hsetnx(key, "start_s", recorded.timestamp() if recorded else time.time())
        start_s, done_s = (float(value or 0) for value in cast(list[bytes], post.state.hmget(key, "start_s", "done_s")))
        watcher = DecodeScheduler(post.camera, video.decoder(), post.sentry)
        for timed in video.packets(start_s):
            ahead_s = timed.time_s - time.time()
            if post.stopping.wait(ahead_s if ahead_s > 1 else 0):
                return
            while not post.requests.empty():
                watcher.hear(post.requests.get())
            if timed.time_s > done_s and _deliver(watcher.feed(timed), watcher, post):
                post.state.hset(key, "done_s", watcher.seen_s - HEARTBEAT_S)  # the last looks may not be answered yet
            if timed.packet.is_keyframe and watcher.newest:
                post.preview.offer(watcher.newest)
                post.report_picture(watcher.seen_s, blank=watcher.blank)
        _deliver(watcher.finish(), watcher, post)
    if _answered(post, 0):
        post.state.hset(key, "done_s", "inf")
        post.dispatch.report(start_s + (length_s or 0), ok=False, detail="its video has ended")
        post.stopping.wait()


def watch_folder(post: Post) -> None:
    """Pictures that are added later are looked at as they come, whatever their times."""
    folder, key = Path(post.source), f"camera:{post.name}:pictures"
    done = {Path(name.decode(errors="surrogateescape")) for name in cast(set[bytes], post.state.smembers(key))}
    while not post.stopping.is_set():
        present = set(pictures_in(folder))
        if removed := done - present:
            post.state.srem(key, *map(bytes, removed))
            done -= removed
        for picture in sorted(_timed(present - done, folder, post, done)):
            _look_at(picture, post)
            if not _answered(post, 0):
                return
            done.add(picture.path)
            post.state.sadd(key, bytes(picture.path))
        post.stopping.wait(SCAN_EVERY_S)


def _timed(paths: Iterable[Path], folder: Path, post: Post, done: set[Path]) -> Iterable[TimedPicture]:
    for path in paths:
        try:
            if abs(time.time() - path.stat().st_mtime) > WRITTEN_AFTER_S:
                yield TimedPicture(picture_time(path, folder, post.zone), path)
        except (InputError, OSError) as fault:
            log.warning("Camera %s passes over a picture. %s", post.name, fault)
            done.add(path)


def _look_at(picture: TimedPicture, post: Post) -> None:
    try:
        view = picture.view()
    except InputError as fault:
        log.warning("Camera %s passes over a picture. %s", post.name, fault)
    else:
        post.preview.offer(view)
        lookout = NestMotionGate(post.camera.nests, stills=True)  # a new one looks at every nest
        post.dispatch.send(lookout.see(view), lookout)
        if not (blank := is_blank(view.luma)):
            post.dispatch.send(post.sentry.see(view, surely=True), lookout)
        post.report_picture(view.time_s, blank=blank)


def _deliver(looks: Iterable[CroppedFrame], watcher: DecodeScheduler, post: Post) -> bool:
    delivered = False
    for look in looks:
        if delivered := _answered(post, IN_FLIGHT):
            post.dispatch.send([look], watcher)
    return delivered


def _answered(post: Post, but: int) -> bool:
    """Wait until all but so many looks are answered. False if the service is stopping."""
    while post.dispatch.waiting > but:
        if post.stopping.wait(0.01):
            return False
    return not post.stopping.is_set()
