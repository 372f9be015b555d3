"""Measures the CPU and memory of `trapnest count` on 24-megapixel photos, beside decoding them and the bare model.

python -m benchmarks.counting --model M.onnx --tiles FOLDER [--photos 2]

The photos are mosaics of the pictures in FOLDER, so that the model has real fruit to find.
"""

import argparse
import math
import os
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from trapnest.vision.model import Model
from trapnest.vision.pictures import files_under, is_picture, read_picture
from trapnest.vision.tiling import TileGrid

WIDTH = 6000
HEIGHT = 4000
TILE_PX = 640


def write_photos(folder: Path, tiles: Path, count: int) -> list[Path]:
    """Writes mosaics of the pictures under `tiles`, each shifted by a pixel more so that no two are the same."""
    sources = cycle(filter(is_picture, files_under(tiles)))
    across = math.ceil(WIDTH / TILE_PX)
    down = math.ceil(HEIGHT / TILE_PX)
    folder.mkdir()
    for number in range(count):
        parts = [cv2.resize(read_picture(source), (TILE_PX, TILE_PX)) for source in islice(sources, across * down)]
        mosaic = np.vstack([np.hstack(parts[row * across : (row + 1) * across]) for row in range(down)])
        cv2.imwrite(str(folder / f"{number}.jpg"), np.roll(mosaic, number, 1)[:HEIGHT, :WIDTH])
    return files_under(folder)


def run_count(photos: Path, model: Path) -> tuple[float, float]:
    """Runs the command, and returns its CPU seconds and its peak of memory in megabytes."""
    arguments = ["-m", "trapnest_cli", "count", photos, "--model", model, "--tile", TILE_PX, "--out", f"{photos}-out"]
    pid = os.posix_spawn(sys.executable, [sys.executable, *map(str, arguments)], os.environ)
    _, status, usage = os.wait4(pid, 0)
    if status:
        sys.exit("trapnest count failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_baselines(photo: Path, model: Model) -> tuple[float, float, int]:
    """Returns the CPU seconds to decode the photo and to run the model on its tiles, and the number of tiles."""
    started_s = time.process_time()
    image = read_picture(photo)
    decoded_s = time.process_time()
    tiles = [image[top:bottom, left:right] for left, top, right, bottom in TileGrid.over(WIDTH, HEIGHT, TILE_PX).tiles]
    model.detect_whole(tiles)
    return decoded_s - started_s, time.process_time() - decoded_s, len(tiles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--tiles", type=Path, required=True)
    parser.add_argument("--photos", type=int, default=2, help="for the small run; the large one has ten times as many")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with TemporaryDirectory(prefix="trapnest-") as scratch:
        few = Path(scratch, "few")
        many = Path(scratch, "many")
        photos = write_photos(few, args.tiles, args.photos) + write_photos(many, args.tiles, 10 * args.photos)
        few_s, few_mb = run_count(few, args.model)
        many_s, many_mb = run_count(many, args.model)
        model = Model.load(args.model)
        decode_s, model_s, tiles = np.median([time_baselines(photo, model) for photo in photos[:3]], axis=0)
    each_s = (many_s - few_s) / (9 * args.photos)  # the difference leaves out the start-up
    print(f"A photo takes {each_s:.2f} s of CPU, with its marked picture:")
    print(f"  {each_s / decode_s:.1f} times decoding it ({decode_s:.2f} s)")
    print(f"  {each_s / model_s:.2f} times the bare model on its {tiles:.0f} tiles ({model_s:.2f} s)")
    print(f"Memory: {few_mb:.0f} MB, and {many_mb:.0f} MB for ten times the photos ({many_mb / few_mb:.2f} times)")


if __name__ == "__main__":
    main()
