"""Rates the pictures of one camera, and remembers how each nest and the whole view usually look."""

import io
from collections.abc import Collection, Sequence
from datetime import datetime

import numpy as np

from trapnest.geometry import bounds, centre, contains, crop_region
from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE, Detections, FaultCode, PictureFault, PictureFaults, PictureRating
from trapnest.pixels import CroppedFrame, NestCrop
from trapnest.site import Nest
from trapnest_camera.quality.alignment import Pose
from trapnest_camera.quality.average import RunningMean
from trapnest_camera.quality.knock import KnockDetector
from trapnest_camera.quality.measures import Values, cells_inside, cells_under, measure
from trapnest_camera.quality.rating import find_advice, find_fault
from trapnest_camera.views import PictureView, crop_pixels

_VIEW = "/view"  # no nest has a slash in its name


class PictureInspector:
    def __init__(self, nests: Sequence[Nest], ignored: Collection[FaultCode] = ()) -> None:
        self._ignored = ignored
        self._polygons = {nest.id: nest.polygon for nest in nests}
        self._inside = {nest.id: cells_inside(nest.polygon) for nest in nests}
        self._usual_detail = {nest.id: RunningMean() for nest in nests}
        self._unheard: dict[str, tuple[datetime, Values]] = {}
        """The detail of each nest in a look that is worth learning from, until the look's detections come."""
        self._knocks = KnockDetector(list(self._polygons.values()))

    def inspect(self, look: CroppedFrame, view: PictureView | None) -> PictureFaults:
        """The faults in a look at nests. `view` is the newest whole picture, which the look may be older than."""
        time_s = look.time.timestamp()
        # A knock changes every nest, and all are looked at together once a minute in any case.
        shows_all = view and abs(view.time_s - time_s) < 0.01 and len(look.crops) == len(self._polygons)
        if view and shows_all and "moved" not in self._ignored:
            self._knocks.see(view.luma, time_s)
        faults = {crop.nest: self._knocks.fault or self._inspect(crop, look.time) for crop in look.crops}
        return PictureFaults(time=look.time, nests={nest: fault for nest, fault in faults.items() if fault})

    def hear(self, detections: Detections) -> None:
        """Learns a nest's usual detail from its bedding alone, since birds and eggs may go and leave a plain floor."""
        for nest, polygon in self._polygons.items():
            time, detail = self._unheard.get(nest, (None, None))
            if detail is None or time != detections.time or nest not in (detections.nests or self._polygons):
                continue
            del self._unheard[nest]
            birds = [box for box in detections.boxes if box.score >= CONFIDENT_SCORE and kind_of(box.label) == "bird"]
            if any(contains(polygon, centre(bird.box)) for bird in birds):
                continue
            for box in detections.boxes:
                detail[cells_under(box.box, crop_region(polygon), self._inside[nest])] = 0
            self._usual_detail[nest].add(detail, detections.time.timestamp())

    def rate(self, nest: str, view: PictureView) -> PictureRating:
        """The rating of a nest for a person to read. Nothing is learnt from it."""
        polygon = self._polygons[nest]
        measures = measure(view.crop(crop_region(polygon)), self._inside[nest])
        if fault := self._knocks.fault or find_fault(measures, self._usual_detail[nest].mean):
            return PictureRating(fault=fault)
        return PictureRating(advice=find_advice(measures, max(crop_pixels(view.luma, bounds(polygon)).shape)))

    @property
    def revision(self) -> tuple[object, ...]:
        """Differs whenever there is something new to save."""
        return self._knocks.pose, *(usual.sampled_s for usual in self._means().values())

    def save(self) -> bytes:
        arrays = {"drawn": self._drawn(), "pose": np.array(self._knocks.pose)}
        for name, usual in self._means().items():
            if usual.mean is not None:
                arrays |= {f"mean {name}": usual.mean, f"samples {name}": np.array(usual.samples)}
        saved = io.BytesIO()
        np.savez(saved, allow_pickle=False, **arrays)
        return saved.getvalue()

    def restore(self, saved: bytes) -> None:
        """What was saved before the nests were redrawn is not used, so that redrawing them accepts the new view."""
        with np.load(io.BytesIO(saved)) as arrays:
            if not np.array_equal(arrays["drawn"], self._drawn()):
                return
            self._knocks.pose = Pose(*arrays["pose"].tolist())
            for name, usual in self._means().items():
                if f"mean {name}" in arrays:
                    usual.mean, usual.samples = arrays[f"mean {name}"], int(arrays[f"samples {name}"])

    def _inspect(self, crop: NestCrop, time: datetime) -> PictureFault | None:
        usual = self._usual_detail[crop.nest]
        measures = measure(crop.image, self._inside[crop.nest])
        fault = find_fault(measures, usual.mean)
        if fault and fault.code in self._ignored:
            fault = None
        if fault is None and usual.is_due(time.timestamp()):
            self._unheard[crop.nest] = time, measures.detail
        return fault

    def _means(self) -> dict[str, RunningMean]:
        return {_VIEW: self._knocks.reference, **self._usual_detail}

    def _drawn(self) -> np.ndarray:
        return np.array(repr(self._polygons))
