"""Runs the training loop: AdamW with mixed precision, gradient clipping and a moving average (EMA) of the weights.

It knows nothing of any one network or recipe, and can stop and resume at any step.
"""

import copy
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor
from tqdm import tqdm

from trapnest.coded_text import coded
from trapnest.errors import TrapnestError
from trapnest_trainer.arrays import Array
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.loader import TrainingBatch, validation_batches
from trapnest_trainer.early_stopping import EarlyStopping
from trapnest_trainer.hardware import TrainingHardware
from trapnest_trainer.networks.base import Network
from trapnest_trainer.thread_governor import ThreadGovernor

EMA_EVERY_STEPS = 4  # an update touches every weight, which is dear beside so small a step
EMA_SPAN_SHARE = 0.05  # the average reaches back over about this share of the steps so far
MAX_GRADIENT_NORM = 5.0  # keeps one odd batch from undoing many steps
ADAM_BETAS = (0.9, 0.99)
LOSS_SPAN_STEPS = 100  # the loss that is shown is a mean over about this many
SAVE_EVERY_S = 20  # the most training that a crash can lose


@dataclass
class TrainingStats:
    """How far a run has come. Its fields are saved in checkpoints under these names."""

    steps: int = 0
    pixels: int = 0
    seconds: float = 0
    """The time spent in the loop."""
    done: float = 0
    """The progress, from 0 to 1."""
    loss: float = 0


class TrainingLoop:
    """The training of one network. `best` is its result: the EMA, or with early stopping the EMA at its best."""

    def __init__(self, network: Network, config: TrainConfig, hardware: TrainingHardware) -> None:
        self.stats = TrainingStats()
        self._config = config
        self._hardware = hardware
        self._ema = copy.deepcopy(network).to(hardware.device).eval()
        self.best = self._ema
        self._early_stopping: EarlyStopping | None = None
        if config.recipe.patience:
            self._early_stopping = EarlyStopping(config.recipe.patience)
            self.best = copy.deepcopy(self._ema)

        hardware.prepare(network)
        self._network = network.train()
        self._ema_pairs = list(zip(self._ema.state_dict().values(), network.state_dict().values(), strict=True))
        groups = _parameter_groups(network, config.recipe.weight_decay)
        self._optimiser = torch.optim.AdamW(groups, betas=ADAM_BETAS, fused=True)

    @property
    def is_finished(self) -> bool:
        return self.stats.done == 1

    @property
    def stopped_early(self) -> bool:
        return self._early_stopping is not None and self._early_stopping.should_stop

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = {"tally": vars(self.stats), "patience": None}
        if self._early_stopping:
            state["patience"] = vars(self._early_stopping)
        return state | {name: part.state_dict() for name, part in self._stateful_parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.stats = TrainingStats(**state["tally"])
        self._early_stopping = EarlyStopping(**state["patience"]) if state["patience"] else None
        for name, part in self._stateful_parts().items():
            part.load_state_dict(state[name])

    def run(
        self, batches: Iterable[TrainingBatch], progress_of: Callable[[TrainingStats], float], save: Callable[[], None]
    ) -> None:
        """Trains until `progress_of` reaches one, or until early stopping ends the run."""
        stats = self.stats
        validation = validation_batches(self._config) if self._early_stopping else []
        governor = ThreadGovernor(self._hardware.threads)
        last_step_s = time.monotonic()
        last_save_s = last_step_s
        with _progress_bar(stats.done) as bar:
            for batch in batches:
                self._governed_step(batch, governor)
                if self._early_stopping and self._early_stopping.is_check_due(stats.done):
                    self._validate(self._early_stopping, validation)
                now_s = time.monotonic()
                stats.seconds += now_s - last_step_s
                last_step_s = now_s
                stats.done = 1 if self.stopped_early else min(max(progress_of(stats), stats.done), 1)
                bar.set_postfix_str(f"loss {stats.loss:.2f}, {stats.steps} steps", refresh=False)
                bar.update(stats.done - bar.n)
                if self.is_finished:
                    save()
                    return
                if now_s - last_save_s > SAVE_EVERY_S:
                    save()
                    last_save_s = now_s

    def _stateful_parts(self) -> dict[str, Network | torch.optim.Optimizer]:
        return {"network": self._network, "average": self._ema, "best": self.best, "optimiser": self._optimiser}

    def _governed_step(self, batch: TrainingBatch, governor: ThreadGovernor) -> None:
        """Takes a step and, on a CPU, sets the threads for the next."""
        before = _read_clocks()
        self._step(batch)
        if self._hardware.on_gpu:
            return
        wall_s, cpu_s, idle_s = _read_clocks() - before
        threads = governor.after_step(wall_s, cpu_s, idle_s)
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)

    def _step(self, batch: TrainingBatch) -> None:
        self._apply_schedule()
        loss = self._loss(self._network, batch)
        if not loss.isfinite():
            raise TrapnestError(
                coded(
                    "training.diverged", "training diverged, and no model was written. Try again with another --seed."
                )
            )
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), MAX_GRADIENT_NORM, foreach=True)
        self._optimiser.step()

        stats = self.stats
        pictures = batch.inputs[0]
        stats.steps += 1
        stats.pixels += pictures[:, 0].numel()
        stats.loss += (loss.item() - stats.loss) / min(stats.steps, LOSS_SPAN_STEPS)
        if stats.steps % EMA_EVERY_STEPS == 1:
            self._update_ema()

    def _apply_schedule(self) -> None:
        rates = self._config.learning_rates(self.stats.done)
        for group in self._optimiser.param_groups:
            group["lr"] = rates[group["part"]]
        backbone = self._network.backbone
        backbone_learns = rates.backbone > 0
        if backbone.training != backbone_learns:  # a frozen backbone keeps its batch-norm statistics too
            backbone.train(backbone_learns).requires_grad_(backbone_learns)

    def _loss(self, network: Network, batch: TrainingBatch) -> Tensor:
        device = self._hardware.device
        inputs = [tensor.to(device, non_blocking=True) for tensor in batch.inputs]
        with torch.autocast(device.type, torch.bfloat16, enabled=self._hardware.bfloat16):
            predictions = network(*inputs)
        return network.head.loss(predictions, batch.targets.to(device))

    def _update_ema(self) -> None:
        weight = min(EMA_EVERY_STEPS / (EMA_SPAN_SHARE * self.stats.steps), 1)
        for average, current in self._ema_pairs:
            if average.is_floating_point():
                average.lerp_(current, weight)

    def _validate(self, early_stopping: EarlyStopping, batches: list[TrainingBatch]) -> None:
        with torch.no_grad():
            loss = sum(self._loss(self._ema, batch).item() for batch in batches)
        is_lowest = early_stopping.record(loss, self.stats.done)
        if is_lowest:
            self.best.load_state_dict(self._ema.state_dict())


def _parameter_groups(network: Network, weight_decay: float) -> list[dict[str, Any]]:
    """Groups the parameters by `part`, an index into `LearningRates`. Biases and batch norm get no weight decay."""
    backbone = list(network.backbone.parameters())
    neck_and_head = [*network.neck.parameters(), *network.head.parameters()]
    groups: list[dict[str, Any]] = []
    for part, parameters in enumerate((backbone, neck_and_head)):
        kernels = [parameter for parameter in parameters if parameter.ndim > 1]
        vectors = [parameter for parameter in parameters if parameter.ndim <= 1]
        groups.append({"params": kernels, "part": part, "weight_decay": weight_decay})
        groups.append({"params": vectors, "part": part, "weight_decay": 0})
    return [group for group in groups if group["params"]]


def _read_clocks() -> Array:
    """Returns the wall time, this process's CPU time, and the machine's idle time."""
    return np.array([time.monotonic(), time.process_time(), psutil.cpu_times().idle])


def _progress_bar(progress: float) -> Any:
    refresh_s = 1 if sys.stderr.isatty() else 10  # in a log file, every refresh stays
    layout = "Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    return tqdm(total=1.0, initial=progress, bar_format=layout, mininterval=refresh_s, miniters=0, smoothing=0)
