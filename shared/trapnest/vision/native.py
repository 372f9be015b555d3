"""Trapnest's own model files: what they say of themselves, how a picture goes in, and how boxes come out.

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

from trapnest.errors import InputError, first_fault
from trapnest.messages import Box
from trapnest.vision.scoring import overlaps

METADATA_KEY = "trapnest"
STRONG_KEY = "trapnest.strong"
INPUT_NAME = "pictures"
OUTPUT_NAME = "candidates"

STRIDE_PX = 32  # the networks halve a picture five times
MAX_ASPECT = 4.0  # a longer strip is squeezed, so that its short side keeps enough pixels
FLAT_CONTRAST = 12.0  # grey levels; keeps the noise of a blank or dark picture from being stretched into shapes
MAX_CANDIDATES = 3000  # bounds the time that suppression can take
MAX_FOUND = 300
SAME_THING = 0.55  # the IoU of boxes of two classes

Side = Annotated[int, Field(ge=STRIDE_PX, le=4096)]


class Placement(NamedTuple):
    """The size that a picture was given for the network. It fills that input, with no padding."""

    width: int
    height: int


def standardise(image: NDArray[Any]) -> NDArray[np.float32]:
    """BGR bytes to RGB floats (still HWC), less the picture's own colour cast and contrast."""
    mean, spread = cv2.meanStdDev(image)
    gain = 1 / math.hypot(float(spread.mean()), FLAT_CONTRAST)
    matrix = np.hstack([np.eye(3), -mean])[::-1] * gain
    return np.asarray(cv2.transform(image.astype(np.float32), matrix), np.float32)


def as_tensor(image: NDArray[Any]) -> NDArray[np.float32]:
    return np.ascontiguousarray(standardise(image).transpose(2, 0, 1))


def resize(image: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """Halve by averaging while that fits, then interpolate: as free of aliasing as INTER_AREA, and much quicker."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


class NativeFormat(BaseModel):
    """The record that a model file carries under the metadata key `trapnest`."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    arch: str = Field(description="The network, by its name for `trapnest train --arch`")
    backbone: str | None = Field(None, description="Its timm backbone, where that was chosen")
    width: float = Field(1, gt=0, le=1, description="The share of its channels that the network has")
    classes: list[str] = Field(min_length=1)
    crop_px: Side = Field(description="A nest's crop is scaled to the area of a square of this side")
    whole_px: Side = Field(description="The same for a whole picture")
    square: bool = Field(False, description="Whether a whole picture is stretched to that square, whatever its shape")
    tile_px: int | None = Field(
        None, ge=1, description="The pictures that it learnt from had the area of this square, in their own pixels"
    )
    normalisation: Literal["per-picture"] = "per-picture"
    thresholds: list[Annotated[float, Field(gt=0, lt=1)]] = Field(description="The raw score that becomes 0.5")
    steepness: float = Field(1, ge=0.1, le=10, description="Log odds beyond the threshold are multiplied by this")
    overlap: float = Field(0.45, gt=0, le=1, description="Of two boxes of a class with a greater IoU, the weaker goes")
    exclusive: bool = Field(False, description="Whether one thing is of one class only, as a bird is of one species")
    encoder: Literal["dinov2-small"] | None = Field(None, description="The encoder that a strong network reads")
    quick_weight: float = Field(0, ge=0, description="How much the quick network's boxes count beside a strong one's")
    training: dict[str, Any] = Field({}, description="How it was made, for people to read")

    @model_validator(mode="after")
    def _one_threshold_per_class(self) -> Self:
        if len(self.thresholds) != len(self.classes):
            raise ValueError("there must be one threshold for each class")
        return self

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], source: object) -> Self | None:
        """None if the file is someone else's model."""
        if METADATA_KEY not in metadata:
            return None
        try:
            return cls.model_validate_json(metadata[METADATA_KEY])
        except ValidationError as error:
            raise InputError(
                f"{source}: this release cannot read the model's description ({first_fault(error)}). "
                "Upgrade Trapnest, or train the model again."
            ) from error

    def uncalibrated(self) -> Self:
        """The same, but giving the network's raw scores."""
        return self.model_copy(update={"thresholds": [0.5] * len(self.classes), "steepness": 1})

    def calibrate(self, box: Box) -> Box:
        pivot = _logit(self.thresholds[self.classes.index(box.label)])
        score = float(_sigmoid((_logit(box.score) - pivot) * self.steepness))
        return Box(label=box.label, score=score, box=box.box)

    def place(self, width: int, height: int, whole: bool) -> Placement:
        """About its own shape, and never more than the model's area, so that time is bounded."""
        cells = ((self.whole_px if whole else self.crop_px) / STRIDE_PX) ** 2
        aspect = 1 if whole and self.square else min(max(width, height) / min(width, height), MAX_ASPECT)
        short = max(round(math.sqrt(cells / aspect)), 1)
        long = min(round(short * aspect), int(cells / short))
        across, down = (long, short) if width >= height else (short, long)
        return Placement(across * STRIDE_PX, down * STRIDE_PX)

    def prepare(self, image: NDArray[Any], whole: bool) -> tuple[NDArray[np.float32], Placement]:
        """A BGR picture as the network's CHW input. Pictures with equal placements can share a batch."""
        placement = self.place(image.shape[1], image.shape[0], whole)
        return as_tensor(resize(image, *placement)), placement

    def decode(self, outputs: Sequence[NDArray[Any]], placement: Placement, floor: float) -> list[Box]:
        """One picture's row of each output, as boxes with calibrated scores of `floor` or more, best first."""
        candidates = outputs[0]
        pivots = _logit(self.thresholds)
        places, kinds = np.nonzero(candidates[:, 4:] >= _sigmoid(_logit(floor) / self.steepness + pivots))
        if not len(places):
            return []
        scores = _sigmoid((_logit(candidates[places, 4 + kinds]) - pivots[kinds]) * self.steepness)
        best = np.argsort(-scores)[:MAX_CANDIDATES]
        corners = (candidates[places[best], :4] / np.array([*placement, *placement])).clip(0, 1)
        kinds, scores = kinds[best], scores[best]
        sizes = corners[:, 2:] - corners[:, :2]
        rects = np.hstack([corners[:, :2], sizes])
        if self.overlap < 1:
            kept = list(cv2.dnn.NMSBoxesBatched(rects.tolist(), scores.tolist(), kinds.tolist(), 0.0, self.overlap))
        else:
            kept = list(range(len(rects)))
        kept = kept[:MAX_FOUND]
        if self.exclusive and len(self.classes) > 1:
            scores[kept] = _outvoted(corners[kept], kinds[kept], scores[kept])
        return [
            Box(label=self.classes[kinds[i]], score=float(scores[i]), box=tuple(corners[i].tolist()))
            for i in sorted(kept, key=lambda i: -scores[i])
            if sizes[i].min() > 0 and scores[i] >= floor
        ]


def shifted_score(score: float, log_odds: float) -> float:
    return float(_sigmoid(_logit(score) + log_odds))


def _outvoted(corners: NDArray[Any], kinds: NDArray[Any], scores: NDArray[Any]) -> NDArray[np.float64]:
    """Where another class scores higher on the same thing, a score is halved: still a hint, but never a sighting."""
    rivals = (overlaps(corners.tolist(), corners.tolist()) > SAME_THING) & (kinds[:, None] != kinds)
    return np.where((rivals & (scores > scores[:, None])).any(1), scores / 2, scores)


def _logit(score: ArrayLike) -> NDArray[np.float64]:
    bounded = np.asarray(score, np.float64).clip(1e-9, 1 - 1e-9)
    return np.asarray(np.log(bounded / (1 - bounded)), np.float64)


def _sigmoid(logit: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-logit)), np.float64)
