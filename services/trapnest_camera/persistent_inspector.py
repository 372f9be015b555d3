"""Keeps what a camera's inspector has learnt in Redis, so that a shift of the camera is noticed across a restart."""

import logging
from typing import cast

from redis import Redis, RedisError

from trapnest.messages import Detections, PictureFaults
from trapnest.pixels import CroppedFrame
from trapnest_camera.quality.inspector import PictureInspector
from trapnest_camera.views import PictureView

log = logging.getLogger(__name__)


class PersistentInspector:
    """Wraps a `PictureInspector`, restores it before its first look, and saves it whenever it has learnt something.

    Only `inspect` uses Redis. It runs in the camera's own thread, so a slow Redis holds up no other camera.
    """

    def __init__(self, inspector: PictureInspector, redis: Redis, camera_name: str) -> None:
        self._inspector = inspector
        self._redis = redis
        self._name = camera_name
        self._key = f"camera:{camera_name}:usual-view"
        self._restored = False
        self._saved_revision = inspector.revision

    def inspect(self, look: CroppedFrame, view: PictureView | None) -> PictureFaults:
        if not self._restored:
            self._restore()
        faults = self._inspector.inspect(look, view)
        if self._inspector.revision != self._saved_revision:
            self._save()
        return faults

    def on_detections(self, detections: Detections) -> None:
        self._inspector.on_detections(detections)

    def _restore(self) -> None:
        self._restored = True
        try:
            if saved := cast(bytes | None, self._redis.get(self._key)):
                self._inspector.restore(saved)
        except RedisError as error:
            log.warning("Camera %s cannot recall its usual view, and learns it afresh: %s", self._name, error)

    def _save(self) -> None:
        self._saved_revision = self._inspector.revision
        try:
            self._redis.set(self._key, self._inspector.save())
        except RedisError as error:
            log.warning("Camera %s cannot save its usual view: %s", self._name, error)
