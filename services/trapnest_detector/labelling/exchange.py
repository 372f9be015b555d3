"""Exports frames to a labelling tool as a YOLO dataset with suggested boxes, and imports them in any known format."""

import csv
import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from trapnest.atomic_file import atomic_write
from trapnest.errors import InputError
from trapnest.geometry import centre
from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.datasets import Dataset, LabelledPicture, Split, read_dataset
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import LabelledBox
from trapnest_detector.labelling.label_queue import UnlabelledFrame, open_label_queue

CLASSES = ("bird", "egg")
VALIDATION_DAY_ONE_IN = 3  # a larger share compares models more surely, and leaves less to train on

# Labelling tools add to both ends of a file's name, and turn its dots into other signs.
_EXPORTED_NAME = re.compile(r"(?P<day>\d{8})T\d{6}Z[-_]crop(?P<id>[0-9a-f]{12})")


class CheckedFramesImport(NamedTuple):
    """What came of importing a labelling tool's dataset."""

    dataset: Dataset
    other_labels: Counter[str]
    """The labels that are neither birds nor eggs, and so were left out."""
    checked: int
    """How many checked frames the site has after it."""


def checked_folder(data: Path) -> Path:
    """Returns the folder of the site's checked frames: a YOLO dataset, which `train` and `eval` take as it is."""
    return data / "checked"


def checked_frames(data: Path) -> list[LabelledPicture]:
    folder = checked_folder(data)
    if not any(folder.glob("images/*/*")):
        return []
    return read_dataset(folder).pictures


def is_nest_crop(picture: Path) -> bool:
    """Returns whether the detector exported this picture. Any other is taken for a camera's whole picture."""
    return bool(_EXPORTED_NAME.search(picture.stem))


def export_frames(data: Path, out: Path, limit: int) -> list[UnlabelledFrame]:
    """Writes waiting frames to a new folder, and returns them."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty, and may hold labels that were checked. Name a new folder")
    with open_label_queue(data) as queue:
        frames = queue.export(limit)
    if not frames:
        raise InputError("No frames are waiting for labels. The detector keeps them as it runs")
    _write_dataset_description(out, "train: images\nval: images\n")
    (out / "images").mkdir()
    with (out / "frames.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["file", "barn", "nest", "time", "reason", "model"])
        for frame in frames:
            stem = f"{frame.nest}-{frame.time:%Y%m%dT%H%M%SZ}-crop{frame.id}"
            (out / "images" / f"{stem}.jpg").write_bytes(frame.jpeg)
            suggested = [box for box in frame.boxes if box.score >= CONFIDENT_SCORE]
            _write_labels(out / "labels" / f"{stem}.txt", suggested)
            model = re.sub(r"^\W", "_", frame.model)  # a spreadsheet would run a name that starts with "="
            table.writerow([f"{stem}.jpg", frame.barn, frame.nest, frame.time.isoformat(), frame.reason, model])
    return frames


def import_frames(data: Path, folder: Path) -> CheckedFramesImport:
    """Adds a dataset to the site's checked frames. A frame that comes a second time replaces its earlier labels."""
    dataset = read_dataset(folder)
    checked = checked_folder(data)
    if _are_nested(checked, folder):
        raise InputError(f"{folder} holds the site's checked frames already. Name the labelling tool's export")
    other_labels = _other_labels(dataset)
    if other_labels and not any(map(kind_of, dataset.classes)):
        raise InputError(f"{folder} labels only {', '.join(other_labels)}. Name its classes bird and egg, or the like")
    for picture in dataset.pictures:
        read_picture(picture.path)  # one that is cut short would stop every later comparison
    _write_dataset_description(checked, "train: images/train\nval: images/val\n")
    frame_ids = []
    for picture in dataset.pictures:
        _copy_picture(picture, checked)
        if name := _EXPORTED_NAME.search(picture.path.stem):
            frame_ids.append(name["id"])
    with open_label_queue(data) as queue:
        queue.mark_checked(frame_ids)
    return CheckedFramesImport(dataset, other_labels, len(checked_frames(data)))


def _are_nested(one: Path, other: Path) -> bool:
    return one.resolve().is_relative_to(other.resolve()) or other.resolve().is_relative_to(one.resolve())


def _other_labels(dataset: Dataset) -> Counter[str]:
    return Counter(box.label for picture in dataset.pictures for box in picture.boxes if not kind_of(box.label))


def _copy_picture(picture: LabelledPicture, checked: Path) -> None:
    stem, split = _stem_and_split(picture)
    for earlier in checked.glob(f"*/*/{stem}.*"):
        earlier.unlink()
    _write_labels(checked / "labels" / split / f"{stem}.txt", picture.boxes)
    images = checked / "images" / split
    images.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(picture.path, images / f"{stem}{picture.path.suffix}")


def _stem_and_split(picture: LabelledPicture) -> tuple[str, Split]:
    """Returns a picture's name and split among the checked frames, which are the same at every import."""
    name = _EXPORTED_NAME.search(picture.path.stem)
    if name is None:
        digest = hashlib.sha256(picture.path.read_bytes()).hexdigest()[:12]
        return f"whole-{digest}", picture.split or "train"
    stem = name[0].replace("_", "-")
    # A day's crops are much alike, so whole days are held back from training.
    if int(name["day"]) % VALIDATION_DAY_ONE_IN == 0:
        return stem, "val"
    return stem, "train"


def _write_dataset_description(folder: Path, splits_yaml: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(folder / "classes.txt") as file:
        file.write("".join(f"{name}\n" for name in CLASSES).encode())
    with atomic_write(folder / "data.yaml") as file:
        file.write(f"{splits_yaml}names: [{', '.join(CLASSES)}]\n".encode())


def _write_labels(path: Path, boxes: Iterable[LabelledBox]) -> None:
    """Writes the birds and eggs among the boxes as a new YOLO label file."""
    lines = []
    for box in boxes:
        if kind := kind_of(box.label):
            left, top, right, bottom = box.box
            x, y = centre(box.box)
            lines.append(f"{CLASSES.index(kind)} {x:.6f} {y:.6f} {right - left:.6f} {bottom - top:.6f}\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines))
