"""Measures the CPU time for each nest of the shipped model beside YOLO26n at 320 pixels, on one thread.

python -m benchmarks.inference [--yolo26n FILE.onnx] [--ultralytics FOLDER] [--model M]
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.yolo26n import export_yolo26n
from trapnest.errors import InputError
from trapnest.pixels import Image
from trapnest.vision.model import Model
from trapnest.vision.runtime import CPU, OnnxGraph
from trapnest_detector.nest_detection import WEAKEST_EVIDENCE

ROUNDS = 60
TARGET = 0.25  # of YOLO26n's time
SHAPES = {"square": (320, 320), "tall": (240, 320), "wide": (320, 180)}
BATCHES = (1, 3, 12, 48)


def crops(width: int, height: int, count: int) -> list[Image]:
    """Returns crops of blurred noise, since a network's time does not depend on what it is shown."""
    noise = np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8)
    return [np.asarray(cv2.blur(each, (5, 5)), np.uint8) for each in noise]


def time_ms(jobs: dict[str, Callable[[], object]], provider: str, rounds: int) -> dict[str, float]:
    """Returns each job's median time. The jobs are interleaved, so that a busy machine slows them alike."""
    clock = time.process_time if provider == CPU else time.perf_counter
    times_ms: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            job()  # so that its weights are in the cache, as they are when it has the core to itself
            started_s = clock()
            job()
            times_ms[name].append(1000 * (clock() - started_s))
    return {name: median(times) for name, times in times_ms.items()}


def compare(ours: Model, peer_file: Path) -> None:
    """Times both models from a crop's pixels to its boxes. To be strict, it also times the peer's network alone."""
    peer = Model.load(peer_file)
    network = OnnxGraph(peer_file.read_bytes(), peer_file, threads=1)
    jobs: dict[str, Callable[[], object]] = {
        "network": partial(network.run, [np.full((3, 320, 320), 0.5, np.float32)]),
        "peer": partial(peer.detect_crops, crops(*SHAPES["square"], 1), WEAKEST_EVIDENCE),
    }
    jobs |= {name: partial(ours.detect_crops, crops(*size, 1), WEAKEST_EVIDENCE) for name, size in SHAPES.items()}
    times_ms = time_ms(jobs, ours.provider, ROUNDS)
    print(f"YOLO26n at 320 px: {times_ms['peer']:.2f} ms, {times_ms['network']:.2f} ms of it in the network")
    for name in SHAPES:
        whole = times_ms[name] / times_ms["peer"]
        strict = times_ms[name] / times_ms["network"]
        print(f"{ours.name}, {name} nest: {times_ms[name]:.2f} ms, {whole:.3f} of YOLO26n, {strict:.3f} of its network")
    print(f"The target is {TARGET} or less")


def measure_batches(ours: Model) -> None:
    """Prints the throughput at each size of batch."""
    jobs: dict[str, Callable[[], object]] = {
        str(count): partial(ours.detect_crops, crops(*SHAPES["square"], count), WEAKEST_EVIDENCE) for count in BATCHES
    }
    for count, batch_ms in time_ms(jobs, ours.provider, ROUNDS // 10).items():
        print(f"{count} at once: {1000 * int(count) / batch_ms:.0f} nests a second on {ours.provider}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="default: the shipped model")
    parser.add_argument("--yolo26n", type=Path, help="its ONNX file; exported to here if it is not there yet")
    parser.add_argument("--ultralytics", type=Path, help="the folder that Ultralytics was installed into")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    ours = Model.load(args.model, quick=True)
    measure_batches(ours)
    with TemporaryDirectory() as scratch:
        compare(ours, export_yolo26n(args.yolo26n or Path(scratch, "yolo26n.onnx"), args.ultralytics))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
