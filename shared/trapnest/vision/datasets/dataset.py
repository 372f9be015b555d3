"""Defines a dataset of labelled pictures, whichever format it came in."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from trapnest.geometry import Point, Rect

Split = Literal["train", "val"]


class Label(NamedTuple):
    """One ground-truth box, with its class name."""

    label: str
    box: Rect
    """In fractions of the upright picture."""
    outline: tuple[Point, ...] = ()
    """The polygon, if the object was drawn as one."""


class LabelledPicture(NamedTuple):
    """A picture file with all of its ground-truth boxes."""

    path: Path
    boxes: tuple[Label, ...]
    split: Split | None
    """A test split counts as `val`, since neither may be trained on."""
    width: int
    height: int


class DatasetProblem(NamedTuple):
    """Something wrong in one file of a dataset, and what was done about it."""

    file: Path
    text: str

    def __str__(self) -> str:
        return f"{self.file}: {self.text}"


@dataclass(frozen=True)
class Dataset:
    """The usable pictures of one folder, and the problems met in reading it."""

    folder: Path
    format: str
    classes: list[str]
    pictures: list[LabelledPicture]
    problems: list[DatasetProblem]

    def report(self) -> str:
        """Returns a summary of what was found, and every problem by file."""
        empty = sum(not picture.boxes for picture in self.pictures)
        pictures = f"{len(self.pictures)} pictures ({self._split_counts()})"
        lines = [
            f"{self.folder}: {self.format}, {pictures}, {empty} with nothing in them",
            f"  Labels: {self._label_counts() or 'none'}",
            f"  Problems: {len(self.problems) or 'none'}",
        ]
        lines += [f"    {problem}" for problem in self.problems]
        return "\n".join(lines)

    def _split_counts(self) -> str:
        counts = Counter(picture.split or "in no split" for picture in self.pictures)
        return ", ".join(f"{count} {split}" for split, count in sorted(counts.items()))

    def _label_counts(self) -> str:
        counts = Counter(box.label for picture in self.pictures for box in picture.boxes)
        return ", ".join(f"{counts[name]} {name}" for name in self.classes)
