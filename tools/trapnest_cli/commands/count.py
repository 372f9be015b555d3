"""`trapnest count` counts the fruit in photos of trees, by photo, tree, row and class, and estimates the yield."""

import argparse
import re
from pathlib import Path

import cv2

from trapnest.errors import InputError
from trapnest.vision.model import Model
from trapnest_cli.counting.input_tables import read_hand_counts, read_locations
from trapnest_cli.counting.locations import TreeLocation, location_from_path, unify_spelling
from trapnest_cli.counting.orchard_count import OrchardCount
from trapnest_cli.counting.output_tables import check_table_paths, printable, write_tables
from trapnest_cli.counting.photo_counts import MARKED_FOLDER, check_marked_paths, count_photos
from trapnest_cli.counting.photo_folder import read_photo_folder
from trapnest_cli.counting.summary import describe_count, describe_yield
from trapnest_cli.counting.tile_size import add_tile_argument, choose_tiles
from trapnest_cli.counting.totals import list_photos
from trapnest_cli.options import add_quick_argument
from trapnest_cli.parallel import WORKERS

MAX_ERRORS_SHOWN = 10  # by-photo.csv has them all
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
    add("--fruit-grams", type=_parse_grams, metavar="G", help="the mean weight of one fruit, for a yield in kilograms")
    add(
        "--orchard-trees",
        type=_parse_trees,
        metavar="N",
        help="all the trees, photographed or not, for the whole yield",
    )
    add("--classes", metavar="A,B", help="the model's classes that are fruit (default: all of them)")
    add_quick_argument(parser)
    add_tile_argument(parser)


def run(args: argparse.Namespace) -> None:
    cv2.setNumThreads(1)
    # The user's files are all checked first, since counting may take hours.
    folder = read_photo_folder(args.photos)
    locations = _locations(folder.photos, args.trees)
    hand_counts = read_hand_counts(args.hand_counts, locations) if args.hand_counts else {}
    check_marked_paths(folder, args.out)
    check_table_paths(args.out, [table for table in (args.trees, args.hand_counts) if table])

    threads_per_photo = max(WORKERS // len(folder.photos), 1)
    model = Model.load(args.model, threads=threads_per_photo, quick=args.quick)
    classes = _fruit_classes(model, args.classes)
    tiles = choose_tiles(model, folder.sizes, classes, args.tile)
    args.out.mkdir(parents=True, exist_ok=True)
    for note in tiles.notes:
        print(note, flush=True)
    photos = list_photos(locations, count_photos(folder, model, classes, tiles.tile_px, args.out))
    _report(OrchardCount(photos, classes, hand_counts, args.orchard_trees, args.fruit_grams), args)


def _locations(photos: list[str], trees_table: Path | None) -> dict[str, TreeLocation]:
    if trees_table:
        return unify_spelling(read_locations(trees_table, photos))
    return unify_spelling({photo: location_from_path(photo) for photo in photos})


def _fruit_classes(model: Model, option: str | None) -> list[str]:
    """Returns the classes that --classes names, as the model spells and orders them."""
    classes = list(dict.fromkeys(model.classes))
    if not option:
        return classes
    known = {label.casefold() for label in classes}
    wanted = [name.strip().casefold() for name in option.split(",")]
    for name in wanted:
        if name not in known:
            raise InputError(f"--classes: the model has no class {name!r}. It finds {', '.join(model.classes)[:300]}")
    return [label for label in classes if label.casefold() in wanted]


def _report(count: OrchardCount, args: argparse.Namespace) -> None:
    """Writes the tables and prints the summary. It then raises an error if any photo could not be counted."""
    tables = write_tables(count, args.out)
    lines = list(describe_count(count))
    wants_yield = args.hand_counts or args.fruit_grams or args.orchard_trees
    if wants_yield:
        lines += describe_yield(count)
    lines.append(f"Wrote {', '.join(tables)} and {MARKED_FOLDER}/ in {args.out}")
    print(printable("\n".join(lines)))
    errors = [photo.error for photo in count.photos if photo.error]
    if errors:
        heading = f"{len(errors)} of the photos could not be counted, and by-photo.csv has them as unknown:"
        raise InputError("\n".join([heading, *errors[:MAX_ERRORS_SHOWN]]))


def _parse_grams(text: str) -> float:
    """Reads a weight. A comma before three digits is refused, since it may separate thousands."""
    if number := re.fullmatch(r"(\d{1,5}(?:[.]\d+|,\d\d?)?)\s*g?", text):
        grams = float(number[1].replace(",", "."))
        if grams > 0:
            return grams
    raise argparse.ArgumentTypeError(f"{text!r} is not a weight. Give one fruit's in grams, such as 12.5")


def _parse_trees(text: str) -> int:
    if text.isdecimal() and 0 < int(text) <= MAX_TREES:
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of trees. Give it in digits alone, such as 1200")
