"""A camera's picture at one moment. Only the pixels that are asked for are converted."""

from functools import cached_property, lru_cache
from typing import Protocol, cast

import cv2
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from trapnest.geometry import Rect
from trapnest.pixels import CROP_SIDE_PX, Image

_PLANAR = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444)}
_FULL_RANGE, _BT709 = 2, 1  # FFmpeg's numbers


class PictureView(Protocol):
    time_s: float

    @property
    def luma(self) -> Image: ...

    def crop(self, region: Rect, side_px: int = CROP_SIDE_PX) -> Image:
        """The region in colour, shrunk until its longer side fits."""


def crop_pixels(pixels: Image, region: Rect) -> Image:
    height, width = pixels.shape[:2]
    left, top = min(round(region[0] * width), width - 1), min(round(region[1] * height), height - 1)
    return pixels[top : max(round(region[3] * height), top + 1), left : max(round(region[2] * width), left + 1)]


class StillView:
    def __init__(self, time_s: float, image: Image) -> None:
        self.time_s = time_s
        self._image = image

    @cached_property
    def luma(self) -> Image:
        return cast(Image, cv2.cvtColor(self._image, cv2.COLOR_BGR2GRAY))

    def crop(self, region: Rect, side_px: int = CROP_SIDE_PX) -> Image:
        part = crop_pixels(self._image, region)
        return _resized(part, _crop_size(part, side_px)).copy()


class _PlanarView:
    def __init__(self, time_s: float, frame: VideoFrame) -> None:
        self.time_s = time_s
        self._frame = frame
        self.luma = self._plane(0)

    def crop(self, region: Rect, side_px: int = CROP_SIDE_PX) -> Image:
        parts = [crop_pixels(self._plane(index), region) for index in range(3)]
        planes = cv2.merge([_resized(part, _crop_size(parts[0], side_px)) for part in parts])
        full_range = self._frame.color_range == _FULL_RANGE or self._frame.format.name.startswith("yuvj")
        return cast(Image, cv2.transform(planes, _to_bgr(full_range, self._frame.colorspace == _BT709)))

    def _plane(self, index: int) -> Image:
        plane = self._frame.planes[index]
        rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
        return rows.reshape(plane.height, plane.line_size)[:, : plane.width]


def view_of(time_s: float, frame: VideoFrame) -> PictureView:
    if frame.format.name in _PLANAR and not frame.rotation:
        return _PlanarView(time_s, frame)
    image = np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90))
    return StillView(time_s, np.ascontiguousarray(image, np.uint8))


def _crop_size(part: Image, side_px: int) -> tuple[int, int]:
    height, width = part.shape[:2]
    scale = min(side_px / max(height, width), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _resized(part: Image, size: tuple[int, int]) -> Image:
    """Averaging is several times slower, and only needed where bilinear sampling would skip pixels."""
    method = cv2.INTER_AREA if part.shape[1] > 2 * size[0] else cv2.INTER_LINEAR
    return cast(Image, cv2.resize(part, size, interpolation=method))


@lru_cache
def _to_bgr(full_range: bool, bt709: bool) -> NDArray[np.float32]:
    red, blue = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    green = 1 - red - blue
    to_blue, to_red = 2 * (1 - blue), 2 * (1 - red)
    mix = np.array([[1, to_blue, 0], [1, -to_blue * blue / green, -to_red * red / green], [1, 0, to_red]])
    if not full_range:
        mix *= (255 / 219, 255 / 224, 255 / 224)
    return np.column_stack([mix, -mix @ (0 if full_range else 16, 128, 128)]).astype(np.float32)
