"""`trapnest model`: a site's models, and its frames worth labelling."""

import argparse
from pathlib import Path

from trapnest.errors import InputError
from trapnest.vision.model import Model
from trapnest_detector.labelling.exchange import checked_folder, checked_frames, export_frames, import_frames
from trapnest_detector.labelling.label_queue import MAX_WAITING, open_label_queue
from trapnest_detector.model_comparison import switch_model
from trapnest_detector.model_registry import ModelRegistry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION", dest="action")
    for name, (_, summary) in _ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument("--data", type=Path, required=True, metavar="DIR", help="as given to `trapnest up`")
    use, export, bring = (actions.choices[name] for name in ("use", "export", "import"))
    use.add_argument("model", metavar="M", help="an ONNX file, or `shipped`")
    use.add_argument("--force", action="store_true", help="switch even if it does worse, or cannot be tried")
    export.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="a new folder")
    export.add_argument("--limit", type=int, default=100, metavar="N", help="at most this many (default: 100)")
    bring.add_argument("folder", type=Path, metavar="FOLDER", help="pictures and labels: COCO, Pascal VOC or YOLO")


def run(args: argparse.Namespace) -> None:
    data = args.data / "detector"
    if not data.is_dir():
        raise InputError(f"No site has run in {args.data}. Name the folder that `trapnest up --data` was given")
    _ACTIONS[args.action][0](data, args)


def _list(data: Path, _args: argparse.Namespace) -> None:
    shipped = Model.load().name
    rows = [f"{shipped}  shipped with Trapnest"]
    for entry in ModelRegistry(data).history().entries:
        since = f"{entry.since.astimezone():%Y-%m-%d %H:%M}"
        rows.append(f"{entry.name if entry.file else shipped}  since {since}, {entry.why}")
    print(f"In use:  {rows.pop()}", *(f"Before:  {row}" for row in reversed(rows)), sep="\n")
    with open_label_queue(data) as tray:
        waiting = ", ".join(f"{count} for a {reason}" for reason, count in tray.waiting().items())
    print(f"Frames waiting for labels: {waiting or 'none'}")
    print(f"Checked frames: {len(checked_frames(data))}, in {checked_folder(data)}")


def _use(data: Path, args: argparse.Namespace) -> None:
    verdict = switch_model(data, None if args.model == "shipped" else Path(args.model), force=args.force)
    print(verdict.report() or "There are no checked frames to try it on.")
    if not verdict.no_worse and not args.force:
        raise InputError(f"{verdict.new} does worse, so {verdict.old} stays. Train longer, or on more frames")
    print(f"{verdict.new} is now in use. `trapnest model rollback` returns to {verdict.old}")


def _rollback(data: Path, _args: argparse.Namespace) -> None:
    print(f"{ModelRegistry(data).roll_back().name} is in use again")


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


_ACTIONS = {
    "list": (_list, "show the model in use, those before it, and how many frames wait for labels"),
    "use": (_use, "switch to a model, with no restart, if it does no worse on the site's checked frames"),
    "rollback": (_rollback, "return to the model that was in use before"),
    "export": (_export, "write out the frames worth labelling, with suggested boxes"),
    "import": (_import, "add labelled frames to the site's checked frames"),
}
