"""Egg and bird counts on real cameras that the model never saw, through the commands that users run.

python -m benchmarks.real_nests DATA [--model M] [--quick]
"""

import argparse
import csv
import json
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.spending import run_trapnest
from trapnest.labels import kind_of

TWO_NESTS = {
    "left": [[0.03, 0.04], [0.48, 0.04], [0.48, 0.97], [0.03, 0.97]],
    "right": [[0.54, 0.04], [0.97, 0.04], [0.97, 0.97], [0.54, 0.97]],
}

Row = dict[str, str]


def many_nests(data: Path, options: Sequence[object]) -> None:
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "boxes.jsonl")
        cost = run_trapnest("detect", data / "many-nests/pictures", "--out", out, *options)
        lines = [json.loads(line) for line in out.read_text().splitlines()]
    found = {Path(line["file"]).name: Counter(kind_of(box["label"]) for box in line["boxes"]) for line in lines}
    truth = _rows(data / "many-nests/counts.csv")
    print(f"many-nests, {cost.cpu_s / len(truth):.2f} CPU s a picture")
    for title, has_eggs in (("with eggs", True), ("with none", False)):
        rows = [row for row in truth if (row["eggs"] != "0") == has_eggs]
        _say(
            f"exact count, pictures {title}",
            {row["file"]: found[row["file"]]["egg"] == int(row["eggs"]) for row in rows},
        )
    _say("bird or no bird", {row["file"]: bool(found[row["file"]]["bird"]) == (row["birds"] != "0") for row in truth})


def dim_nests(data: Path, options: Sequence[object]) -> None:
    folder = data / "dim-nests"
    looks, _ = _analyze(folder, (folder / "site.yaml").read_text(), options)
    _say_exact(_rows(folder / "counts.csv"), looks)


def two_nests(data: Path, options: Sequence[object], leave_out: Collection[str] = ()) -> None:
    folder = data / "two-nests"
    nests = [{"id": name, "polygon": polygon} for name, polygon in TWO_NESTS.items()]
    barn = {"id": "coop", "cameras": [{"id": "cam1", "nests": nests}]}
    looks, visits = _analyze(
        folder, yaml.safe_dump({"timezone": "UTC", "species": "chicken", "barns": [barn]}), options
    )
    truth = _rows(folder / "counts.csv")
    scored = [row for row in truth if row["file"] not in leave_out]
    _say_exact(scored, looks)
    with_bird = {look["file"] for look in looks if look["birds"] not in ("", "0")}
    _say("hen or no hen", {row["file"]: (row["file"] in with_bird) == (row["hen"] == "1") for row in scored})
    laid: Counter[str] = Counter()
    for visit in visits:
        laid[visit["end"][:10]] += int(visit["eggs"] or 0)
    implied = _implied_by_day(truth)
    days = sorted(implied.keys() | (+laid).keys())
    print("  eggs laid, against the owner's counts: " + ", ".join(f"{day} {laid[day]}/{implied[day]}" for day in days))


def _implied_by_day(truth: list[Row]) -> Counter[str]:
    """Each rise between two frames with no hen, on the day of the second."""
    implied: Counter[str] = Counter()
    for before, after in pairwise(row for row in truth if row["hen"] == "0"):
        implied[after["file"].split("_")[2]] += max(int(after["eggs"]) - int(before["eggs"]), 0)
    return implied


def _analyze(folder: Path, site: str, options: Sequence[object]) -> tuple[list[Row], list[Row]]:
    with TemporaryDirectory() as scratch:
        out = Path(scratch)
        (out / "site.yaml").write_text(site)
        cost = run_trapnest("analyze", folder / "frames", "--site", out / "site.yaml", "--out", out, *options)
        looks = _rows(out / "looks.csv")
        print(f"{folder.name}, {cost.cpu_s / len(looks):.2f} CPU s a nest")
        return looks, _rows(out / "visits.csv")


def _say_exact(truth: list[Row], looks: list[Row]) -> None:
    """A frame with a nest that is unknown counts as wrong."""
    right = {}
    for row in truth:
        eggs = [look["eggs"] for look in looks if look["file"] == row["file"]]
        right[row["file"]] = all(eggs) and sum(map(int, eggs)) == int(row["eggs"])
    _say("exact count", right)


def _say(measure: str, right: dict[str, bool]) -> None:
    wrong = [Path(file).stem[-20:] for file, is_right in right.items() if not is_right]
    print(f"  {measure}: {len(right) - len(wrong)} of {len(right)}", *(["; wrong:", *wrong] if wrong else []))


def _rows(path: Path) -> list[Row]:
    with path.open(newline="") as table:
        return list(csv.DictReader(table))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    args, options = parser.parse_known_args()
    for measure in (many_nests, dim_nests, two_nests):
        measure(args.data, options)


if __name__ == "__main__":
    main()
