"""A champion-challenger test: a new model replaces the old only if it does no worse on the site's checked frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trapnest.errors import InputError
from trapnest.labels import kind_of
from trapnest.pixels import Image
from trapnest.vision.datasets import LabelledPicture
from trapnest.vision.model import Model
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import match
from trapnest_detector.labelling.exchange import checked_frames, is_nest_crop
from trapnest_detector.model_registry import ModelRegistry, load_for_nests

ALL_FRAMES = "checked frames"
HELD_BACK = "held back from training"


class ModelMistakes(NamedTuple):
    """What one model got wrong. The field names are shown in the report."""

    birds_miscounted: int = 0
    eggs_miscounted: int = 0
    wrong_boxes: int = 0
    """Missed or false, so that a count which is right by luck earns nothing."""


class FrameSetComparison(NamedTuple):
    """The mistakes of both models on one set of frames."""

    frames: int
    old: ModelMistakes
    new: ModelMistakes

    @property
    def no_worse(self) -> bool:
        return all(new <= old for old, new in zip(self.old, self.new, strict=True))


@dataclass(frozen=True)
class ComparisonReport:
    """How two models, given by name, did on each set of frames."""

    old: str
    new: str
    comparisons: dict[str, FrameSetComparison]
    """By the set's title. There is none for a set with no frames."""

    @property
    def no_worse(self) -> bool:
        return bool(self.comparisons) and all(each.no_worse for each in self.comparisons.values())

    def report(self) -> str:
        """Returns a table for the command line."""
        lines = []
        for title, comparison in self.comparisons.items():
            heading = f"On {comparison.frames} {title}"
            lines.append(f"{heading:<32}{self.old:>24}{self.new:>24}")
            for field, old, new in zip(ModelMistakes._fields, comparison.old, comparison.new, strict=True):
                line = f"  {field.replace('_', ' '):<30}{old:>24}{new:>24}"
                if new > old:
                    line += "  worse"
                lines.append(line)
        return "\n".join(lines)


def switch_model(data: Path, path: Path | None, *, force: bool = False) -> ComparisonReport:
    """Puts a model in use if it does no worse, or by force. A `path` of None is the shipped model."""
    registry = ModelRegistry(data)
    frames = checked_frames(data)
    old = load_for_nests(registry.in_use())
    new = load_for_nests(path)
    if old.name == new.name:
        raise InputError(f"{new.name} is in use already")
    if not frames and not force:
        raise InputError(
            "This site has no checked frames to try the model on. Bring some in with `trapnest model import`, "
            "or switch untried with --force"
        )
    report = compare(old, new, frames)
    if report.no_worse:
        registry.put_in_use(new, f"no worse than {old.name} on {len(frames)} checked frames")
    elif force:
        registry.put_in_use(new, "forced")
    return report


def compare(old: Model, new: Model, frames: Sequence[LabelledPicture]) -> ComparisonReport:
    """Runs both models on the frames. The validation frames are also judged apart, since a model knows the others."""
    of_all = []
    of_held_back = []
    for frame in frames:
        image = read_picture(frame.path)
        comparison = FrameSetComparison(1, _mistakes(old, frame, image), _mistakes(new, frame, image))
        of_all.append(comparison)
        if frame.split == "val":
            of_held_back.append(comparison)
    frame_sets = {ALL_FRAMES: of_all, HELD_BACK: of_held_back}
    totals = {title: _total(comparisons) for title, comparisons in frame_sets.items() if comparisons}
    return ComparisonReport(old.name, new.name, totals)


def _mistakes(model: Model, frame: LabelledPicture, image: Image) -> ModelMistakes:
    detect = model.detect_crops if is_nest_crop(frame.path) else model.detect_whole
    (boxes,) = detect([image])
    boxes = [box.model_copy(update={"label": kind_of(box.label) or ""}) for box in boxes]
    miscounted = {}
    wrong_boxes = 0
    for kind in ("bird", "egg"):
        matching = match(frame.boxes, boxes, kind)
        found = len(matching.found)
        correct = int(np.count_nonzero(matching.paired[0] >= 0))
        miscounted[kind] = abs(found - matching.labelled)
        wrong_boxes += (found - correct) + (matching.labelled - correct)
    return ModelMistakes(miscounted["bird"], miscounted["egg"], wrong_boxes)


def _total(comparisons: Sequence[FrameSetComparison]) -> FrameSetComparison:
    old = _sum_of([each.old for each in comparisons])
    new = _sum_of([each.new for each in comparisons])
    return FrameSetComparison(len(comparisons), old, new)


def _sum_of(rows: Sequence[ModelMistakes]) -> ModelMistakes:
    return ModelMistakes(*map(sum, zip(*rows, strict=True)))
