"""Nest crops on their way from a camera to a detector. They wait in a Redis of their own, and expire."""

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
EXPIRY_S = 60
JPEG_QUALITY = 80


class NestCrop(NamedTuple):
    nest: str
    region: Rect
    image: Image


class CroppedFrame(NamedTuple):
    """Some of one camera's nests at one moment; or one zone, whole and then in close-ups."""

    time: datetime
    crops: Sequence[NestCrop]
    stirred: list[Rect] | None = None
    still: bool = False
    """Whether it is of a still picture, which no other look will soon follow."""


class PixelStore:
    def __init__(self, redis: "Redis") -> None:
        self._redis = redis

    def put(self, looks: Sequence[CroppedFrame]) -> list[Frame]:
        pipeline = self._redis.pipeline(transaction=False)
        frames = []
        for look in looks:
            crops = []
            for nest, region, image in look.crops:
                key = f"pixels:{secrets.token_hex(8)}"
                pipeline.set(key, image.tobytes(), ex=EXPIRY_S)
                crops.append(Crop(nest=nest, key=key, region=region, width=image.shape[1], height=image.shape[0]))
            frames.append(Frame(time=look.time, crops=crops, stirred=look.stirred, still=look.still))
        pipeline.execute()
        return frames

    def take(self, frames: Sequence[Frame]) -> list[CroppedFrame]:
        """A look for each frame, without the crops that have expired. A crop can be taken once."""
        keys = [crop.key for frame in frames for crop in frame.crops]
        pipeline = self._redis.pipeline(transaction=False)
        for key in keys:
            pipeline.getdel(key)
        pixels = dict(zip(keys, pipeline.execute(), strict=True))
        looks = []
        for frame in frames:
            found = [nest for crop in frame.crops if (nest := _unpack(crop, pixels[crop.key]))]
            looks.append(CroppedFrame(frame.time, found, frame.stirred, frame.still))
        return looks


def downscale_for_display(image: Image) -> Image:
    """Returns a crop at the size at which it is kept for people to look at."""
    import cv2  # slow to load, and most who import this module never need it

    height, width = image.shape[:2]
    scale = SHOWN_SIDE_PX / max(height, width)
    if scale >= 1:
        return image
    return cast(Image, cv2.resize(image, (max(round(width * scale), 1), max(round(height * scale), 1))))


def encode_jpeg(image: Image) -> bytes:
    """Small enough for a message."""
    import cv2

    while len(jpeg := cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]) > MAX_JPEG_BYTES:
        image = cast(Image, cv2.pyrDown(image))  # a picture that is mostly noise
    return jpeg.tobytes()


def _unpack(crop: Crop, data: bytes | None) -> NestCrop | None:
    if data is None or len(data) != crop.height * crop.width * 3:
        return None
    return NestCrop(crop.nest, crop.region, np.frombuffer(data, np.uint8).reshape(crop.height, crop.width, 3))
