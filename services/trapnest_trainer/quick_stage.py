"""Runs the first stage of training, which trains the quick network and exports it with its thresholds."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import onnx
import torch
from torch.utils.data import DataLoader

from trapnest_trainer import model_file
from trapnest_trainer.checkpoint import Checkpoint
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.loader import BatchStream, TrainingBatch
from trapnest_trainer.export_selection import MeasuredExport, expected_selection_s, select_export
from trapnest_trainer.hardware import GPU_BATCH_SCALE, TrainingHardware
from trapnest_trainer.loop import TrainingLoop, TrainingStats
from trapnest_trainer.networks.base import Network
from trapnest_trainer.request import Reporter, TrainRequest
from trapnest_trainer.validation import ValidationSet

MIN_TRAINING_SHARE = 0.25  # of the stage's time, even where reading the data and exporting leave less


class QuickResult(NamedTuple):
    """The quick model, complete with its metadata and weights."""

    model: onnx.ModelProto
    precision: str


class QuickStage:
    """The training of the quick network. `provenance` goes into the model's metadata, for people to read."""

    def __init__(
        self,
        request: TrainRequest,
        config: TrainConfig,
        hardware: TrainingHardware,
        provenance: dict[str, Any],
        report: Reporter,
    ) -> None:
        self._request = request
        self._config = config
        self._hardware = hardware
        self._provenance = provenance
        self._report = report
        self.checkpoint = Checkpoint(request, config)

    def run(self, network: Network, validation: ValidationSet, budget_s: float, started_s: float) -> QuickResult:
        """Trains and exports within `budget_s`, which counts from the monotonic time `started_s`."""
        loop = TrainingLoop(network, self._config, self._hardware)
        self._train(loop, validation, budget_s, preparation_s=time.monotonic() - started_s)
        torch.set_num_threads(1)
        trained = loop.best.cpu()
        export = select_export(trained, self._config.model_format, validation, self._request.int8)
        model_format = self._config.model_format.model_copy(
            update={
                "thresholds": export.thresholds,
                "steepness": trained.head.steepness,
                "training": self._provenance | {"steps": loop.stats.steps, "precision": export.precision},
            }
        )
        model = model_file.with_metadata(export.graph, model_format, trained)
        self._report(f"{_threshold_summary(export)}\n{_accuracy_summary(export)}")
        return QuickResult(model, export.precision)

    def _train(self, loop: TrainingLoop, validation: ValidationSet, budget_s: float, preparation_s: float) -> None:
        config = self._config
        steps = self._request.steps

        def progress_of(stats: TrainingStats) -> float:
            if not budget_s:
                return 1
            if steps:
                return stats.steps / steps
            export_s = expected_selection_s(validation, config.model_format, stats.pixels / stats.seconds)
            training_s = max(budget_s - preparation_s - export_s, MIN_TRAINING_SHARE * budget_s)
            return max(stats.seconds / training_s, stats.pixels / config.max_pixels)

        self.checkpoint.resume(loop, self._report)
        self.checkpoint.run(loop, self._data_loader(loop.stats.steps), progress_of, self._report)
        if not steps and loop.stats.pixels >= config.max_pixels:
            self._report(
                "Finished with time to spare: more training would only learn these pictures by heart. "
                "More pictures help."
            )
        if loop.stopped_early:
            self._report("Stopped early, since the held-out loss no longer fell. The model is that of its lowest.")

    def _data_loader(self, steps_done: int) -> Iterable[TrainingBatch]:
        seed = (self._request.seed, steps_done)  # so that a resumed run does not repeat its first batches
        if self._hardware.on_gpu:
            stream = BatchStream(self._config, seed, GPU_BATCH_SCALE)
            return DataLoader(stream, batch_size=None, num_workers=self._hardware.threads, pin_memory=True)
        return DataLoader(BatchStream(self._config, seed), batch_size=None)


def _threshold_summary(export: MeasuredExport) -> str:
    pairs = zip(export.overall.classes, export.thresholds, strict=True)
    thresholds = ", ".join(f"{name} {threshold}" for name, threshold in pairs)
    return f"Thresholds: {thresholds}."


def _accuracy_summary(export: MeasuredExport) -> str:
    scores = export.held_out
    if scores is None:
        return "No picture was held out, so accuracy is unknown. Measure it on others with `trapnest eval`."
    aps = ", ".join(f"{name} {result.ap50:.1%}" for name, result in scores.classes.items() if result.ap50 is not None)
    return f"AP50 on {scores.pictures} held-out pictures: {aps or 'none has a label'}."
