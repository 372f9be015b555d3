"""Implements other ways to watch a camera, as baselines. Each is given every decoded frame, with its time."""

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

SAMPLE_S = 0.199  # five a second, with room for rounding in the frames' times
SIDE_PX = 320  # of the network's input
STILL_EVERY_S = 10  # between checks of an object that does not move

# Frigate's documented defaults for motion.
MOTION_HEIGHT_PX = 100
MOTION_THRESHOLD = 30  # grey levels
MOTION_AREA_PX = 10
BACKGROUND_WEIGHT = 0.01  # of each frame in the background


def decode_only(_time_s: float, _frame: VideoFrame) -> None:
    """Does nothing, and so measures the floor: decoding alone."""


def at_five_a_second(peer: Peer) -> Peer:
    """Returns a peer that passes on five frames a second, and drops the rest."""
    last_s = -math.inf

    def sampled(time_s: float, frame: VideoFrame) -> None:
        nonlocal last_s
        if time_s - last_s >= SAMPLE_S:
            last_s = time_s
            peer(time_s, frame)

    return sampled


class FrigateStyle:
    """A peer that finds motion by background subtraction, and runs the network on each moving region and still object.

    The network has random weights and finds nothing, so the number of still objects is given.
    """

    def __init__(self, yolo26n: Path, still_objects: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(yolo26n, options)
        self._still_objects = still_objects
        self._background: np.ndarray | None = None
        self._checked_s = -math.inf

    def __call__(self, time_s: float, frame: VideoFrame) -> None:
        view = view_of(time_s, frame)
        half_x = SIDE_PX / 2 / frame.width
        half_y = SIDE_PX / 2 / frame.height
        places: list[tuple[float, float]] = []
        for x, y in self._moving_centres(view.luma, frame):
            is_in_a_crop = any(abs(x - crop_x) < half_x and abs(y - crop_y) < half_y for crop_x, crop_y in places)
            if not is_in_a_crop:
                places.append((x, y))
        if time_s - self._checked_s >= STILL_EVERY_S:
            self._checked_s = time_s
            places += [(0.5, 0.5)] * self._still_objects
        for x, y in places:
            crop = view.crop((max(x - half_x, 0), max(y - half_y, 0), min(x + half_x, 1), min(y + half_y, 1)))
            blob = cv2.dnn.blobFromImage(crop, 1 / 255, (SIDE_PX, SIDE_PX), swapRB=True)
            self._session.run(None, {self._session.get_inputs()[0].name: blob})

    def _moving_centres(self, luma: np.ndarray, frame: VideoFrame) -> np.ndarray:
        """Returns the centre of each moving blob, in fractions of the picture, and updates the background."""
        size = (MOTION_HEIGHT_PX * frame.width // frame.height, MOTION_HEIGHT_PX)
        small = cv2.GaussianBlur(cv2.resize(luma, size, interpolation=cv2.INTER_NEAREST), (3, 3), 0)
        if self._background is None:
            self._background = small.astype(np.float32)
        moved = (cv2.absdiff(small, cv2.convertScaleAbs(self._background)) > MOTION_THRESHOLD).astype(np.uint8)
        cv2.accumulateWeighted(small, self._background, BACKGROUND_WEIGHT)
        _, _, blobs, centres = cv2.connectedComponentsWithStats(cv2.dilate(moved, np.ones((3, 3), np.uint8)))
        is_large = blobs[1:, cv2.CC_STAT_AREA] > MOTION_AREA_PX  # component 0 is the background
        return np.asarray(centres[1:][is_large] / size)


class UltralyticsWithZones:
    """A peer of Ultralytics's default YOLO26n and supervision's polygon zones. Its weights are random, for timing."""

    def __init__(self, installed: Path, camera: Camera, size: tuple[int, int]) -> None:
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=tempfile.gettempdir())
        sys.path.append(str(installed))
        ultralytics = import_module("ultralytics")
        self._supervision = import_module("supervision")
        ultralytics.settings.update(sync=False)
        self._model = ultralytics.YOLO("yolo26n.yaml")
        self._model(np.zeros((size[1], size[0], 3), np.uint8), verbose=False)
        import_module("torch").set_num_threads(1)
        polygons_px = [(np.array(nest.polygon) * size).astype(int) for nest in camera.nests]
        self._zones = [self._supervision.PolygonZone(polygon) for polygon in polygons_px]

    def __call__(self, _time_s: float, frame: VideoFrame) -> None:
        result = self._model(frame.to_ndarray(format="bgr24"), verbose=False)[0]
        detections = self._supervision.Detections.from_ultralytics(result)
        for zone in self._zones:
            zone.trigger(detections)


@dataclass
class EveryFrame:
    """A peer that follows the paper's method with our own detector: it looks at each nest in each frame."""

    model: Model
    camera: Camera
    on_detections: Callable[[Detections], object] = lambda _: None

    def __call__(self, time_s: float, frame: VideoFrame) -> None:
        view = view_of(time_s, frame)
        regions = {nest.id: crop_region(nest.polygon) for nest in self.camera.nests}
        crops = [NestCrop(nest, region, view.crop(region)) for nest, region in regions.items()]
        cropped = CroppedFrame(datetime.fromtimestamp(time_s, UTC), crops)
        (detections,) = detect_in_frames(self.model, [(self.camera, cropped)])
        self.on_detections(detections)
