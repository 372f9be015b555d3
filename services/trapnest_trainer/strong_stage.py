"""Runs the second stage of training, which trains the strong network on the frozen encoder's cached features."""

import copy
import time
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
from trapnest.vision.scoring import DetectionScores
from trapnest_trainer import model_file
from trapnest_trainer.checkpoint import STOPPED_MESSAGE, Checkpoint
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.feature_cache import FeatureCache
from trapnest_trainer.data.loader import BatchStream
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.slivers import ignore_unlabelled_slivers
from trapnest_trainer.hardware import TrainingHardware
from trapnest_trainer.initialisation import nearest_class
from trapnest_trainer.loop import TrainingLoop, TrainingStats
from trapnest_trainer.networks.base import Network
from trapnest_trainer.networks.strong import StrongNetwork
from trapnest_trainer.request import Reporter, TrainRequest
from trapnest_trainer.thresholds import against_false_alarms, at_best_f
from trapnest_trainer.validation import MIN_SCORE, ValidationSet, score_samples
from trapnest_trainer.weight_averaging import closest_that_fits

ENCODING_SHARE = 0.5  # of the stage's training time; each window is then trained on about five times
STEPS_PER_ENCODED_BATCH = 5  # the same, for a run of a given number of steps
SLIVER_SEARCH_SHARE = 0.25  # of the time for encoding, at most
VALIDATION_SHARE = 0.1  # of the stage's time, at most
MIN_VALIDATED_PICTURES = 4  # even when that time is up
MAX_VALIDATED_PICTURES = 200
FIT_CHECK_PICTURES = 16  # of the training pictures; each takes about half a second
MIN_TRAINING_S = 3.0  # even when the quick stage has used up the run's time
EXPORT_S = 4.0  # set aside for writing the model
MAX_AP50_LOSS = 0.03  # on held-out pictures of the same source, where the quick network is at its best
UNKNOWN_ACCURACY = "The strong network's accuracy is unknown, since no held-out picture has a label."

# Input sizes. A larger one shows smaller objects, and the encoder's time grows faster than its area.
NEST_WINDOW_PX = 256
NEST_OVERVIEW_PX = 320
NEST_DETAIL_PX = 512
CLOSE_UP_WINDOW_PX = 288
CLOSE_UP_DETAIL_PX = 512
SMALL_OBJECT_SCALE = 0.75  # of the quick network's size


class StrongInputSizes(NamedTuple):
    """The sides of the strong network's inputs: in training, and in detection's first and second pass."""

    window_px: int
    overview_px: int
    detail_px: int


class InitialStrongNetwork(NamedTuple):
    """The strong network that the stage starts from."""

    network: Network
    thresholds: list[float] | None
    """Those of the network that it is fine-tuned from, if that knew every class."""


class StrongResult(NamedTuple):
    """The outcome of the stage."""

    model: onnx.ModelProto
    """The quick model with the strong one in it, or as it was if the strong one did worse."""
    summary: str


class StrongStage:
    """The training of the strong network, on the data and with the recipe of the quick stage."""

    def __init__(
        self, request: TrainRequest, quick_config: TrainConfig, hardware: TrainingHardware, report: Reporter
    ) -> None:
        self._request = request
        self._hardware = hardware
        self._report = report
        training_set = quick_config.training_set
        self._initial = _initial_strong_network(request, training_set.classes)
        sizes = _input_sizes(quick_config)
        self._format = _detection_format(quick_config, sizes)

        whole_px = sizes.detail_px if training_set.shows_nests else sizes.window_px
        training_format = self._format.model_copy(update={"crop_px": sizes.window_px, "whole_px": whole_px})
        recipe = quick_config.recipe.for_strong_network()
        rate_factor = recipe.fine_tuning_rate_factor if self._initial.thresholds else 1
        self._config = TrainConfig(training_set, training_format, recipe, quick_config.scene_share, rate_factor)
        self.checkpoint = Checkpoint(request, self._config, "strong-checkpoint")

    def run(self, quick: onnx.ModelProto, validation: ValidationSet, budget_s: float) -> StrongResult:
        loop = TrainingLoop(copy.deepcopy(self._initial.network), self._config, self._hardware)
        self.checkpoint.resume(loop, self._report)
        self._train(loop, max(budget_s * (1 - VALIDATION_SHARE) - EXPORT_S, MIN_TRAINING_S))
        provenance = {"steps": loop.stats.steps, "data": self._request.dataset_names}
        self._format = self._format.model_copy(update={"training": provenance})
        network = loop.best.cpu()
        validation_s = VALIDATION_SHARE * budget_s
        deadline_s = time.monotonic() + validation_s
        if validation.shows_nests and self._initial.thresholds:
            network = self._averaged_with_start(quick, network, self._initial.thresholds, validation_s / 2)
        return self._export(quick, network, validation, deadline_s - time.monotonic())

    def _averaged_with_start(
        self, quick: onnx.ModelProto, tuned: Network, thresholds: list[float], time_limit_s: float
    ) -> Network:
        """Returns an average of the tuned and the initial network. The time limit is for each one tried."""
        images = self._config.training_set.train
        chosen = np.random.default_rng(self._request.seed).permutation(len(images))[:FIT_CHECK_PICTURES]
        samples = [images[index].load() for index in chosen]

        def lowest_f_of(network: Network) -> float:
            model = self._load(self._calibrated(quick, model_file.export_strong(network), network, thresholds))
            scores = self._score(model, samples, time_limit_s)
            return min((result.f or 0 for result in scores.classes.values() if result.labelled), default=1)

        network, share = closest_that_fits(self._initial.network, tuned, len(images), lowest_f_of)
        self._report(f"The strong network is {share:.0%} of the way from its starting weights to the trained ones.")
        return network

    def _train(self, loop: TrainingLoop, training_s: float) -> None:
        steps = self._request.steps
        share_left = 1 - loop.stats.done
        cache = self._fill_cache(ENCODING_SHARE * training_s * share_left, loop.stats.steps)
        loop_s = (1 - ENCODING_SHARE) * training_s

        def progress_of(stats: TrainingStats) -> float:
            if steps:
                return stats.steps / steps
            return stats.seconds / loop_s

        self._report(f"Training the strong network on {len(cache):,} encoded windows.")
        batches = cache.batches(np.random.default_rng([self._request.seed, loop.stats.steps]))
        self.checkpoint.run(loop, batches, progress_of, self._report)

    def _fill_cache(self, encoding_s: float, steps_done: int) -> FeatureCache:
        steps = self._request.steps
        cache = FeatureCache()
        deadline_s = time.monotonic() + encoding_s
        max_batches = None
        if steps:
            max_batches = max((steps - steps_done) // STEPS_PER_ENCODED_BATCH, 1)
        config = self._config_ignoring_slivers(SLIVER_SEARCH_SHARE * encoding_s)
        seed = (self._request.seed, steps_done, 1)  # the last part sets it apart from the quick stage's
        batches = islice(BatchStream(config, seed), max_batches)
        with tqdm(desc="Encoding", unit=" windows", leave=False, disable=None) as bar:

            def should_continue() -> bool:
                bar.update(len(cache) - bar.n)
                return bool(steps) or time.monotonic() < deadline_s

            try:
                cache.fill(batches, should_continue, self._hardware.threads)
            except KeyboardInterrupt:
                self._report(STOPPED_MESSAGE)
                raise
        return cache

    def _config_ignoring_slivers(self, time_limit_s: float) -> TrainConfig:
        training_set = self._config.training_set
        if not training_set.shows_nests:
            return self._config
        shipped = Model.load(threads=self._hardware.threads)
        steps = self._request.steps
        deadline_s = time.monotonic() + time_limit_s

        def should_continue(searched: int) -> bool:
            if steps:  # such a run must give the same model on a slow machine, so it searches a picture for each step
                return searched < steps
            return time.monotonic() < deadline_s

        return replace(self._config, training_set=ignore_unlabelled_slivers(training_set, shipped, should_continue))

    def _export(
        self, quick: onnx.ModelProto, network: Network, validation: ValidationSet, time_limit_s: float
    ) -> StrongResult:
        """Sets the thresholds, and keeps the strong network unless validation shows it to do harm."""
        graph = model_file.export_strong(network)
        # A few frames of one barn say less of where an egg begins than the shipped model's many scenes did.
        inherited = self._initial.thresholds if validation.shows_nests else None
        if inherited and not validation.held_out:
            return StrongResult(self._calibrated(quick, graph, network, inherited), UNKNOWN_ACCURACY)

        model = self._load(model_file.with_strong(quick, model_file.with_metadata(graph, self._format)))
        samples = validation.held_out or validation.views
        scores = self._score(model, samples, time_limit_s)
        thresholds = inherited or _thresholds(validation, scores)
        combined = self._calibrated(quick, graph, network, thresholds)
        if not validation.held_out or scores.map50 is None:
            return StrongResult(combined, UNKNOWN_ACCURACY)
        quick_map50 = self._score(model.quick, samples[: scores.pictures], time_limit_s).map50 or 0
        summary = (
            f"With the strong network, mAP50 on {scores.pictures} held-out pictures is {scores.map50:.1%}, "
            f"against {quick_map50:.1%} without."
        )
        if _does_harm(validation, scores.map50, quick_map50):
            return StrongResult(quick, f"{summary} It is left out. More --minutes would help it.")
        return StrongResult(combined, summary)

    def _calibrated(
        self, quick: onnx.ModelProto, graph: onnx.ModelProto, network: Network, thresholds: list[float]
    ) -> onnx.ModelProto:
        model_format = self._format.model_copy(update={"thresholds": thresholds, "steepness": network.head.steepness})
        return model_file.with_strong(quick, model_file.with_metadata(graph, model_format, network))

    def _load(self, model: onnx.ModelProto) -> Model:
        with TemporaryDirectory() as folder:
            path = Path(folder, "candidate.onnx")
            model_file.save(path, model)
            return Model.load(path, self._hardware.threads)

    def _score(self, model: Model, samples: list[TrainingSample], time_limit_s: float) -> DetectionScores:
        """Scores the first samples, as many as there is time for. A run of a given number of steps has no limit."""
        deadline_s = time.monotonic() + time_limit_s
        detections = []
        for sample in samples[:MAX_VALIDATED_PICTURES]:
            detections += model.detect_whole([sample.image], MIN_SCORE)
            is_out_of_time = not self._request.steps and time.monotonic() > deadline_s
            if is_out_of_time and len(detections) >= MIN_VALIDATED_PICTURES:
                break
        return score_samples(samples[: len(detections)], detections, model.classes)


def _initial_strong_network(request: TrainRequest, classes: list[str]) -> InitialStrongNetwork:
    """Starts from the strong network of `--start`, or else the shipped one. With `--backbone`, only a stem is kept."""
    network = StrongNetwork(len(classes))
    if request.backbone:
        _, shipped_quick = model_file.read(SHIPPED)
        network.backbone.load_state_dict(shipped_quick.backbone.state_dict(), strict=False)
        return InitialStrongNetwork(network, None)
    source_format, source = _strong_source(request.start)
    source_ids = [nearest_class(name, source_format.classes) for name in classes]
    network.transfer_from(source, source_ids)
    thresholds = [source_format.thresholds[class_id] for class_id in source_ids if class_id is not None]
    if len(thresholds) < len(classes):
        return InitialStrongNetwork(network, None)
    return InitialStrongNetwork(network, thresholds)


def _strong_source(start: Path | None) -> tuple[NativeFormat, Network]:
    if start and (own := model_file.read_strong(start)):
        return own
    shipped = model_file.read_strong(SHIPPED)
    assert shipped, "the shipped model has a strong network"
    return shipped


def _input_sizes(quick_config: TrainConfig) -> StrongInputSizes:
    quick_px = quick_config.model_format.whole_px
    if quick_config.training_set.shows_nests:
        return StrongInputSizes(NEST_WINDOW_PX, NEST_OVERVIEW_PX, max(quick_px, NEST_DETAIL_PX))
    if quick_config.training_set.shows_close_ups:
        return StrongInputSizes(CLOSE_UP_WINDOW_PX, CLOSE_UP_WINDOW_PX, CLOSE_UP_DETAIL_PX)
    side_px = max(round(quick_px * SMALL_OBJECT_SCALE / STRIDE_PX), 2) * STRIDE_PX
    return StrongInputSizes(side_px, side_px, side_px)


def _detection_format(quick_config: TrainConfig, sizes: StrongInputSizes) -> NativeFormat:
    """Returns the strong network's metadata, with thresholds that leave its scores raw."""
    classes = quick_config.training_set.classes
    return NativeFormat(
        arch="strong",
        encoder="dinov2-small",
        classes=classes,
        crop_px=sizes.overview_px,
        whole_px=sizes.detail_px,
        thresholds=[CONFIDENT_SCORE] * len(classes),
        overlap=quick_config.model_format.overlap,
        exclusive=quick_config.model_format.exclusive,
        quick_weight=quick_config.recipe.strong.quick_weight,
    )


def _thresholds(validation: ValidationSet, scores: DetectionScores) -> list[float]:
    rule = validation.threshold_rule
    if rule is against_false_alarms:  # the strong network seldom mistakes a species, so it needs no stricter one
        rule = at_best_f
    return [rule(result) for result in scores.classes.values()]


def _does_harm(validation: ValidationSet, strong_map50: float, quick_map50: float) -> bool:
    """Returns whether to leave the strong network out. For nests it always stays."""
    return not validation.shows_nests and strong_map50 < quick_map50 - MAX_AP50_LOSS
