"""Passes crops from a camera to a detector by the claim-check pattern.

The pixels wait in a Redis of their own, where they expire, and the message on the bus carries only their keys.
"""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Rect
from trapnest.messages import MAX_JPEG_BYTES, Crop, Frame

if TYPE_CHECKING:
    from redis import Redis

Image = NDArray[np.uint8]
"""Rows, columns, and blue, green, red."""

CROP_SIDE_PX = 512  # the longer side of a crop is shrunk to this, which leaves an egg enough for a close-up
SHOWN_SIDE_PX = 320  # the same for a picture of a nest that is kept for people
EXPIRY_S = 60  # a camera sends an unanswered look again long before this
JPEG_QUALITY = 80  # of pictures for people; higher is sharper, and fills the disk sooner


class NestCrop(NamedTuple):
    """Part of a camera's picture that shows one nest, or one zone."""

    nest: str
    """The id of the nest or the zone."""
    region: Rect
    image: Image


class CroppedFrame(NamedTuple):
    """One look: some of a camera's nests at one moment, or a zone's overview and then its close-ups."""

    time: datetime
    crops: Sequence[NestCrop]
    motion_boxes: list[Rect] | None = None
    """In a zone, where a bird may be, since something has lately moved there. None is anywhere."""
    still: bool = False
    """Whether it is of a still picture, which no other look will soon follow."""


class PixelStore:
    """The Redis in which crops wait for a detector."""

    def __init__(self, redis: "Redis") -> None:
        self._redis = redis

    def put(self, looks: Sequence[CroppedFrame]) -> list[Frame]:
        """Stores the looks' pixels, and returns a message for each look."""
        pipeline = self._redis.pipeline(transaction=False)
        frames = []
        for look in looks:
            crops = []
            for nest, region, image in look.crops:
                key = f"pixels:{secrets.token_hex(8)}"
                pipeline.set(key, image.tobytes(), ex=EXPIRY_S)
                crops.append(Crop(nest=nest, key=key, region=region, width=image.shape[1], height=image.shape[0]))
            frames.append(Frame(time=look.time, crops=crops, stirred=look.motion_boxes, still=look.still))
        pipeline.execute()
        return frames

    def take(self, frames: Sequence[Frame]) -> list[CroppedFrame]:
        """Returns a look for each frame, without the crops that have expired. A crop can be taken once."""
        keys = [crop.key for frame in frames for crop in frame.crops]
        pipeline = self._redis.pipeline(transaction=False)
        for key in keys:
            pipeline.getdel(key)
        pixels = dict(zip(keys, pipeline.execute(), strict=True))
        looks = []
        for frame in frames:
            unpacked = [_unpack(crop, pixels[crop.key]) for crop in frame.crops]
            crops = [crop for crop in unpacked if crop]
            looks.append(CroppedFrame(frame.time, crops, motion_boxes=frame.stirred, still=frame.still))
        return looks


def downscale_for_display(image: Image) -> Image:
    """Returns a crop at the size at which it is kept for people to look at."""
    import cv2  # slow to load, and most who import this module never need it

    height, width = image.shape[:2]
    scale = SHOWN_SIDE_PX / max(height, width)
    if scale >= 1:
        return image
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    return cast(Image, cv2.resize(image, size))


def encode_jpeg(image: Image) -> bytes:
    """Returns a JPEG that fits in a message. A picture that is mostly noise is halved in size until it does."""
    import cv2

    while True:
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        if len(jpeg) <= MAX_JPEG_BYTES:
            return jpeg.tobytes()
        image = cast(Image, cv2.pyrDown(image))


def _unpack(crop: Crop, data: bytes | None) -> NestCrop | None:
    if data is None or len(data) != crop.height * crop.width * 3:
        return None
    image = np.frombuffer(data, np.uint8).reshape(crop.height, crop.width, 3)
    return NestCrop(crop.nest, crop.region, image)
