"""Lays out the shipped model's two datasets that are not used as published.

docs/reference/model-card.md has the whole command.

`geese` leaves out the other species of `wild-birds`, whose licence is unclear. `hens` gives boxes to pictures that
came with none; they are model-labelled, by a vision-language model that looked at each picture.
"""

import argparse
import csv
import shutil
from pathlib import Path

HEN_BOXES = Path(__file__).with_name("model-labelled-hens.csv")


def lay_out_geese(data: Path, out: Path) -> None:
    """Copies the geese of `wild-birds`, with their labels, as a YOLO dataset."""
    source = data / "wild-birds"
    for file in source.glob("*/*/goose-*"):
        copy = out / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    (out / "classes.txt").write_text("goose\n")


def lay_out_hens(data: Path, out: Path) -> None:
    """Writes the hens' pictures, with the boxes of `HEN_BOXES`, as a YOLO dataset."""
    labels: dict[Path, str] = {}
    with HEN_BOXES.open(newline="") as table:
        _header, *rows = csv.reader(table)
    for file, *corners in rows:
        labels.setdefault(data / file, "")
        if all(corners):  # a row without corners stands for a picture with no hen
            labels[data / file] += _yolo_line(*map(float, corners))
    out.mkdir(parents=True, exist_ok=True)
    for picture, lines in labels.items():
        shutil.copyfile(picture, out / picture.name)
        (out / picture.name).with_suffix(".txt").write_text(lines)
    (out / "classes.txt").write_text("hen\n")


def _yolo_line(left: float, top: float, right: float, bottom: float) -> str:
    centre_x = (left + right) / 2
    centre_y = (top + bottom) / 2
    return f"0 {centre_x:.4f} {centre_y:.4f} {right - left:.4f} {bottom - top:.4f}\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    lay_out_hens(args.data, args.out / "hens")
    lay_out_geese(args.data, args.out / "geese")
