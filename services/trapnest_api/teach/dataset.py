"""Packs the checked frames as a zipped dataset in YOLO format."""

import io
from datetime import UTC
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

from trapnest.geometry import centre
from trapnest.labels import Kind
from trapnest_api.database import Database, Row
from trapnest_api.teach import queries
from trapnest_api.teach.schemas import FrameAnnotation

CLASSES: tuple[Kind, ...] = ("bird", "egg")


class ZippedDataset(NamedTuple):
    """The bytes of a zip file, and how many frames it holds."""

    content: bytes
    frame_count: int


def zip_checked_frames(database: Database) -> ZippedDataset:
    """A bare `ZipInfo` has a fixed date, so the same frames always give the same bytes and the same hash."""
    content = io.BytesIO()
    splits = set()
    frame_count = 0
    with ZipFile(content, "w") as archive:
        for frame in queries.checked_frames(database):
            split = "val" if frame["held_back"] else "train"
            _add_frame(archive, split, frame)
            splits.add(split)
            frame_count += 1
        folders = "".join(f"{split}: images/{split}\n" for split in sorted(splits))
        archive.writestr(ZipInfo("data.yaml"), f"{folders}names: [{', '.join(CLASSES)}]\n")
    return ZippedDataset(content.getvalue(), frame_count)


def _add_frame(archive: ZipFile, split: str, frame: Row) -> None:
    """Its files are named as the detector names its crops."""
    stem = f"{frame['time'].astimezone(UTC):%Y%m%dT%H%M%SZ}-crop{frame['id']}"
    labels = "".join(_yolo_line(FrameAnnotation(**box)) for box in frame["boxes"])
    archive.writestr(ZipInfo(f"images/{split}/{stem}.jpg"), frame["jpeg"])
    archive.writestr(ZipInfo(f"labels/{split}/{stem}.txt"), labels)


def _yolo_line(annotation: FrameAnnotation) -> str:
    left, top, right, bottom = annotation.box
    x, y = centre(annotation.box)
    return f"{CLASSES.index(annotation.label)} {x:.6f} {y:.6f} {right - left:.6f} {bottom - top:.6f}\n"
