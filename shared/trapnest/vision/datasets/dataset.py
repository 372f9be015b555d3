"""A set of labelled pictures, whichever format it came in."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from trapnest.geometry import Point, Rect

Split = Literal["train", "val"]


class Label(NamedTuple):
    label: str
    box: Rect
    """Fractions of the upright picture."""
    outline: tuple[Point, ...] = ()
    """Where the thing was drawn as a polygon."""


class LabelledPicture(NamedTuple):
    path: Path
    boxes: tuple[Label, ...]
    split: Split | None
    """A test split counts as `val`, since neither may be learnt from."""
    width: int
    height: int


class DatasetProblem(NamedTuple):
    file: Path
    text: str

    def __str__(self) -> str:
        return f"{self.file}: {self.text}"


@dataclass(frozen=True)
class Dataset:
    folder: Path
    format: str
    classes: list[str]
    pictures: list[LabelledPicture]
    problems: list[DatasetProblem]

    def report(self) -> str:
        """What was found, and everything that is wrong, by file."""
        splits = Counter(picture.split or "in no split" for picture in self.pictures)
        labels = Counter(box.label for picture in self.pictures for box in picture.boxes)
        empty = sum(not picture.boxes for picture in self.pictures)
        counts = ", ".join(f"{count} {split}" for split, count in sorted(splits.items()))
        return "\n".join(
            [
                f"{self.folder}: {self.format}, {len(self.pictures)} pictures ({counts}), {empty} with nothing in them",
                "  Labels: " + (", ".join(f"{labels[name]} {name}" for name in self.classes) or "none"),
                f"  Problems: {len(self.problems) or 'none'}",
                *(f"    {problem}" for problem in self.problems),
            ]
        )
