"""Spools what the first pass over the footage saw to disk, in order, until the second pass counts it."""

import pickle
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import IO, NamedTuple

import cv2
import numpy as np

from trapnest import topics
from trapnest.geometry import Rect
from trapnest.messages import Box, PictureFault
from trapnest.pixels import NestCrop, downscale_for_display
from trapnest.topics import Event

JPEG_QUALITY = 92  # high, since the second pass compares these pixels with a nest's fixed marks


class JournalledCrop(NamedTuple):
    """A nest's crop as a JPEG, with the cascade's boxes in it."""

    nest: str
    region: Rect
    jpeg: bytes
    boxes: list[Box]

    @staticmethod
    def of(crop: NestCrop, boxes: list[Box]) -> "JournalledCrop":
        _, jpeg = cv2.imencode(".jpg", downscale_for_display(crop.image), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        return JournalledCrop(crop.nest, crop.region, jpeg.tobytes(), boxes)

    def decode(self) -> NestCrop:
        image = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        return NestCrop(self.nest, self.region, np.asarray(image, np.uint8))


class JournalledLook(NamedTuple):
    """A look that went through the detector, with the faults in its nests' pictures."""

    time: datetime
    file: str
    crops: list[JournalledCrop]
    faults: Mapping[str, PictureFault]


class BlankLook(NamedTuple):
    """A picture that shows nothing, with each nest's fault. A picture that cannot be read has none."""

    time: datetime
    file: str
    faults: Mapping[str, PictureFault | None]


class _EncodedEvent(NamedTuple):
    """An event as it would cross the bus. Channels are compared by identity, which pickling would lose."""

    topic: str
    payload: str


JournalEntry = JournalledLook | BlankLook | Event


class Journal:
    """An append-only log in a temporary file. Only this process writes it, so unpickling it is safe."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._length = 0

    def add(self, entry: JournalEntry) -> None:
        if isinstance(entry, Event):
            pickle.dump(_EncodedEvent(entry.topic, entry.message.model_dump_json()), self._spool)
        else:
            pickle.dump(entry, self._spool)
        self._length += 1

    def __iter__(self) -> Iterator[JournalEntry]:
        self._spool.seek(0)
        for _ in range(self._length):
            entry = pickle.load(self._spool)
            if isinstance(entry, _EncodedEvent):
                entry = topics.decode(entry.topic, entry.payload.encode())
            yield entry
