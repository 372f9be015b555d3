"""Describes each YOLO family's preprocessing and output tensor. To support another, add it to `LAYOUTS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from trapnest.coded_text import CodedText, coded
from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.native import InputSize, NativeFormat

Floats = NDArray[np.float32]
Outputs = Sequence[NDArray[Any]]
Size = tuple[int, int]
"""Width and height."""

_PADDING_GREY = 114  # what these families pad with in training
_STRIDES_PX = (8, 16, 32)
_MAX_LOG_SIZE = 20  # keeps `exp` finite


class RawDetections(NamedTuple):
    """A model's boxes before NMS: corners in input pixels, and each box's likeliest class with its score."""

    corners: Floats
    scores: Floats
    class_ids: NDArray[np.intp]


def _from_centres_and_sizes(boxes: Floats, class_scores: Floats) -> RawDetections:
    centres = boxes[:, :2]
    half_sizes = boxes[:, 2:4] / 2
    corners = np.hstack([centres - half_sizes, centres + half_sizes], dtype=np.float32)
    return RawDetections(corners, class_scores.max(1), class_scores.argmax(1))


def _read_yolov5(outputs: Outputs, _size: Size, class_count: int) -> RawDetections:
    """Reads rows of centre, size, objectness and a score for each class."""
    table = outputs[0]
    objectness = table[:, 4:5]
    return _from_centres_and_sizes(table, table[:, 5 : 5 + class_count] * objectness)


def _read_yolov8(outputs: Outputs, _size: Size, class_count: int) -> RawDetections:
    """Reads columns, or rows, of centre, size and a score for each class."""
    table = outputs[0]
    if table.shape[0] < table.shape[1]:
        table = table.T
    return _from_centres_and_sizes(table, table[:, 4 : 4 + class_count])


def _read_yolo26(outputs: Outputs, _size: Size, _class_count: int) -> RawDetections:
    """Reads rows of corners, score and class number."""
    table = outputs[0]
    return RawDetections(table[:, :4], table[:, 4], table[:, 5].astype(np.intp))


def _read_yolox(outputs: Outputs, size: Size, class_count: int) -> RawDetections:
    """Reads YOLOv5's rows, but with the centre as an offset from its cell and the size as a logarithm."""
    table = outputs[0]
    cells, strides = cell_grid(size)
    centres = table[:, :2] + cells
    sizes = np.exp(table[:, 2:4].clip(max=_MAX_LOG_SIZE))
    boxes = np.hstack([centres, sizes]) * strides
    return _read_yolov5([np.hstack([boxes, table[:, 4:]])], size, class_count)


def _read_yolov4(outputs: Outputs, size: Size, _class_count: int) -> RawDetections:
    """Reads two outputs: corners in fractions of the input, and a score for each class."""
    boxes, class_scores = sorted(outputs, key=lambda output: -output.ndim)
    corners = boxes[:, 0] * np.array([*size, *size], np.float32)
    return RawDetections(corners, class_scores.max(1), class_scores.argmax(1))


@lru_cache(maxsize=8)
def cell_grid(size: Size) -> tuple[Floats, Floats]:
    """Returns the column and row of each cell of the three feature maps, and each cell's stride."""
    width, height = size
    cells = []
    for stride in _STRIDES_PX:
        for row, column in product(range(height // stride), range(width // stride)):
            cells.append((column, row, stride))
    table = np.array(cells, np.float32).reshape(-1, 3)
    return table[:, :2], table[:, 2:]


class YoloLayout(NamedTuple):
    """The conventions of one family of models."""

    read: Callable[[Outputs, Size, int], RawDetections]
    fit: Literal["centred", "top-left", "stretched"]
    """How a picture of another shape is put into the input."""
    nms_iou: float
    """The family's own default, so that a model gives here what it gave its maker."""
    description: CodedText
    takes_raw_bgr: bool = False
    """Whether it takes BGR from 0 to 255, and not RGB from 0 to 1."""


LAYOUTS = {
    "yolov5": YoloLayout(_read_yolov5, "centred", 0.45, coded("model.layout_yolov5", "the original YOLOv5 repository")),
    "yolov8": YoloLayout(_read_yolov8, "centred", 0.7, coded("model.layout_yolov8", "Ultralytics v8, 11 or v5u")),
    "yolo26": YoloLayout(
        _read_yolo26, "centred", 1.0, coded("model.layout_yolo26", "Ultralytics 26 or v10, or an export with nms=True")
    ),
    "yolox": YoloLayout(_read_yolox, "top-left", 0.45, coded("model.layout_yolox", "YOLOX"), takes_raw_bgr=True),
    "yolox-decoded": YoloLayout(
        _read_yolov5,
        "top-left",
        0.45,
        coded("model.layout_yolox_decoded", "YOLOX exported with --decode_in_inference"),
        takes_raw_bgr=True,
    ),
    "yolov4": YoloLayout(
        _read_yolov4, "stretched", 0.6, coded("model.layout_yolov4", "YOLOv4, by Tianxiaomo's converter")
    ),
}


class Letterbox(NamedTuple):
    """Where a picture lies within the network's input."""

    left: int
    top: int
    size: InputSize


@dataclass(frozen=True)
class ForeignFormat:
    """The `ModelFormat` of another project's model."""

    layout: YoloLayout
    size: Size
    decoder: NativeFormat
    """Calibration and NMS are the same as for Trapnest's own models."""

    @property
    def classes(self) -> list[str]:
        return self.decoder.classes

    def prepare(self, image: Image, whole: bool) -> tuple[Floats, Letterbox]:
        letterbox = self._letterbox(image.shape[1], image.shape[0])
        left, top, (width, height) = letterbox
        padded = np.full((self.size[1], self.size[0], 3), _PADDING_GREY, np.uint8)
        padded[top : top + height, left : left + width] = cv2.resize(image, (width, height))
        if self.layout.takes_raw_bgr:
            batch = cv2.dnn.blobFromImage(padded, 1.0, swapRB=False)
        else:
            batch = cv2.dnn.blobFromImage(padded, 1 / 255, swapRB=True)
        return np.asarray(batch[0], np.float32), letterbox

    def decode(self, outputs: Outputs, placement: Letterbox, floor: float) -> list[Box]:
        """Rewrites the output as the `candidates` of a native model, and decodes those."""
        class_count = len(self.classes)
        outputs = [output.astype(np.float32, copy=False) for output in outputs]
        corners, scores, class_ids = self.layout.read(outputs, self.size, class_count)
        has_known_class = (class_ids >= 0) & (class_ids < class_count)
        valid = np.flatnonzero((scores > 0) & has_known_class & np.isfinite(corners).all(1))
        candidates = np.full((len(valid), 4 + class_count), -1, np.float32)
        candidates[:, :4] = corners[valid] - [placement.left, placement.top] * 2
        candidates[np.arange(len(valid)), 4 + class_ids[valid]] = scores[valid]
        return self.decoder.decode([candidates], placement.size, floor)

    def _letterbox(self, width: int, height: int) -> Letterbox:
        input_width, input_height = self.size
        if self.layout.fit == "stretched":
            return Letterbox(0, 0, InputSize(input_width, input_height))
        scale = min(input_width / width, input_height / height)
        scaled = InputSize(max(round(width * scale), 1), max(round(height * scale), 1))
        if self.layout.fit == "top-left":
            return Letterbox(0, 0, scaled)
        return Letterbox((input_width - scaled.width) // 2, (input_height - scaled.height) // 2, scaled)
