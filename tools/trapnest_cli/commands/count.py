"""`trapnest count`: the fruit in photos of trees, by photo, tree, row and class, and the yield that they point to."""

import argparse
import re
from pathlib import Path

import cv2

from trapnest.errors import InputError
from trapnest.vision.model import Model
from trapnest_cli.cores import WORKERS
from trapnest_cli.counting.notebook import read_hand_counts, read_places
from trapnest_cli.counting.orchard import one_spelling, place_by_folder, read_album
from trapnest_cli.counting.photos import MARKED, check_marked, count_photos
from trapnest_cli.counting.report import Report, check_tables, legible
from trapnest_cli.counting.scale import add_tile_argument, choose_tiles
from trapnest_cli.counting.tally import list_photos

FAULTS_SHOWN = 10
MAX_TREES = 100_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("photos", type=Path, metavar="PHOTOS", help="a folder of photos, which may lie in TREE/ or ROW/TREE/ folders")
    add(
        "--model",
        type=Path,
        required=True,
        metavar="M",
        help="an ONNX file that knows the fruit; see docs/guides/fruit.md",
    )
    add("--out", type=Path, required=True, metavar="DIR", help="gets the tables and the marked pictures")
    add("--trees", type=Path, metavar="TABLE", help="columns photo, tree and row, in place of the folders' names")
    add("--hand-counts", type=Path, metavar="TABLE", help="columns tree, row and count: all the fruit on a few trees")
    add("--fruit-grams", type=_grams, metavar="G", help="the mean weight of one fruit, for a yield in kilograms")
    add("--orchard-trees", type=_trees, metavar="N", help="all the trees, photographed or not, for the whole yield")
    add("--classes", metavar="A,B", help="the model's classes that are fruit (default: all of them)")
    add("--quick", action="store_true", help="use the quick network alone: far faster, and less often right")
    add_tile_argument(parser)


def run(args: argparse.Namespace) -> None:
    cv2.setNumThreads(1)
    album = read_album(args.photos)
    by_folder = {photo: place_by_folder(photo) for photo in album.photos}
    places = one_spelling(read_places(args.trees, album.photos) if args.trees else by_folder)
    hand = read_hand_counts(args.hand_counts, places) if args.hand_counts else {}
    check_marked(album, args.out)
    check_tables(args.out, [table for table in (args.trees, args.hand_counts) if table])
    model = Model.load(args.model, threads=max(WORKERS // len(album.photos), 1), quick=args.quick)
    classes = _classes(model, args.classes)
    scales = choose_tiles(model, album.sizes, classes, args.tile)
    args.out.mkdir(parents=True, exist_ok=True)
    for note in scales.notes:
        print(note, flush=True)
    photos = list_photos(places, count_photos(album, model, classes, scales.tile_px, args.out))
    report = Report(photos, classes, hand, args.orchard_trees, args.fruit_grams)
    wrote = f"Wrote {', '.join(report.write(args.out))} and {MARKED}/ in {args.out}"
    forecast = report.forecast() if args.hand_counts or args.fruit_grams or args.orchard_trees else ()
    print(legible("\n".join([*report.summary(), *forecast, wrote])))
    if faults := [photo.fault for photo in photos if photo.fault]:
        lead = f"{len(faults)} of the photos could not be counted, and by-photo.csv has them as unknown:"
        raise InputError("\n".join([lead, *faults[:FAULTS_SHOWN]]))


def _classes(model: Model, asked: str | None) -> list[str]:
    known = {label.casefold(): label for label in model.classes}
    names = [name.strip().casefold() for name in asked.split(",")] if asked else list(known)
    if strange := [name for name in names if name not in known]:
        raise InputError(f"--classes: the model has no class {strange[0]!r}. It finds {', '.join(model.classes)[:300]}")
    return [label for label in dict.fromkeys(model.classes) if label.casefold() in names]


def _grams(text: str) -> float:
    if (number := re.fullmatch(r"(\d{1,5}(?:[.]\d+|,\d\d?)?)\s*g?", text)) and (
        grams := float(number[1].replace(",", "."))
    ):
        return grams
    raise argparse.ArgumentTypeError(f"{text!r} is not a weight. Give one fruit's in grams, such as 12.5")


def _trees(text: str) -> int:
    if text.isdecimal() and 0 < int(text) <= MAX_TREES:
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of trees. Give it in digits alone, such as 1200")
