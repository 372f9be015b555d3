"""Exports the quick network in float32 and in INT8, measures each as the detector will run it, and keeps the better."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx

from trapnest.vision.model import Model
from trapnest.vision.native import NativeFormat
from trapnest.vision.scoring import DetectionScores
from trapnest_trainer import model_file
from trapnest_trainer.arrays import Array
from trapnest_trainer.networks.base import Network
from trapnest_trainer.quantise import quantise
from trapnest_trainer.validation import MIN_SCORE, ValidationSet, score_samples

INT8_CALIBRATION_VIEWS = 32
INT8_MAX_TIME_SHARE = 0.85  # of the float model's time; a smaller gain is not worth any loss
INT8_MAX_LOSS = 0.01  # of F and of AP50: about the chance variation of one validation
FIXED_COST_S = 6  # of exporting and quantising, whatever the number of pictures


@dataclass(frozen=True)
class MeasuredExport:
    """An exported graph, with what it achieved on the validation set."""

    graph: onnx.ModelProto
    precision: str
    """`float32` or `int8`."""
    overall: DetectionScores
    held_out: DetectionScores | None
    fastest_view_s: float
    thresholds: list[float]

    @property
    def mean_f_and_ap50(self) -> Array:
        """The best F and the AP50, each as a mean over the classes that have labels."""
        rows = [(result.best_f, result.ap50) for result in self.overall.classes.values() if result.labelled]
        if not rows:
            return np.zeros(2)
        return np.asarray(np.array(rows, float).mean(0))


def expected_selection_s(validation: ValidationSet, model_format: NativeFormat, training_pixels_per_s: float) -> float:
    """Estimates `select_export`'s time. Running a picture in both forms takes about as long as training on it once."""
    view_px = model_format.crop_px if validation.shows_nests else model_format.whole_px
    pixels = len(validation.held_out) * model_format.whole_px**2 + len(validation.views) * view_px**2
    return FIXED_COST_S + pixels / training_pixels_per_s


def select_export(
    network: Network, model_format: NativeFormat, validation: ValidationSet, try_int8: bool
) -> MeasuredExport:
    """Returns the INT8 export if it is faster and no worse. The format's thresholds must be 0.5, for raw scores."""
    with TemporaryDirectory() as folder:
        float_path = Path(folder, "float32.onnx")
        float_export = _measure(model_file.export(network), float_path, model_format, validation)
        if not try_int8:
            return float_export
        views = validation.views[:INT8_CALIBRATION_VIEWS]
        tensors = (model_format.prepare(view.image, whole=not validation.shows_nests)[0] for view in views)
        int8_path = Path(folder, "int8.onnx")
        int8_export = _measure(quantise(float_path, int8_path, tensors), int8_path, model_format, validation)
    is_faster = int8_export.fastest_view_s < INT8_MAX_TIME_SHARE * float_export.fastest_view_s
    is_as_accurate = (int8_export.mean_f_and_ap50 >= float_export.mean_f_and_ap50 - INT8_MAX_LOSS).all()
    return int8_export if is_faster and is_as_accurate else float_export


def _measure(
    graph: onnx.ModelProto, path: Path, model_format: NativeFormat, validation: ValidationSet
) -> MeasuredExport:
    """Saves the graph at `path`, whose stem names its precision, and runs it from there."""
    model_file.save(path, model_file.with_metadata(graph, model_format))
    model = Model.load(path)
    in_held_out = model.detect_whole([sample.image for sample in validation.held_out], MIN_SCORE)

    detect = model.detect_crops if validation.shows_nests else model.detect_whole
    in_views = []
    fastest_view_s = math.inf
    for view in validation.views:
        started_s = time.thread_time()
        in_views += detect([view.image], MIN_SCORE)
        fastest_view_s = min(fastest_view_s, time.thread_time() - started_s)

    classes = model_format.classes
    held_out = None
    if validation.held_out:
        held_out = score_samples(validation.held_out, in_held_out, classes)
    overall = score_samples(validation.held_out + validation.views, in_held_out + in_views, classes)
    thresholds = [validation.threshold_rule(result) for result in overall.classes.values()]
    return MeasuredExport(graph, path.stem, overall, held_out, fastest_view_s, thresholds)
