"""What the first pass over the footage saw, kept on disk in order until the second pass counts it."""

import pickle
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import IO, NamedTuple

import cv2
import numpy as np

from trapnest import topics
from trapnest.geometry import Rect
from trapnest.messages import Box, Message, PictureFault
from trapnest.pixels import NestCrop, downscale_for_display
from trapnest.topics import Event

JPEG_QUALITY = 92


class SeenCrop(NamedTuple):
    nest: str
    region: Rect
    jpeg: bytes
    boxes: list[Box]

    @staticmethod
    def of(crop: NestCrop, boxes: list[Box]) -> "SeenCrop":
        _, jpeg = cv2.imencode(".jpg", downscale_for_display(crop.image), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        return SeenCrop(crop.nest, crop.region, jpeg.tobytes(), boxes)

    def crop(self) -> NestCrop:
        image = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        return NestCrop(self.nest, self.region, np.asarray(image, np.uint8))


class SeenLook(NamedTuple):
    time: datetime
    file: str
    crops: list[SeenCrop]
    faults: Mapping[str, PictureFault]


class BlankLook(NamedTuple):
    """A picture that shows nothing, with each nest's fault. A picture that cannot be read has none."""

    time: datetime
    file: str
    faults: Mapping[str, PictureFault | None]


class _Sent(NamedTuple):
    topic: str
    payload: str


Step = SeenLook | BlankLook | Event


class Journal:
    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._steps = 0

    def add(self, step: Step) -> None:
        pickle.dump(_sent(step) if isinstance(step, Event) else step, self._spool)
        self._steps += 1

    def __iter__(self) -> Iterator[Step]:
        self._spool.seek(0)
        for _ in range(self._steps):
            step = pickle.load(self._spool)
            yield topics.decode(step.topic, step.payload.encode()) if isinstance(step, _Sent) else step


def _sent(event: Event) -> _Sent:
    """Channels are compared by identity, which pickling would lose."""
    message: Message = event.message
    return _Sent(event.channel.topic(event.barn, event.device), message.model_dump_json())
