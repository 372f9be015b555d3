"""After training: try the exported file as the detector will run it, choose its thresholds, and keep the best form."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx

from trapnest.vision.datasets import Label
from trapnest.vision.model import Model
from trapnest.vision.native import NativeFormat
from trapnest.vision.scoring import Scores, score
from trapnest_trainer import model_file, thresholds
from trapnest_trainer.examples import Example, Floats, Random
from trapnest_trainer.networks.blocks import Network
from trapnest_trainer.quantise import quantise
from trapnest_trainer.syllabus import Syllabus
from trapnest_trainer.windows import windows_for

MAX_WHOLE_PICTURES = 200
CROPS_PER_PICTURE, MAX_CROPS = 24, 700
TRIAL_FLOOR = 0.02
INT8_SAMPLES = 32
INT8_MAX_TIME = 0.85  # of the float model's
INT8_MAX_LOSS = 0.01  # of F and of AP50: about the chance variation of a trial
FIXED_COST_S = 6


@dataclass(frozen=True)
class Trial:
    """Whole pictures that training never saw, and more views to choose thresholds on."""

    wholes: list[Example]
    views: list[Example]
    """For nests, nest-sized windows on those pictures and on fresh scenes. Otherwise, their mirror images."""
    of_nests: bool
    rule: thresholds.Rule

    @staticmethod
    def of(syllabus: Syllabus, random: Random) -> "Trial":
        album, side = syllabus.album, syllabus.form.crop_px
        photos = album.validation or album.train
        chosen = [photos[index] for index in random.permutation(len(photos))[:MAX_WHOLE_PICTURES]]
        wholes = [photo.load() for photo in chosen] if album.validation else []
        if not album.of_nests:
            rule = thresholds.against_false_alarms if album.close_ups else thresholds.for_a_true_total
            return Trial(wholes, [photo.load().mirrored() for photo in chosen], False, rule)
        windows = windows_for(syllabus, random)
        count = min(CROPS_PER_PICTURE * len(chosen), MAX_CROPS)
        crops = [windows.vary(windows.draw((side, side), chosen[i % len(chosen)])[0]) for i in range(count)]
        return Trial(wholes, [crop for crop in crops if not len(crop.doubtful)] or crops, True, thresholds.at_best_f)

    def expected_s(self, form: NativeFormat, training_pixels_per_s: float) -> float:
        """Running a picture twice, in floats and in INT8, takes about as long as learning from it once."""
        view_px = form.crop_px if self.of_nests else form.whole_px
        pixels = len(self.wholes) * form.whole_px**2 + len(self.views) * view_px**2
        return FIXED_COST_S + pixels / training_pixels_per_s


@dataclass(frozen=True)
class Candidate:
    graph: onnx.ModelProto
    precision: str
    overall: Scores
    held_out: Scores | None
    view_s: float
    thresholds: list[float]

    @property
    def merits(self) -> Floats:
        classes = [(each.best_f, each.ap50) for each in self.overall.classes.values() if each.labelled]
        return np.asarray(np.array(classes or [(0, 0)], float).mean(0))


def best_form(network: Network, form: NativeFormat, trial: Trial, try_int8: bool) -> Candidate:
    """`form` has thresholds of 0.5, so that scores come out raw."""
    with TemporaryDirectory() as folder:
        plain_path, small_path = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        plain = _try(model_file.export(network), plain_path, form, trial)
        if not try_int8:
            return plain
        samples = (form.prepare(view.image, whole=not trial.of_nests)[0] for view in trial.views[:INT8_SAMPLES])
        small = _try(quantise(plain_path, small_path, samples), small_path, form, trial)
    faster = small.view_s < INT8_MAX_TIME * plain.view_s
    return small if faster and (small.merits >= plain.merits - INT8_MAX_LOSS).all() else plain


def _try(graph: onnx.ModelProto, path: Path, form: NativeFormat, trial: Trial) -> Candidate:
    model_file.save(path, model_file.described(graph, form))
    model = Model.load(path)
    found = model.detect_whole([whole.image for whole in trial.wholes], TRIAL_FLOOR)
    detect, view_s = model.detect_crops if trial.of_nests else model.detect_whole, math.inf
    for view in trial.views:
        started = time.thread_time()
        found += detect([view.image], TRIAL_FLOOR)
        view_s = min(view_s, time.thread_time() - started)
    truths = [labels_of(example, form.classes) for example in trial.wholes + trial.views]
    wholes = len(trial.wholes)
    held_out = score(truths[:wholes], found[:wholes], form.classes) if wholes else None
    overall = score(truths, found, form.classes)
    return Candidate(graph, path.stem, overall, held_out, view_s, list(map(trial.rule, overall.classes.values())))


def labels_of(example: Example, classes: list[str]) -> list[Label]:
    boxes = example.corners / np.tile(example.size, 2)
    return [Label(classes[kind], tuple(box)) for kind, box in zip(example.kinds, boxes, strict=True)]
