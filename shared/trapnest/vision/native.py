"""Defines Trapnest's own model files: their metadata, their preprocessing, and their decoding with NMS.

Training and detection both go through this module, so they cannot prepare a picture differently.

The graph takes `pictures`, float32 `[batch, 3, height, width]`, all but the 3 dynamic. It gives `candidates`,
`[batch, places, 4 + classes]`: a box's corners in input pixels, then a raw score from 0 to 1 for each class.

That graph is the quick network. A file may also hold a strong one: a second model of this form, in Base64 under the
metadata key `trapnest.strong`, whose graph takes the encoder's `features` too.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from trapnest.coded_text import coded
from trapnest.errors import InputError, first_fault
from trapnest.messages import Box
from trapnest.vision.cross_class_nms import suppressed_by_another_class

METADATA_KEY = "trapnest"
STRONG_KEY = "trapnest.strong"
INPUT_NAME = "pictures"
OUTPUT_NAME = "candidates"

STRIDE_PX = 32  # the networks halve a picture five times
MAX_INPUT_PX = 4096  # bounds the memory that a model file can ask for
MAX_ASPECT = 4.0  # a longer strip is squeezed, so that its short side keeps enough pixels
FLAT_CONTRAST = 12.0  # grey levels; keeps the noise of a blank or dark picture from being stretched into shapes
MAX_CANDIDATES = 3000  # bounds the time that NMS can take
MAX_DETECTIONS = 300  # boxes in one picture, after NMS
LOSING_CLASS_FACTOR = 0.5  # brings any score under the threshold, so that the box is a hint but never a sighting

Side = Annotated[int, Field(ge=STRIDE_PX, le=MAX_INPUT_PX)]


class InputSize(NamedTuple):
    """The size to which a picture was scaled for the network, without any padding."""

    width: int
    height: int


def standardise(image: NDArray[Any]) -> NDArray[np.float32]:
    """Converts BGR bytes to RGB floats (still HWC), normalised by the picture's own mean colour and contrast."""
    mean, deviation = cv2.meanStdDev(image)
    gain = 1 / math.hypot(float(deviation.mean()), FLAT_CONTRAST)
    subtract_mean = np.hstack([np.eye(3), -mean])
    matrix = subtract_mean[::-1] * gain  # the reversed rows turn BGR into RGB
    return np.asarray(cv2.transform(image.astype(np.float32), matrix), np.float32)


def as_tensor(image: NDArray[Any]) -> NDArray[np.float32]:
    """Returns a BGR picture as the network's standardised CHW input."""
    return np.ascontiguousarray(standardise(image).transpose(2, 0, 1))


def resize(image: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """Halves by averaging while that fits, then interpolates: as free of aliasing as INTER_AREA, and much quicker."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


class NativeFormat(BaseModel):
    """The record that a model file carries under the metadata key `trapnest`. It is that model's `ModelFormat`."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    arch: str = Field(description="The network, by its name for `trapnest train --arch`")
    backbone: str | None = Field(None, description="Its timm backbone, where that was chosen")
    width: float = Field(1, gt=0, le=1, description="The width multiplier: the share of its channels that it has")
    classes: list[str] = Field(min_length=1)
    crop_px: Side = Field(description="A nest's crop is scaled to the area of a square of this side")
    whole_px: Side = Field(description="A whole picture is scaled to the area of a square of this side")
    square: bool = Field(False, description="Whether a whole picture is stretched to that square, whatever its shape")
    tile_px: int | None = Field(
        None, ge=1, description="The pictures that it was trained on had the area of this square, in their own pixels"
    )
    normalisation: Literal["per-picture"] = "per-picture"
    thresholds: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        description="For each class, the raw score that is calibrated to 0.5"
    )
    steepness: float = Field(1, ge=0.1, le=10, description="Log odds beyond the threshold are multiplied by this")
    overlap: float = Field(0.45, gt=0, le=1, description="The IoU threshold of NMS within a class. 1 turns NMS off")
    exclusive: bool = Field(False, description="Whether an object is of one class only, as a bird is of one species")
    encoder: Literal["dinov2-small"] | None = Field(None, description="The encoder that a strong network reads")
    quick_weight: float = Field(0, ge=0, description="How much the quick network's boxes count beside a strong one's")
    training: dict[str, Any] = Field({}, description="How it was made, for people to read")

    @model_validator(mode="after")
    def _one_threshold_per_class(self) -> Self:
        if len(self.thresholds) != len(self.classes):
            raise ValueError(coded("model.threshold_count", "there must be one threshold for each class"))
        return self

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], source: object) -> Self | None:
        """Returns the record in an ONNX file's metadata, or None if the file is another project's model."""
        if METADATA_KEY not in metadata:
            return None
        try:
            return cls.model_validate_json(metadata[METADATA_KEY])
        except ValidationError as error:
            raise InputError(
                coded(
                    "model.unknown_description",
                    "{file}: this release cannot read the model's description ({fault}). "
                    "Upgrade Trapnest, or train the model again.",
                    file=source,
                    fault=first_fault(error),
                )
            ) from error

    def uncalibrated(self) -> Self:
        """Returns a copy that decodes to the network's raw scores."""
        return self.model_copy(update={"thresholds": [0.5] * len(self.classes), "steepness": 1})

    def calibrate(self, box: Box) -> Box:
        """Returns the box with its raw score rescaled in log odds, so that its class's threshold becomes 0.5."""
        threshold_logit = _logit(self.thresholds[self.classes.index(box.label)])
        score = float(_sigmoid((_logit(box.score) - threshold_logit) * self.steepness))
        return Box(label=box.label, score=score, box=box.box)

    def input_size(self, width: int, height: int, whole: bool) -> InputSize:
        """Returns a size of about the picture's shape, and of no more than the model's area so that time is bounded."""
        side_px = self.whole_px if whole else self.crop_px
        cell_count = (side_px / STRIDE_PX) ** 2
        aspect = min(max(width, height) / min(width, height), MAX_ASPECT)
        if whole and self.square:
            aspect = 1
        short_cells = max(round(math.sqrt(cell_count / aspect)), 1)
        long_cells = min(round(short_cells * aspect), int(cell_count / short_cells))
        if width >= height:
            return InputSize(long_cells * STRIDE_PX, short_cells * STRIDE_PX)
        return InputSize(short_cells * STRIDE_PX, long_cells * STRIDE_PX)

    def prepare(self, image: NDArray[Any], whole: bool) -> tuple[NDArray[np.float32], InputSize]:
        """Returns a BGR picture as the network's CHW input, and its size. Inputs of one size can share a batch."""
        size = self.input_size(image.shape[1], image.shape[0], whole)
        return as_tensor(resize(image, *size)), size

    def decode(self, outputs: Sequence[NDArray[Any]], placement: InputSize, floor: float) -> list[Box]:
        """Returns one picture's candidates as boxes with calibrated scores of `floor` or more, best first."""
        candidates = outputs[0]
        threshold_logits = _logit(self.thresholds)
        raw_floors = _sigmoid(_logit(floor) / self.steepness + threshold_logits)
        rows, class_ids = np.nonzero(candidates[:, 4:] >= raw_floors)
        if not len(rows):
            return []
        raw_scores = candidates[rows, 4 + class_ids]
        scores = _sigmoid((_logit(raw_scores) - threshold_logits[class_ids]) * self.steepness)

        best = np.argsort(-scores)[:MAX_CANDIDATES]
        corners = (candidates[rows[best], :4] / np.array([*placement, *placement])).clip(0, 1)
        class_ids = class_ids[best]
        scores = scores[best]
        sizes = corners[:, 2:] - corners[:, :2]

        kept = self._nms(np.hstack([corners[:, :2], sizes]), scores, class_ids)[:MAX_DETECTIONS]
        if self.exclusive and len(self.classes) > 1:
            is_losing_class = suppressed_by_another_class(corners[kept].tolist(), class_ids[kept])
            scores[kept] *= np.where(is_losing_class, LOSING_CLASS_FACTOR, 1)
        return [
            Box(label=self.classes[class_ids[index]], score=float(scores[index]), box=tuple(corners[index].tolist()))
            for index in sorted(kept, key=lambda index: -scores[index])
            if sizes[index].min() > 0 and scores[index] >= floor
        ]

    def _nms(self, xywh: NDArray[Any], scores: NDArray[Any], class_ids: NDArray[Any]) -> list[int]:
        """Returns the indices of the boxes that survive non-maximum suppression within their class, best first."""
        if self.overlap == 1:
            return list(range(len(xywh)))
        return list(cv2.dnn.NMSBoxesBatched(xywh.tolist(), scores.tolist(), class_ids.tolist(), 0.0, self.overlap))


def shifted_score(score: float, log_odds: float) -> float:
    """Returns the score with `log_odds` added to its logit."""
    return float(_sigmoid(_logit(score) + log_odds))


def _logit(score: ArrayLike) -> NDArray[np.float64]:
    bounded = np.asarray(score, np.float64).clip(1e-9, 1 - 1e-9)
    return np.asarray(np.log(bounded / (1 - bounded)), np.float64)


def _sigmoid(logit: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-logit)), np.float64)
