"""Tells training from validation pictures by the names that tools use, for folders and for lists such as val.txt."""

import re
from collections.abc import Iterable
from pathlib import Path

from trapnest.vision.datasets.dataset import Split

SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "val",
    "testing": "val",
}


def split_named(names: Iterable[str]) -> Split | None:
    """Returns the first split that any name holds as a word, as in `train2017`, `obj_Train_data` or `instances_val`."""
    for name in names:
        for word in re.findall("[a-z]+", name.lower()):
            if word in SPLIT_NAMES:
                return SPLIT_NAMES[word]
    return None


def is_picture_list(file: Path) -> bool:
    """Returns whether a text file lists the pictures of a split, and so holds no labels."""
    return file.stem.lower() in (*SPLIT_NAMES, "trainval", "default") or "ImageSets" in file.parts
