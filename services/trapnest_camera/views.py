"""A camera's picture at one moment, converted lazily: only the pixels that are asked for are turned into colour."""

from functools import cached_property, lru_cache
from typing import Protocol, cast

import cv2
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from trapnest.geometry import Rect
from trapnest.pixels import CROP_SIDE_PX, Image

_PLANAR_FORMATS = {"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
_AVCOL_RANGE_JPEG = 2  # FFmpeg's number for the full range, from 0 to 255
_AVCOL_SPC_BT709 = 1  # FFmpeg's number for that colour space
_BT709_RED_BLUE = (0.2126, 0.0722)  # each standard's weights of red and blue in luma
_BT601_RED_BLUE = (0.299, 0.114)


class PictureView(Protocol):
    """A whole picture and its time, in seconds since 1970."""

    time_s: float

    @property
    def luma(self) -> Image:
        """The whole picture in grey."""

    def crop(self, region: Rect, side_px: int = CROP_SIDE_PX) -> Image:
        """Returns the region in colour, shrunk until its longer side fits."""


def crop_pixels(pixels: Image, region: Rect) -> Image:
    """Returns a region of an array, without copying it. The result has at least one pixel."""
    height, width = pixels.shape[:2]
    left = min(round(region[0] * width), width - 1)
    top = min(round(region[1] * height), height - 1)
    right = max(round(region[2] * width), left + 1)
    bottom = max(round(region[3] * height), top + 1)
    return pixels[top:bottom, left:right]


class StillView:
    """A view of a picture that is already in blue, green and red."""

    def __init__(self, time_s: float, image: Image) -> None:
        self.time_s = time_s
        self._image = image

    @cached_property
    def luma(self) -> Image:
        return cast(Image, cv2.cvtColor(self._image, cv2.COLOR_BGR2GRAY))

    def crop(self, region: Rect, side_px: int = CROP_SIDE_PX) -> Image:
        part = crop_pixels(self._image, region)
        return _resized(part, _fitted_size(part, side_px)).copy()


class _PlanarYuvView:
    """A view of a decoded frame that reads its Y, U and V planes in place."""

    def __init__(self, time_s: float, frame: VideoFrame) -> None:
        self.time_s = time_s
        self._frame = frame
        self.luma = self._plane(0)

    def crop(self, region: Rect, side_px: int = CROP_SIDE_PX) -> Image:
        parts = [crop_pixels(self._plane(index), region) for index in range(3)]
        size = _fitted_size(parts[0], side_px)
        yuv = cv2.merge([_resized(part, size) for part in parts])
        is_full_range = self._frame.color_range == _AVCOL_RANGE_JPEG or self._frame.format.name.startswith("yuvj")
        is_bt709 = self._frame.colorspace == _AVCOL_SPC_BT709
        return cast(Image, cv2.transform(yuv, _yuv_to_bgr_matrix(is_full_range, is_bt709)))

    def _plane(self, index: int) -> Image:
        plane = self._frame.planes[index]
        padded = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
        return padded.reshape(plane.height, plane.line_size)[:, : plane.width]


def view_of(time_s: float, frame: VideoFrame) -> PictureView:
    """Returns a view of a decoded frame. One that is rotated, or in an unusual format, is converted whole."""
    if frame.format.name in _PLANAR_FORMATS and not frame.rotation:
        return _PlanarYuvView(time_s, frame)
    quarter_turns = round(frame.rotation / 90)
    image = np.rot90(frame.to_ndarray(format="bgr24"), quarter_turns)
    return StillView(time_s, np.ascontiguousarray(image, np.uint8))


def _fitted_size(part: Image, side_px: int) -> tuple[int, int]:
    height, width = part.shape[:2]
    scale = min(side_px / max(height, width), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _resized(part: Image, size: tuple[int, int]) -> Image:
    # Averaging is several times slower, and only needed where bilinear sampling would skip pixels.
    would_skip_pixels = part.shape[1] > 2 * size[0]
    method = cv2.INTER_AREA if would_skip_pixels else cv2.INTER_LINEAR
    return cast(Image, cv2.resize(part, size, interpolation=method))


@lru_cache
def _yuv_to_bgr_matrix(is_full_range: bool, is_bt709: bool) -> NDArray[np.float32]:
    """Returns the affine map from Y, U and V to blue, green and red."""
    red, blue = _BT709_RED_BLUE if is_bt709 else _BT601_RED_BLUE
    green = 1 - red - blue
    u_to_blue = 2 * (1 - blue)
    v_to_red = 2 * (1 - red)
    matrix = np.array([[1, u_to_blue, 0], [1, -u_to_blue * blue / green, -v_to_red * red / green], [1, 0, v_to_red]])
    black = 0
    if not is_full_range:  # luma then runs from 16 to 235, and chroma from 16 to 240
        matrix *= (255 / 219, 255 / 224, 255 / 224)
        black = 16
    offsets = -matrix @ (black, 128, 128)
    return np.column_stack([matrix, offsets]).astype(np.float32)
