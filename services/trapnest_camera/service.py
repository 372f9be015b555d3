"""Give each camera a thread, pass on what the bus says to it, and keep its heartbeat."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2
from redis import RedisError

from trapnest import topics
from trapnest.bus import Bus
from trapnest.errors import TrapnestError, redact
from trapnest.messages import Detections, LookRequest
from trapnest.pixels import PixelStore
from trapnest.service import Service, connect_redis
from trapnest.settings import CameraSettings
from trapnest.site import Camera, Site
from trapnest.topics import Event
from trapnest.zone_messages import ZoneDetections
from trapnest_camera.dispatch import Dispatch
from trapnest_camera.pictures import NestPictures, Previewer
from trapnest_camera.post import Post
from trapnest_camera.quality.inspector import PictureInspector
from trapnest_camera.sources import recorded, snapshots, stream
from trapnest_camera.stored_inspector import StoredInspector
from trapnest_camera.zone_motion_gate import ZoneMotionGate

log = logging.getLogger(__name__)

RECONNECT_S = 2
TEND_EVERY_S = 1
STOP_TIMEOUT_S = 3
HEARD = (topics.DETECTIONS, topics.LOOK, topics.PREVIEW_REQUEST, topics.ZONE_DETECTIONS)


def run(service: Service[CameraSettings]) -> None:
    cv2.setNumThreads(0)  # the pictures are small, and each camera has a thread already
    filters = [channel.filter(barn.id) for barn in service.barns for channel in HEARD]
    with Bus(service.settings.mqtt_url, service.client_name, filters) as bus:
        crew = _Crew(service, bus)
        while not service.stopping.is_set():
            crew.follow_the_site()
            until_s = time.monotonic() + TEND_EVERY_S
            while (left_s := until_s - time.monotonic()) > 0:
                for event in bus.receive(left_s):
                    if watch := crew.watch_for(event):
                        watch.hear(event)
            for watch in crew.watches.values():
                watch.tend()
        _relieve(list(crew.watches.values()))


class _Watch:
    """One camera, as the service's thread sees it. One with no source still shows its detections to a watcher."""

    def __init__(self, post: Post, pictures: NestPictures) -> None:
        self.post, self._pictures = post, pictures
        self.thread = threading.Thread(target=_stand_watch, args=[post], daemon=True)
        self.thread.start()

    def hear(self, event: Event) -> None:
        post, message = self.post, event.message
        if isinstance(message, ZoneDetections):
            post.sentry.hear(event.device, message)
            post.dispatch.confirm_zone(event.device, message.time)
            return
        if isinstance(message, Detections):
            post.preview.hear(message)
            if look := post.dispatch.confirm(message):
                self._pictures.see(look, message)
        elif isinstance(message, LookRequest):
            self._pictures.want(message.nest)
        else:
            post.preview.watch()
            return
        with suppress(queue.Full):
            post.requests.put_nowait(message)

    def tend(self) -> None:
        self.post.dispatch.tend()
        self._pictures.tend()
        self.post.preview.tend(self.post.dispatch.fault)


class _Crew:
    """Keeps a watch on each camera of the site. A change to one camera leaves the others' streams unbroken."""

    def __init__(self, service: Service[CameraSettings], bus: Bus) -> None:
        self._service, self._bus = service, bus
        self._pixels, self._state = (
            PixelStore(connect_redis(service.settings.pixels_url)),
            connect_redis(service.settings.redis_url),
        )
        self._site: Site | None = None
        self.watches: dict[tuple[str, str], _Watch] = {}
        self._over_zones: dict[tuple[str, str], _Watch] = {}

    def watch_for(self, event: Event) -> _Watch | None:
        watches = self._over_zones if event.channel is topics.ZONE_DETECTIONS else self.watches
        return watches.get((event.barn, event.device))

    def follow_the_site(self) -> None:
        if self._site is self._service.site:
            return
        self._site = self._service.site
        cameras = {(barn.id, camera.id): camera for barn in self._service.barns for camera in barn.cameras}
        stale = [place for place, watch in self.watches.items() if not _alike(watch.post.camera, cameras.get(place))]
        relieved = {place: self.watches.pop(place) for place in stale}
        _relieve(list(relieved.values()))
        for place, camera in cameras.items():
            if place not in self.watches:
                self.watches[place] = self._watch(place[0], camera, relieved.get(place))
        self._over_zones = {
            (barn, zone.id): watch for (barn, _), watch in self.watches.items() for zone in watch.post.camera.zones
        }

    def _watch(self, barn: str, camera: Camera, before: _Watch | None) -> _Watch:
        source = camera.source or ""
        if source and "://" not in source:
            source = str((self._service.settings.site or Path()).parent / source)
        name, inspector = f"{barn}/{camera.id}", PictureInspector(camera.nests)
        post = Post(
            name,
            camera,
            source,
            self._service.site.zone,
            Dispatch(barn, camera, self._bus, self._pixels, StoredInspector(inspector, self._state, name)),
            Previewer(barn, camera, self._bus, inspector),
            self._state,
            ZoneMotionGate(camera.zones, self._service.site.zone),
        )
        if before and before.post.source == source:  # so that the next nest can be drawn while it connects again
            post.preview.offer(before.post.preview.view)
        return _Watch(post, NestPictures(barn, camera, self._bus))


def _alike(old: Camera, new: Camera | None) -> bool:
    readers = {"nests": {"__all__": {"reader"}}}
    return new is not None and old.model_dump(exclude=readers) == new.model_dump(exclude=readers)


def _relieve(watches: list[_Watch]) -> None:
    for watch in watches:
        watch.post.stopping.set()
    deadline_s = time.monotonic() + STOP_TIMEOUT_S
    for watch in watches:
        watch.thread.join(max(deadline_s - time.monotonic(), 0))


def _watch_for(source: str) -> Callable[[Post], None]:
    if source.lower().startswith(("http://", "https://")):
        return snapshots.watch
    if "://" in source:
        return stream.watch
    return recorded.watch_folder if Path(source).is_dir() else recorded.watch_video


def _stand_watch(post: Post) -> None:
    while post.source and not post.stopping.is_set():
        try:
            _watch_for(post.source)(post)
        except (TrapnestError, RedisError, OSError) as fault:
            post.dispatch.report(time.time(), ok=False, detail=redact(str(fault)))
        except Exception:  # one camera's fault must not blind the others
            log.exception("Camera %s stopped on a fault", post.name)
            post.dispatch.report(time.time(), ok=False, detail="stopped on a fault; see the camera's log")
        post.stopping.wait(RECONNECT_S)
