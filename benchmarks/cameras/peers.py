"""Other ways to watch a camera. Each decodes every frame, and is given them one at a time with their times."""

import math
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from av import VideoFrame

from trapnest.geometry import crop_region
from trapnest.messages import Detections
from trapnest.pixels import CroppedFrame, NestCrop
from trapnest.site import Camera
from trapnest.vision.model import Model
from trapnest_camera.views import view_of
from trapnest_detector.nest_detection import detect_in_frames

Peer = Callable[[float, VideoFrame], None]

SAMPLE_S = 0.199  # five a second
SIDE_PX = 320
STILL_EVERY_S = 10
# Frigate's documented defaults for motion.
MOTION_HEIGHT_PX, MOTION_THRESHOLD, MOTION_AREA_PX, MEAN_WEIGHT = 100, 30, 10, 0.01


def floor(_time_s: float, _frame: VideoFrame) -> None:
    """Decoding, and nothing else."""


def at_five_a_second(peer: Peer) -> Peer:
    last_s = -math.inf

    def sampled(time_s: float, frame: VideoFrame) -> None:
        nonlocal last_s
        if time_s - last_s >= SAMPLE_S:
            last_s = time_s
            peer(time_s, frame)

    return sampled


class FrigateStyle:
    """Motion against a running mean, then a crop through the network for each moving region and each still object.

    The network has random weights and finds nothing, so the number of still objects is given.
    """

    def __init__(self, yolo26n: Path, still_objects: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(yolo26n, options)
        self._still_objects = still_objects
        self._mean: np.ndarray | None = None
        self._checked_s = -math.inf

    def __call__(self, time_s: float, frame: VideoFrame) -> None:
        view = view_of(time_s, frame)
        size = MOTION_HEIGHT_PX * frame.width // frame.height, MOTION_HEIGHT_PX
        small = cv2.GaussianBlur(cv2.resize(view.luma, size, interpolation=cv2.INTER_NEAREST), (3, 3), 0)
        self._mean = small.astype(np.float32) if self._mean is None else self._mean
        moved = (cv2.absdiff(small, cv2.convertScaleAbs(self._mean)) > MOTION_THRESHOLD).astype(np.uint8)
        cv2.accumulateWeighted(small, self._mean, MEAN_WEIGHT)
        _, _, blobs, centres = cv2.connectedComponentsWithStats(cv2.dilate(moved, np.ones((3, 3), np.uint8)))
        half_x, half_y = SIDE_PX / 2 / frame.width, SIDE_PX / 2 / frame.height
        places: list[tuple[float, float]] = []
        for x, y in centres[1:][blobs[1:, cv2.CC_STAT_AREA] > MOTION_AREA_PX] / size:
            if not any(abs(x - a) < half_x and abs(y - b) < half_y for a, b in places):  # one crop serves neighbours
                places.append((x, y))
        if time_s - self._checked_s >= STILL_EVERY_S:
            self._checked_s = time_s
            places += [(0.5, 0.5)] * self._still_objects
        for x, y in places:
            crop = view.crop((max(x - half_x, 0), max(y - half_y, 0), min(x + half_x, 1), min(y + half_y, 1)))
            blob = cv2.dnn.blobFromImage(crop, 1 / 255, (SIDE_PX, SIDE_PX), swapRB=True)
            self._session.run(None, {self._session.get_inputs()[0].name: blob})


class UltralyticsWithZones:
    """YOLO26n as Ultralytics runs it by default, and supervision's polygon zones. Random weights: for timing alone."""

    def __init__(self, installed: Path, camera: Camera, size: tuple[int, int]) -> None:
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=tempfile.gettempdir())
        sys.path.append(str(installed))
        ultralytics, self._supervision = import_module("ultralytics"), import_module("supervision")
        ultralytics.settings.update(sync=False)
        self._model = ultralytics.YOLO("yolo26n.yaml")
        self._model(np.zeros((size[1], size[0], 3), np.uint8), verbose=False)
        import_module("torch").set_num_threads(1)
        self._zones = [self._supervision.PolygonZone((np.array(n.polygon) * size).astype(int)) for n in camera.nests]

    def __call__(self, _time_s: float, frame: VideoFrame) -> None:
        result = self._model(frame.to_ndarray(format="bgr24"), verbose=False)[0]
        detections = self._supervision.Detections.from_ultralytics(result)
        for zone in self._zones:
            zone.trigger(detections)


@dataclass
class EveryFrame:
    """The paper's way, with our own detector: each nest in each frame."""

    model: Model
    camera: Camera
    on_detections: Callable[[Detections], object] = lambda _: None

    def __call__(self, time_s: float, frame: VideoFrame) -> None:
        view = view_of(time_s, frame)
        regions = {nest.id: crop_region(nest.polygon) for nest in self.camera.nests}
        crops = [NestCrop(nest, region, view.crop(region)) for nest, region in regions.items()]
        self.on_detections(
            detect_in_frames(self.model, [(self.camera, CroppedFrame(datetime.fromtimestamp(time_s, UTC), crops))])[0]
        )
