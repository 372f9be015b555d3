"""Scores egg and bird counts on real cameras that the model never saw, through the commands that users run.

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

from benchmarks.resource_usage import run_trapnest
from trapnest.labels import kind_of

TWO_NESTS = {
    "left": [[0.03, 0.04], [0.48, 0.04], [0.48, 0.97], [0.03, 0.97]],
    "right": [[0.54, 0.04], [0.97, 0.04], [0.97, 0.97], [0.54, 0.97]],
}

Row = dict[str, str]


def many_nests(data: Path, options: Sequence[object]) -> None:
    """Scores `trapnest detect` on single pictures of many nests."""
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "boxes.jsonl")
        cost = run_trapnest("detect", data / "many-nests/pictures", "--out", out, *options)
        lines = [json.loads(line) for line in out.read_text().splitlines()]
    found = {}
    for line in lines:
        found[Path(line["file"]).name] = Counter(kind_of(box["label"]) for box in line["boxes"])
    truth = _read_csv(data / "many-nests/counts.csv")
    print(f"many-nests, {cost.cpu_s / len(truth):.2f} CPU s a picture")
    right_with_eggs = {}
    right_without_eggs = {}
    bird_is_right = {}
    for row in truth:
        file = row["file"]
        eggs = int(row["eggs"])
        if eggs:
            right_with_eggs[file] = found[file]["egg"] == eggs
        else:
            right_without_eggs[file] = found[file]["egg"] == 0
        has_bird = row["birds"] != "0"
        bird_is_right[file] = bool(found[file]["bird"]) == has_bird
    _print_score("exact count, pictures with eggs", right_with_eggs)
    _print_score("exact count, pictures with none", right_without_eggs)
    _print_score("bird or no bird", bird_is_right)


def dim_nests(data: Path, options: Sequence[object]) -> None:
    """Scores `trapnest analyze` on the stills of one dimly lit camera."""
    folder = data / "dim-nests"
    looks, _ = _analyze(folder, (folder / "site.yaml").read_text(), options)
    _print_exact_counts(_read_csv(folder / "counts.csv"), looks)


def two_nests(data: Path, options: Sequence[object], leave_out: Collection[str] = ()) -> None:
    """Scores `trapnest analyze` on the stills of one camera, but for the files in `leave_out`."""
    folder = data / "two-nests"
    nests = [{"id": name, "polygon": polygon} for name, polygon in TWO_NESTS.items()]
    barn = {"id": "coop", "cameras": [{"id": "cam1", "nests": nests}]}
    site = yaml.safe_dump({"timezone": "UTC", "species": "chicken", "barns": [barn]})
    looks, visits = _analyze(folder, site, options)
    truth = _read_csv(folder / "counts.csv")
    scored = [row for row in truth if row["file"] not in leave_out]
    _print_exact_counts(scored, looks)
    with_bird = {look["file"] for look in looks if look["birds"] not in ("", "0")}
    _print_score("hen or no hen", {row["file"]: (row["file"] in with_bird) == (row["hen"] == "1") for row in scored})
    _print_eggs_by_day(truth, visits)


def _print_eggs_by_day(truth: list[Row], visits: list[Row]) -> None:
    laid: Counter[str] = Counter()
    for visit in visits:
        laid[visit["end"][:10]] += int(visit["eggs"] or 0)
    implied = _implied_by_day(truth)
    days = sorted(implied.keys() | {day for day, eggs in laid.items() if eggs})
    print("  eggs laid, against the owner's counts: " + ", ".join(f"{day} {laid[day]}/{implied[day]}" for day in days))


def _implied_by_day(truth: list[Row]) -> Counter[str]:
    """Returns the eggs that the owner's counts imply: each rise between two frames with no hen, on the second's day."""
    implied: Counter[str] = Counter()
    for before, after in pairwise(row for row in truth if row["hen"] == "0"):
        day = after["file"].split("_")[2]  # as in EggCheck_image_2016-06-17_1330.jpg
        implied[day] += max(int(after["eggs"]) - int(before["eggs"]), 0)
    return implied


def _analyze(folder: Path, site: str, options: Sequence[object]) -> tuple[list[Row], list[Row]]:
    """Runs `trapnest analyze`, and returns its looks and its visits."""
    with TemporaryDirectory() as scratch:
        out = Path(scratch)
        (out / "site.yaml").write_text(site)
        cost = run_trapnest("analyze", folder / "frames", "--site", out / "site.yaml", "--out", out, *options)
        looks = _read_csv(out / "looks.csv")
        print(f"{folder.name}, {cost.cpu_s / len(looks):.2f} CPU s a nest")
        return looks, _read_csv(out / "visits.csv")


def _print_exact_counts(truth: list[Row], looks: list[Row]) -> None:
    """Prints how many frames have the exact count. A frame with a nest that is unknown counts as wrong."""
    right = {}
    for row in truth:
        eggs = [look["eggs"] for look in looks if look["file"] == row["file"]]
        right[row["file"]] = all(eggs) and sum(map(int, eggs)) == int(row["eggs"])
    _print_score("exact count", right)


def _print_score(measure: str, right: dict[str, bool]) -> None:
    wrong = [Path(file).stem[-20:] for file, is_right in right.items() if not is_right]
    line = f"  {measure}: {len(right) - len(wrong)} of {len(right)}"
    if wrong:
        line += f" ; wrong: {' '.join(wrong)}"
    print(line)


def _read_csv(path: Path) -> list[Row]:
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
