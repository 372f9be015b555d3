"""A new model replaces the old only if it does no worse on the site's checked frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from trapnest.errors import InputError
from trapnest.labels import kind_of
from trapnest.messages import Box
from trapnest.vision.datasets import Label, LabelledPicture
from trapnest.vision.model import Model
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import match
from trapnest_detector.labelling.exchange import checked_frames, is_nest_crop
from trapnest_detector.model_registry import ModelRegistry, load_for_nests

HELD_BACK = "held back from training"


class Mistakes(NamedTuple):
    birds_miscounted: int = 0
    eggs_miscounted: int = 0
    wrong_boxes: int = 0
    """Missed or false, so that a count which is right by luck earns nothing."""


class Comparison(NamedTuple):
    frames: int
    old: Mistakes
    new: Mistakes

    @property
    def no_worse(self) -> bool:
        return all(new <= old for old, new in zip(self.old, self.new, strict=True))


@dataclass(frozen=True)
class Verdict:
    old: str
    new: str
    comparisons: dict[str, Comparison]

    @property
    def no_worse(self) -> bool:
        return bool(self.comparisons) and all(each.no_worse for each in self.comparisons.values())

    def report(self) -> str:
        lines = []
        for title, (frames, old, new) in self.comparisons.items():
            lines.append(f"{f'On {frames} {title}':<32}{self.old:>24}{self.new:>24}")
            for field, before, after in zip(Mistakes._fields, old, new, strict=True):
                lines.append(f"  {field.replace('_', ' '):<30}{before:>24}{after:>24}{'  worse' * (after > before)}")
        return "\n".join(lines)


def switch_model(data: Path, path: Path | None, *, force: bool = False) -> Verdict:
    """Put a model in use if the verdict is `no_worse`, or by force. None is the shipped model."""
    shelf, frames = ModelRegistry(data), checked_frames(data)
    old, new = load_for_nests(shelf.in_use()), load_for_nests(path)
    if old.name == new.name:
        raise InputError(f"{new.name} is in use already")
    if not frames and not force:
        raise InputError(
            "This site has no checked frames to try the model on. Bring some in with `trapnest model import`, "
            "or switch untried with --force"
        )
    verdict = compare(old, new, frames)
    if verdict.no_worse:
        shelf.put_in_use(new, f"no worse than {old.name} on {len(frames)} checked frames")
    elif force:
        shelf.put_in_use(new, "forced")
    return verdict


def compare(old: Model, new: Model, frames: Sequence[LabelledPicture]) -> Verdict:
    """The frames held back from training are judged apart too, since any model does well on those that it learnt."""
    results = [(frame, _try_both(old, new, frame)) for frame in frames]
    groups = {"checked frames": results, HELD_BACK: [row for row in results if row[0].split == "val"]}
    comparisons = {
        title: Comparison(len(rows), *(_total([both[side] for _, both in rows]) for side in (0, 1)))
        for title, rows in groups.items()
        if rows
    }
    return Verdict(old.name, new.name, comparisons)


def _try_both(old: Model, new: Model, frame: LabelledPicture) -> list[Mistakes]:
    image, crop = read_picture(frame.path), is_nest_crop(frame.path)
    found = [(model.detect_crops if crop else model.detect_whole)([image])[0] for model in (old, new)]
    return [_mistakes(frame.boxes, boxes) for boxes in found]


def _mistakes(truth: Sequence[Label], found: Sequence[Box]) -> Mistakes:
    found = [box.model_copy(update={"label": kind_of(box.label) or ""}) for box in found]
    birds, eggs = matches = [match(truth, found, kind) for kind in ("bird", "egg")]
    wrong = sum(len(each.found) + each.labelled - 2 * int((each.paired[0] >= 0).sum()) for each in matches)
    return Mistakes(abs(len(birds.found) - birds.labelled), abs(len(eggs.found) - eggs.labelled), wrong)


def _total(rows: Sequence[Mistakes]) -> Mistakes:
    return Mistakes(*map(sum, zip(*rows, strict=True)))
