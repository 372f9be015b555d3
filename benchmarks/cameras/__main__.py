import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2

from benchmarks.cameras import files, live, peers
from benchmarks.cameras.streams import BUSY, QUIET, REAL_STILLS, STREAMS
from benchmarks.yolo26n import export_yolo26n
from trapnest.site import Camera
from trapnest.vision.model import Model

LAYING_DAY = (BUSY, QUIET)
"""Every second camera is busy: two visits for each nest in an hour, several times a real day's mean."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench cameras")
    parser.add_argument("--only", choices=("files", "live"))
    parser.add_argument("--cameras", type=int, nargs="+", default=[4, 32], help="a live run for each number")
    parser.add_argument("--minutes", type=float, default=10, help="of each live run; the streams repeat after 10")
    parser.add_argument("--peer-seconds", type=float, default=120, help="of each live peer; 0 leaves them out")
    parser.add_argument("--ultralytics", type=Path, help="from: pip install --target FOLDER ultralytics supervision")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir(), "trapnest-streams"),
        help="for about 1.1 GB of streams",
    )
    args = parser.parse_args()
    cv2.setNumThreads(0)
    args.cache.mkdir(parents=True, exist_ok=True)
    yolo26n = export_yolo26n(args.cache / "yolo26n.onnx", args.ultralytics) if args.ultralytics else None
    if args.only != "live":
        files.measure([stream for stream in STREAMS if REAL_STILLS.is_dir() or not stream.real], args.cache, yolo26n)
    if args.only != "files":
        _live(args, yolo26n)


def _live(args: argparse.Namespace, yolo26n: Path | None) -> None:
    print(f"\nLive over RTSP, half the cameras on each of: {'; '.join(map(str, LAYING_DAY))}")
    outcomes = []
    for cameras in args.cameras:
        with live.barn_of(LAYING_DAY, cameras, args.cache) as barn:
            outcomes.append(live.ours(barn, 60 * args.minutes))
            print(outcomes[-1], flush=True)
    first, last = outcomes[0], outcomes[-1]
    if added := last.cameras - first.cameras:
        added_ms = (last.total_ms * last.cameras - first.total_ms * first.cameras) / added
        added_mb = (last.memory_mb[-1] - first.memory_mb[-1]) / added
        print(f"Each added camera: {added_ms:.2f} CPU ms a second, {added_mb:.1f} MB")
    if args.peer_seconds:
        _live_peers(args, yolo26n, last)


def _live_peers(args: argparse.Namespace, yolo26n: Path | None, ours: live.Outcome) -> None:
    def compare(name: str, make: Callable[[Camera], peers.Peer], cameras: int, share_of_time: float = 1) -> None:
        theirs_ms = live.peer_ms(barn, make, cameras, args.peer_seconds * share_of_time)
        print(f"{name}, on {cameras} cameras: {theirs_ms:.0f} ms; ours is {ours.total_ms / theirs_ms:.1%}", flush=True)

    def frigate(camera: Camera) -> peers.Peer:
        assert yolo26n
        return peers.at_five_a_second(peers.FrigateStyle(yolo26n, sum(nest.eggs for nest in BUSY.script.nests)))

    def ultralytics(camera: Camera) -> peers.Peer:
        return peers.at_five_a_second(peers.UltralyticsWithZones(args.ultralytics, camera, BUSY.encoding.size))

    with live.barn_of(LAYING_DAY, 8, args.cache) as barn:
        compare("Floor", lambda _: peers.floor, 8, 1 / 2)
        compare("Every frame", lambda camera: peers.EveryFrame(Model.load(quick=True), camera), 2, 1 / 4)
        if yolo26n:
            compare("Ultralytics with supervision", ultralytics, 2, 1 / 4)
            compare("Frigate-style", frigate, 8)
    if yolo26n:
        with live.barn_of([stream.sub_stream() for stream in LAYING_DAY], 8, args.cache) as barn:
            compare("Frigate-style on a sub-stream", frigate, 8)


main()
