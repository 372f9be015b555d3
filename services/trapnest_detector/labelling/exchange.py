"""Frames go out to a labelling tool as a YOLO set with suggested boxes, and come back in any format that is read."""

import csv
import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from trapnest.errors import InputError
from trapnest.geometry import centre
from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.datasets import Dataset, LabelledPicture, Split, read_dataset
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import Labelled
from trapnest_detector.labelling.label_queue import KeptFrame, open_label_queue

CLASSES = ("bird", "egg")
HOLD_BACK_ONE_IN = 3

# Labelling tools add to both ends of a file's name, and turn its dots into other signs.
_OUR_NAME = re.compile(r"(?P<day>\d{8})T\d{6}Z[-_]crop(?P<id>[0-9a-f]{12})")


class Import(NamedTuple):
    dataset: Dataset
    other_labels: Counter[str]
    """Neither birds nor eggs, so not taken."""
    checked: int
    """How many checked frames the site now has."""


def checked_folder(data: Path) -> Path:
    """A YOLO set, which `train` and `eval` take as it is."""
    return data / "checked"


def checked_frames(data: Path) -> list[LabelledPicture]:
    folder = checked_folder(data)
    return read_dataset(folder).pictures if any(folder.glob("images/*/*")) else []


def is_nest_crop(picture: Path) -> bool:
    """Any picture that the detector did not keep is taken for a camera's whole picture."""
    return bool(_OUR_NAME.search(picture.stem))


def export_frames(data: Path, out: Path, limit: int) -> list[KeptFrame]:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty, and may hold labels that were checked. Name a new folder")
    with open_label_queue(data) as tray:
        frames = tray.hand_out(limit)
    if not frames:
        raise InputError("No frames are waiting for labels. The detector keeps them as it runs")
    _describe(out, "train: images\nval: images\n")
    (out / "images").mkdir()
    with (out / "frames.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["file", "barn", "nest", "time", "reason", "model"])
        for frame in frames:
            stem = f"{frame.nest}-{frame.time:%Y%m%dT%H%M%SZ}-crop{frame.id}"
            (out / "images" / f"{stem}.jpg").write_bytes(frame.jpeg)
            _write_labels(out / "labels" / f"{stem}.txt", (box for box in frame.boxes if box.score >= CONFIDENT_SCORE))
            model = re.sub(r"^\W", "_", frame.model)  # a spreadsheet would run a name that starts with "="
            table.writerow([f"{stem}.jpg", frame.barn, frame.nest, frame.time.isoformat(), frame.reason, model])
    return frames


def import_frames(data: Path, folder: Path) -> Import:
    """A frame that comes back a second time replaces its earlier labels."""
    dataset, checked = read_dataset(folder), checked_folder(data)
    if checked.resolve().is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(checked.resolve()):
        raise InputError(f"{folder} holds the site's checked frames already. Name the labelling tool's export")
    others = Counter(box.label for picture in dataset.pictures for box in picture.boxes if not kind_of(box.label))
    if others and not any(map(kind_of, dataset.classes)):
        raise InputError(f"{folder} labels only {', '.join(others)}. Name its classes bird and egg, or the like")
    for picture in dataset.pictures:
        read_picture(picture.path)  # one that is cut short would stop every later trial
    _describe(checked, "train: images/train\nval: images/val\n")
    for picture in dataset.pictures:
        stem, split = _place(picture)
        for earlier in checked.glob(f"*/*/{stem}.*"):
            earlier.unlink()
        _write_labels(checked / "labels" / split / f"{stem}.txt", picture.boxes)
        (checked / "images" / split).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(picture.path, checked / "images" / split / f"{stem}{picture.path.suffix}")
    with open_label_queue(data) as tray:
        tray.checked(name["id"] for picture in dataset.pictures if (name := _OUR_NAME.search(picture.path.stem)))
    return Import(dataset, others, len(checked_frames(data)))


def _place(picture: LabelledPicture) -> tuple[str, Split]:
    """A day's crops are much alike, so whole days are held back from training, and for good."""
    if name := _OUR_NAME.search(picture.path.stem):
        return name[0].replace("_", "-"), "val" if int(name["day"]) % HOLD_BACK_ONE_IN == 0 else "train"
    return f"whole-{hashlib.sha256(picture.path.read_bytes()).hexdigest()[:12]}", picture.split or "train"


def _describe(folder: Path, splits: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "classes.txt").write_text("".join(f"{name}\n" for name in CLASSES))
    (folder / "data.yaml").write_text(f"{splits}names: [{', '.join(CLASSES)}]\n")


def _write_labels(file: Path, things: Iterable[Labelled]) -> None:
    lines = []
    for thing in things:
        if kind := kind_of(thing.label):
            left, top, right, bottom = thing.box
            numbers = " ".join(f"{number:.6f}" for number in (*centre(thing.box), right - left, bottom - top))
            lines.append(f"{CLASSES.index(kind)} {numbers}\n")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(lines))
