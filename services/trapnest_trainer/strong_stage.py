"""The second stage of a run, which trains the strong network on the frozen encoder's features."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import onnx
from tqdm import tqdm

from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.model import SHIPPED, Model
from trapnest.vision.native import STRIDE_PX, NativeFormat
from trapnest.vision.scoring import Scores, score
from trapnest_trainer import model_file
from trapnest_trainer.checkpoint import STOPPED, Checkpoint
from trapnest_trainer.examples import Example
from trapnest_trainer.feature_cache import FeatureCache
from trapnest_trainer.feed import Feed
from trapnest_trainer.finishing import TRIAL_FLOOR, Trial, labels_of
from trapnest_trainer.hardware import Hardware
from trapnest_trainer.loop import Learner, Tally
from trapnest_trainer.networks.blocks import Network
from trapnest_trainer.networks.strong import StrongNetwork
from trapnest_trainer.photos import Album
from trapnest_trainer.request import TrainRequest
from trapnest_trainer.slivers import with_slivers_in_doubt
from trapnest_trainer.starting import nearest_class
from trapnest_trainer.syllabus import Syllabus
from trapnest_trainer.thresholds import against_false_alarms, at_best_f

ENCODING_SHARE = 0.5  # of the stage's time; each window is then learnt about five times
STEPS_FOR_EACH_BATCH = 5  # the same, for a run of so many steps
SLIVER_SHARE = 0.25  # of the time for encoding, at most
TRIAL_SHARE = 0.1  # of the stage's time, at most
LEAST_TRIED, MOST_TRIED = 4, 200  # pictures
SHORTEST_S = 3.0
EXPORT_S = 4.0
MAX_AP50_LOSS = 0.03  # on held-out pictures of the same source, where the quick network is at its best
UNKNOWN_ACCURACY = "The strong network's accuracy is unknown, since no held-out picture has a label."

NEST_WINDOW_PX, NEST_OVERVIEW_PX, NEST_DETAIL_PX = 256, 320, 512
CLOSE_UP_WINDOW_PX, CLOSE_UP_DETAIL_PX = 288, 512
SMALL_THINGS_SCALE = 0.75  # of the quick network's size; the encoder's time grows faster than the area


class Sizes(NamedTuple):
    window_px: int
    overview_px: int
    detail_px: int

    @staticmethod
    def of(album: Album, quick: NativeFormat) -> "Sizes":
        if album.of_nests:
            return Sizes(NEST_WINDOW_PX, NEST_OVERVIEW_PX, max(quick.whole_px, NEST_DETAIL_PX))
        if album.close_ups:
            return Sizes(CLOSE_UP_WINDOW_PX, CLOSE_UP_WINDOW_PX, CLOSE_UP_DETAIL_PX)
        side_px = max(round(quick.whole_px * SMALL_THINGS_SCALE / STRIDE_PX), 2) * STRIDE_PX
        return Sizes(side_px, side_px, side_px)


class StrongStart(NamedTuple):
    network: Network
    thresholds: list[float] | None
    """Those of the network that it goes on from, where that knew every class."""


class StrongResult(NamedTuple):
    model: onnx.ModelProto
    """The quick model with the strong one in it, or as it was if the strong one did worse."""
    report: str


def strong_start(order: TrainRequest, classes: list[str]) -> StrongStart:
    """Goes on from the strong network of `--start`, or else the shipped one. With `--backbone` the head is new."""
    network = StrongNetwork(len(classes))
    if order.backbone:
        _, quick = model_file.read(SHIPPED)
        network.backbone.load_state_dict(quick.backbone.state_dict(), strict=False)
        return StrongStart(network, None)
    found = (order.start and model_file.read_strong(order.start)) or model_file.read_strong(SHIPPED)
    assert found, "the shipped model has a strong network"
    known, earlier = found
    sources = [nearest_class(name, known.classes) for name in classes]
    network.backbone, network.neck = earlier.backbone, earlier.neck
    network.head.inherit(earlier.head, sources)
    inherited = [known.thresholds[source] for source in sources if source is not None]
    return StrongStart(network, inherited if len(inherited) == len(classes) else None)


class StrongStage:
    def __init__(self, order: TrainRequest, quick: Syllabus, hardware: Hardware, say: Callable[[str], None]) -> None:
        self._order = order
        self._hardware = hardware
        self._say = say
        album = quick.album
        self._start = strong_start(order, album.classes)
        sizes = Sizes.of(album, quick.form)
        self._form = NativeFormat(
            arch="strong",
            encoder="dinov2-small",
            classes=album.classes,
            crop_px=sizes.overview_px,
            whole_px=sizes.detail_px,
            thresholds=[CONFIDENT_SCORE] * len(album.classes),
            overlap=quick.form.overlap,
            exclusive=quick.form.exclusive,
            quick_weight=quick.recipe.strong.quick_weight,
        )
        whole_px = sizes.detail_px if album.of_nests else sizes.window_px
        windows = self._form.model_copy(update={"crop_px": sizes.window_px, "whole_px": whole_px})
        recipe = quick.recipe.for_the_strong_network()
        pace = recipe.onward_pace if self._start.thresholds else 1
        self._syllabus = Syllabus(album, windows, recipe, quick.scene_share, pace)
        self.checkpoint = Checkpoint(order, self._syllabus, "strong-checkpoint")

    def run(self, quick: onnx.ModelProto, trial: Trial, budget_s: float) -> StrongResult:
        order = self._order
        learner = Learner(self._start.network, self._syllabus, self._hardware)
        self.checkpoint.resume(learner, self._say)
        left = 1 - learner.tally.done
        training_s = max(budget_s * (1 - TRIAL_SHARE) - EXPORT_S, SHORTEST_S)
        cache = self._encode(ENCODING_SHARE * training_s * left, learner.tally)
        learning_s = (1 - ENCODING_SHARE) * training_s

        def progress(tally: Tally) -> float:
            return tally.steps / order.steps if order.steps else tally.seconds / learning_s

        self._say(f"Training the strong network on {len(cache):,} encoded windows.")
        batches = cache.batches(np.random.default_rng([order.seed, learner.tally.steps]))
        self.checkpoint.run(learner, batches, progress, self._say)
        del cache, batches
        history = {"steps": learner.tally.steps, "data": [folder.resolve().name for folder in order.data]}
        self._form = self._form.model_copy(update={"training": history})
        return self._finish(quick, learner.best.cpu(), trial, TRIAL_SHARE * budget_s)

    def _encode(self, encoding_s: float, tally: Tally) -> FeatureCache:
        order = self._order
        cache = FeatureCache()
        most_batches = order.steps and max((order.steps - tally.steps) // STEPS_FOR_EACH_BATCH, 1)
        deadline_s = time.monotonic() + encoding_s
        syllabus = self._syllabus
        if syllabus.album.of_nests:
            shipped = Model.load(threads=self._hardware.threads)
            syllabus = replace(
                syllabus, album=with_slivers_in_doubt(syllabus.album, shipped, SLIVER_SHARE * encoding_s)
            )
        batches = islice(Feed(syllabus, (order.seed, tally.steps, 1)), most_batches)
        with tqdm(desc="Encoding", unit=" windows", leave=False, disable=None) as bar:

            def goes_on() -> bool:
                bar.update(len(cache) - bar.n)
                return bool(order.steps) or time.monotonic() < deadline_s

            try:
                cache.fill(batches, goes_on, self._hardware.threads)
            except KeyboardInterrupt:
                self._say(STOPPED)
                raise
        return cache

    def _finish(self, quick: onnx.ModelProto, network: Network, trial: Trial, trial_s: float) -> StrongResult:
        graph = model_file.export_strong(network)

        def calibrated(thresholds: list[float]) -> onnx.ModelProto:
            form = self._form.model_copy(update={"thresholds": thresholds, "steepness": network.head.steepness})
            return model_file.with_strong(quick, model_file.described(graph, form, network))

        # A few frames of one barn say less of where an egg begins than the shipped model's many scenes did.
        inherited = self._start.thresholds if trial.of_nests else None
        if inherited and not trial.wholes:
            return StrongResult(calibrated(inherited), UNKNOWN_ACCURACY)
        with TemporaryDirectory() as folder:
            path = Path(folder, "trial.onnx")
            model_file.save(path, model_file.with_strong(quick, model_file.described(graph, self._form)))
            model = Model.load(path, self._hardware.threads)
        tried, scores = self._try(model, trial.wholes or trial.views, trial_s)
        # The strong network seldom mistakes a species, so it needs no stricter threshold against false alarms.
        rule = at_best_f if trial.rule is against_false_alarms else trial.rule
        both = calibrated(inherited or list(map(rule, scores.classes.values())))
        if not trial.wholes or scores.map50 is None:
            return StrongResult(both, UNKNOWN_ACCURACY)
        alone = self._try(model.quick, tried, trial_s)[1].map50 or 0
        report = f"With the strong network, mAP50 on {len(tried)} held-out pictures is {scores.map50:.1%}"
        report += f", against {alone:.1%} without."
        if not trial.of_nests and scores.map50 < alone - MAX_AP50_LOSS:
            return StrongResult(quick, f"{report} It is left out. More --minutes would help it.")
        return StrongResult(both, report)

    def _try(self, model: Model, examples: list[Example], trial_s: float) -> tuple[list[Example], Scores]:
        """Scores as many of the examples as there is time for."""
        deadline_s = time.monotonic() + trial_s
        found = []
        for example in examples[:MOST_TRIED]:
            found += model.detect_whole([example.image], TRIAL_FLOOR)
            if len(found) >= LEAST_TRIED and not self._order.steps and time.monotonic() > deadline_s:
                break
        tried = examples[: len(found)]
        return tried, score([labels_of(example, model.classes) for example in tried], found, model.classes)
