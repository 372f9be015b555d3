"""`trapnest analyze`: the visits in a video or a folder of timed pictures."""

import sys
import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import cv2

from trapnest.errors import InputError
from trapnest.messages import FaultCode
from trapnest.site import Barn, Camera, Site, load_site
from trapnest.times import parse_time
from trapnest.vision.model import Model
from trapnest_camera.video_file import VideoFile
from trapnest_cli.analysis.album import Album
from trapnest_cli.analysis.final_count import FinalCount
from trapnest_cli.analysis.footage import play_folder, play_video
from trapnest_cli.analysis.journal import Journal
from trapnest_cli.analysis.pipeline import Pipeline
from trapnest_cli.analysis.report import write_report
from trapnest_cli.analysis.tag_file import read_tag_file
from trapnest_cli.cores import WORKERS
from trapnest_counter.counter import METHODS
from trapnest_detector.adaptation.hindsight import Hindsight


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a video, or a folder of pictures with times in their names or EXIF")
    parser.add_argument("--site", type=Path, required=True, help="the site file")
    parser.add_argument("--out", type=Path, required=True, help="the folder for visits.csv, looks.csv and report.html")
    parser.add_argument("--camera", help="whose footage it is, as CAMERA or BARN/CAMERA, where the site has several")
    parser.add_argument("--model", type=Path, help="an ONNX model (default: the shipped one)")
    parser.add_argument(
        "--quick", action="store_true", help="use the quick network alone: far faster, and less often right"
    )
    parser.add_argument("--start", help="when the video begins, such as '2026-03-01 05:00' (default: from its name)")
    parser.add_argument("--tags", type=Path, help="band reads: a CSV file with time, nest and tag, or a recording")
    parser.add_argument("--dates", choices=("dmy", "mdy"), help="the order in dates such as 01/02/2026")
    parser.add_argument(
        "--ignore",
        nargs="+",
        choices=get_args(FaultCode),
        default=[],
        help="count nests whose pictures have these faults",
    )
    parser.add_argument("--method", choices=METHODS, default="ledger", help="debounce is the paper's (default: ledger)")


def run(args: Namespace) -> None:
    cv2.setNumThreads(0)  # on pictures this small, threads only add CPU time
    site = load_site(args.site)
    barn, camera = _camera(site, args)
    if not args.input.exists():
        raise InputError(f"There is no {args.input}. Give a video file or a folder of pictures")
    reads = read_tag_file(args.tags, barn, site.zone, args.dates) if args.tags else []
    threads = WORKERS if args.input.is_dir() else 1  # stills keep the strong network busy
    model = Model.load(args.model, threads, quick=args.quick)
    args.out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        drafts = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=args.out)))
        journal = Journal(stack.enter_context((drafts / "journal").open("w+b")))
        album = Album(stack.enter_context((drafts / "pictures").open("w+b")))
        pipeline = Pipeline(site, barn, camera, model, args.method, journal, args.ignore)
        pipeline.expect(reads)
        notes = _play(args, pipeline)
        with (drafts / "looks.csv").open("w", newline="", encoding="utf-8", errors="replace") as looks_csv:
            count = FinalCount(site, barn, camera, args.method, album, looks_csv)
            count.play(journal, Hindsight(pipeline.learner))
        notes += count.unknown.notes()
        notes += pipeline.notes()
        if args.tags and not pipeline.reads_used:
            notes.append(f"No read in {args.tags} is from these nests during this footage. Check its times and zone.")
        (drafts / "looks.csv").replace(args.out / "looks.csv")
        count.table.write(args.out / "visits.csv", site.zone)
        visits = count.table.visits()
        report = write_report(args.out, args.input.resolve().name, visits, count.gaps.values(), album, site.zone, notes)
    for note in notes:
        print(note, file=sys.stderr)
    eggs = sum(visit.eggs or 0 for visit in visits)
    doubts = sum(visit.review for visit in visits)
    print(f"{count.rows:,} looks: {len(visits):,} visits, {eggs:,} eggs, {doubts:,} to review. See {report}")


def _camera(site: Site, args: Namespace) -> tuple[Barn, Camera]:
    cameras = {
        f"{barn.id}/{camera.id}": (barn, camera) for barn in site.barns for camera in barn.cameras if camera.nests
    }
    if not cameras:
        raise InputError(
            f"{args.site} has no nests yet. Add them under a camera; docs/reference/site-file.md shows how"
        )
    if args.camera:
        matching = [place for name, place in cameras.items() if args.camera in (name, place[1].id)]
    else:
        sourced = ((place, args.site.parent / place[1].source) for place in cameras.values() if place[1].source)
        matching = [place for place, source in sourced if source.resolve() == args.input.resolve()]
        matching = matching or list(cameras.values())
    if len(matching) != 1:
        raise InputError(f"Say whose footage this is with --camera. {args.site} has {', '.join(cameras)}")
    return matching[0]


def _play(args: Namespace, pipeline: Pipeline) -> list[str]:
    if args.input.is_dir():
        unused = ["--start was not used: each picture has its own time."] if args.start else []
        return unused + play_folder(args.input, pipeline)
    with VideoFile(args.input) as video:
        try:
            start = (
                parse_time(args.start, pipeline.zone, args.dates) if args.start else video.recorded_at(pipeline.zone)
            )
        except ValueError as fault:
            raise InputError(f"--start: {fault}") from None
        if start:
            return play_video(video, start, pipeline)
        unknown = f"{args.input.name} does not say when it was recorded"
        if args.tags:
            raise InputError(f"{unknown}, so band reads cannot be matched to it. Add --start '2026-03-01 05:00'")
        start = datetime.fromtimestamp(round(args.input.stat().st_mtime - (video.duration_s or 0)), UTC)
        guess = f"{unknown}, so it is taken to end when the file was last changed. For true times, add --start."
        return [guess, *play_video(video, start, pipeline)]
