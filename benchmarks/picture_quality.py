"""Measures how often real pictures are wrongly called uncountable, and how often degraded copies are caught.

python -m benchmarks.picture_quality DATA
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2

from trapnest.geometry import Rect
from trapnest.messages import Detections
from trapnest.pixels import Image
from trapnest.site import Nest
from trapnest.vision.pictures import read_picture
from trapnest_camera.folder import pictures_in
from trapnest_camera.nest_motion_gate import crop_all_nests
from trapnest_camera.quality.inspector import PictureInspector
from trapnest_camera.views import StillView
from trapnest_sim import picture_defects

CAMERAS: dict[str, tuple[str, list[Rect]]] = {
    "two-nests": ("frames", [(0.03, 0.04, 0.48, 0.97), (0.54, 0.04, 0.97, 0.97)]),
    "dim-nests": ("frames", [(0.2, 0.04, 0.52, 0.46), (0.52, 0.04, 0.84, 0.46)]),
    "coop": ("images", [(0.38, 0.17, 0.52, 0.55)]),
    "straw-nest": ("frames", [(0, 0, 1, 1)]),
    "many-nests": ("pictures", [(0, 0, 1, 1)]),
}
"""Each data set's folder of pictures, and the regions of its nests."""
DEFECTS: dict[str, Callable[[Image, Rect], Image]] = {
    "light / 3": partial(picture_defects.exposed, gain=1 / 3),
    "blur of 1%": partial(picture_defects.blurred, share=0.01),
    "light / 20": partial(picture_defects.exposed, gain=1 / 20),
    "light x 6": partial(picture_defects.exposed, gain=6),
    "blur of 3%": partial(picture_defects.blurred, share=0.03),
    "blur of 5%": partial(picture_defects.blurred, share=0.05),
    "60% covered": partial(picture_defects.covered, share=0.6),
    "shifted 2%": lambda image, _: picture_defects.knocked(image, right=0.02),
    "shifted 10%": lambda image, _: picture_defects.knocked(image, right=0.1),
    "shifted 25% down": lambda image, _: picture_defects.knocked(image, down=0.25),
    "turned 15 degrees": lambda image, _: picture_defects.knocked(image, turn_deg=15),
}
DEGRADED_EVERY = 4  # one picture in so many is degraded
DEGRADED_SIDE_PX = 640
APART_S = 1800  # between the times that the pictures are given


def nests_of(regions: Sequence[Rect]) -> list[Nest]:
    """Returns a rectangular nest for each region."""
    return [
        Nest(id=f"n{number}", polygon=[(left, top), (right, top), (right, bottom), (left, bottom)])
        for number, (left, top, right, bottom) in enumerate(regions)
    ]


def measure_camera(name: str, folder: Path, regions: list[Rect]) -> None:
    """Prints one camera's figures. Each degraded copy is judged by an inspector that has seen the real ones before."""
    nests = nests_of(regions)
    inspector = PictureInspector(nests)
    real: Counter[str] = Counter()
    caught: Counter[str] = Counter()
    cpu_s = 0.0
    paths = sorted(pictures_in(folder))
    for number, path in enumerate(paths):
        view = StillView(1e9 + number * APART_S, read_picture(path))
        if name == "many-nests":  # each is from another camera
            inspector = PictureInspector(nests)
        if number % DEGRADED_EVERY == DEGRADED_EVERY - 1:
            image = view.crop((0, 0, 1, 1), DEGRADED_SIDE_PX)
            for defect, degrade in DEFECTS.items():
                copy = PictureInspector(nests)
                copy.restore(inspector.save())
                caught[defect] += _is_unknown(copy, StillView(view.time_s, degrade(image, regions[-1])), nests)
        for look in crop_all_nests(view, nests):
            began_s = time.process_time()
            faults = inspector.inspect(look, view)
            inspector.on_detections(Detections(time=look.time, boxes=[]))  # as if the detector missed every bird
            cpu_s += time.process_time() - began_s
            real.update(fault.code for fault in faults.nests.values())
    print(f"{name}: {real.total()} of {len(paths) * len(nests)} real nest pictures unknown {dict(real)}")
    print(f"  {1000 * cpu_s / len(paths):.2f} ms a picture. Unknown, of {len(paths) // DEGRADED_EVERY}: {dict(caught)}")


def _is_unknown(inspector: PictureInspector, view: StillView, nests: list[Nest]) -> bool:
    looks = crop_all_nests(view, nests)
    return not looks or nests[-1].id in inspector.inspect(looks[0], view).nests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds two-nests, dim-nests and the rest")
    data = parser.parse_args().data
    cv2.setNumThreads(0)
    for name, (pictures, regions) in CAMERAS.items():
        measure_camera(name, data / name / pictures, regions)


if __name__ == "__main__":
    main()
