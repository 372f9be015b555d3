"""`trapnest eval`: how well a model does on labelled pictures, overall and by condition."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2

from trapnest.errors import InputError
from trapnest.labels import kind_of
from trapnest.vision.datasets import Dataset, LabelledPicture, read_dataset
from trapnest.vision.model import Model
from trapnest_cli.cores import each_picture
from trapnest_cli.counting.scale import add_tile_argument, choose_tiles
from trapnest_cli.evaluation.conditions import read_tags, score_by_condition, tells_ripeness
from trapnest_cli.evaluation.gallery import worst
from trapnest_cli.evaluation.report import Evaluation
from trapnest_cli.evaluation.results import Examiner, Result, common_names

_BY_COLOUR = "The classes do not tell ripeness, so green, turning and red are judged by the colour within each box"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder of pictures with COCO, VOC or YOLO labels")
    parser.add_argument("--model", type=Path, metavar="M", help="an ONNX file (default: the shipped model)")
    parser.add_argument("--split", choices=("val", "train", "all"), help="default: val, or all where there is no val")
    parser.add_argument("--crops", action="store_true", help="each picture is one nest, not a camera's whole picture")
    parser.add_argument("--tags", type=Path, metavar="F.csv", help="conditions of your own, in columns file and tags")
    parser.add_argument(
        "--quick", action="store_true", help="use the quick network alone: far faster, and less often right"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="gets report.html and scores.json")
    add_tile_argument(parser)


def run(args: argparse.Namespace) -> None:
    cv2.setNumThreads(1)  # its idle threads spin, and would be timed
    model, dataset = Model.load(args.model, quick=args.quick), read_dataset(args.data)
    tags = read_tags(args.tags, [picture.path for picture in dataset.pictures]) if args.tags else {}
    pictures, subject = _choose(dataset, args.split)
    names = common_names(model.classes, dataset.classes)
    classes, notes = _classes(model, dataset, names)
    # Birds and eggs are watched in whole pictures, as the detector does. Anything else is counted, as fruit is.
    fruit = not args.crops and not any(map(kind_of, classes))
    tiling = args.tile or (fruit and model.tile_px)
    sizes = {picture.path: (picture.width, picture.height) for picture in pictures if tiling}
    scales = choose_tiles(model, sizes, model.classes, args.tile)
    examiner = Examiner(model, names, args.crops, scales.tile_px, by_colour=fruit and not tells_ripeness(classes))
    outcomes = list(each_picture(examiner.try_on, pictures))
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    notes += [f"Left out: {outcome}" for outcome in outcomes if isinstance(outcome, InputError)]
    if not results:
        raise InputError(notes[-1])
    if fruit and not tiling:
        notes.append("Pictures were looked at whole, since the model names no size of tile. --tile gives it one")
    if tiled := sum(result.tiles > 1 for result in results):
        notes += [f"Cut into tiles, as `trapnest count` does: {tiled} of the pictures", *scales.notes]
    if fruit:
        notes.append(_BY_COLOUR if examiner.by_colour else "Ripeness is by class: see each class's rows")
    speed = examiner.cpu_ms(result.picture for result in results)
    scores = score_by_condition(results, classes, tags)
    notes += map(str, dataset.problems)
    evaluation = Evaluation(model.name, model.provider, f"{len(results)} {subject}", speed, scores, notes)
    if args.out:
        evaluation.write(args.out, worst(results, classes))
    print(evaluation.text())
    if args.out:
        print(f"The curves and the worst mistakes are in {args.out / 'report.html'}")


def _choose(dataset: Dataset, split: str | None) -> tuple[Sequence[LabelledPicture], str]:
    chosen = [picture for picture in dataset.pictures if picture.split == (split or "val")]
    if chosen:
        return chosen, f"pictures of {dataset.folder} ({split or 'val'} split)"
    if split in ("val", "train"):
        raise InputError(f"{dataset.folder} has no {split} split. Use --split all")
    return dataset.pictures, f"pictures of {dataset.folder} (all of them)"


def _classes(model: Model, dataset: Dataset, names: dict[str, str]) -> tuple[list[str], list[str]]:
    """The classes to score, and what the reader should know about them."""
    known, labelled = (list(dict.fromkeys(names[name] for name in side)) for side in (model.classes, dataset.classes))
    if not set(known) & set(labelled):
        raise InputError(
            f"The model finds {', '.join(known)[:200]}, but {dataset.folder} labels {', '.join(labelled)[:200]}. "
            "Give them the same names, or use another model"
        )
    notes = [f"{name} is scored as {names[name]}" for name in dataset.classes if names[name].lower() != name.lower()]
    notes += [f"The model has no class {name}, so it misses them all" for name in labelled if name not in known]
    if unlabelled := [name for name in known if name not in labelled]:
        notes.append(f"Not scored, since the set has no such class: {', '.join(unlabelled)[:200]}")
    return labelled, notes
