"""`trapnest model` lists, switches and rolls back a site's models, and exchanges its frames worth labelling."""

import argparse
from collections.abc import Callable
from pathlib import Path

from trapnest.errors import InputError
from trapnest.vision.model import Model
from trapnest_detector.labelling.exchange import checked_folder, checked_frames, export_frames, import_frames
from trapnest_detector.labelling.label_queue import MAX_WAITING, open_label_queue
from trapnest_detector.model_comparison import switch_model
from trapnest_detector.model_registry import ModelRegistry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION", dest="action")

    def add_action(
        name: str, handler: Callable[[Path, argparse.Namespace], None], summary: str
    ) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument("--data", type=Path, required=True, metavar="DIR", help="as given to `trapnest up`")
        action.set_defaults(handler=handler)
        return action

    add_action("list", _list, "show the model in use, those before it, and how many frames wait for labels")

    use = add_action(
        "use", _use, "switch to a model, with no restart, if it does no worse on the site's checked frames"
    )
    use.add_argument("model", metavar="M", help="an ONNX file, or `shipped`")
    use.add_argument("--force", action="store_true", help="switch even if it does worse, or cannot be tried")

    add_action("rollback", _rollback, "return to the model that was in use before")

    export = add_action("export", _export, "write out the frames worth labelling, with suggested boxes")
    export.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="a new folder")
    export.add_argument("--limit", type=int, default=100, metavar="N", help="at most this many (default: 100)")

    import_ = add_action("import", _import, "add labelled frames to the site's checked frames")
    import_.add_argument("folder", type=Path, metavar="FOLDER", help="pictures and labels: COCO, Pascal VOC or YOLO")


def run(args: argparse.Namespace) -> None:
    detector_data = args.data / "detector"
    if not detector_data.is_dir():
        raise InputError(f"No site has run in {args.data}. Name the folder that `trapnest up --data` was given")
    args.handler(detector_data, args)


def _list(data: Path, _args: argparse.Namespace) -> None:
    shipped = Model.load().name
    oldest_first = [f"{shipped}  shipped with Trapnest"]
    for entry in ModelRegistry(data).history().entries:
        name = entry.name if entry.file else shipped
        oldest_first.append(f"{name}  since {entry.since.astimezone():%Y-%m-%d %H:%M}, {entry.why}")
    in_use, *earlier = reversed(oldest_first)
    print(f"In use:  {in_use}")
    for model in earlier:
        print(f"Before:  {model}")
    with open_label_queue(data) as queue:
        waiting = ", ".join(f"{count} for a {reason}" for reason, count in queue.waiting().items())
    print(f"Frames waiting for labels: {waiting or 'none'}")
    print(f"Checked frames: {len(checked_frames(data))}, in {checked_folder(data)}")


def _use(data: Path, args: argparse.Namespace) -> None:
    model_file = None if args.model == "shipped" else Path(args.model)
    comparison = switch_model(data, model_file, force=args.force)
    print(comparison.report() or "There are no checked frames to try it on.")
    if not comparison.no_worse and not args.force:
        raise InputError(f"{comparison.new} does worse, so {comparison.old} stays. Train longer, or on more frames")
    print(f"{comparison.new} is now in use. `trapnest model rollback` returns to {comparison.old}")


def _rollback(data: Path, _args: argparse.Namespace) -> None:
    model = ModelRegistry(data).roll_back()
    print(f"{model.name} is in use again")


def _export(data: Path, args: argparse.Namespace) -> None:
    if args.limit < 1:
        raise InputError("--limit must be 1 or more")
    frames = export_frames(data, args.out, min(args.limit, MAX_WAITING))
    print(f"Wrote {len(frames)} frames to {args.out} in YOLO format. Their boxes are the model's guesses:")
    print("put them right in a labelling tool, then bring them back with `trapnest model import`")


def _import(data: Path, args: argparse.Namespace) -> None:
    result = import_frames(data, args.folder)
    print(result.dataset.report())
    for label, count in result.other_labels.items():
        print(f"Left out {count} labels of {label!r}, which is neither a bird nor an egg")
    print(f"The site now has {result.checked} checked frames, in {checked_folder(data)}")
