"""The training loop. It knows nothing of any one network or recipe, and can stop and go on at any step."""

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

from trapnest.errors import TrapnestError
from trapnest_trainer.early_stopping import Patience
from trapnest_trainer.examples import Floats
from trapnest_trainer.feed import Batch, held_out_batches
from trapnest_trainer.governor import Governor
from trapnest_trainer.hardware import Hardware
from trapnest_trainer.networks.blocks import Network, Truth
from trapnest_trainer.syllabus import Syllabus

AVERAGE_EVERY = 4  # steps
AVERAGED_SHARE = 0.05  # the model is a running mean over about this share of the steps so far
MAX_GRADIENT = 5.0
SAVE_EVERY_S = 20


@dataclass
class Tally:
    steps: int = 0
    pixels: int = 0
    seconds: float = 0  # within steps
    done: float = 0  # the share of the run
    loss: float = 0


def _clocks() -> Floats:
    return np.array([time.monotonic(), time.process_time(), psutil.cpu_times().idle])


class Learner:
    def __init__(self, network: Network, syllabus: Syllabus, hardware: Hardware) -> None:
        self._average = copy.deepcopy(network).to(hardware.device).eval()
        self.patience = Patience(syllabus.recipe.patience) if syllabus.recipe.patience else None
        self.best = copy.deepcopy(self._average) if self.patience else self._average
        self.tally = Tally()
        hardware.adopt(network)
        self._network, self._syllabus, self._hardware = network.train(), syllabus, hardware
        self._pairs = list(zip(self._average.state_dict().values(), network.state_dict().values(), strict=True))
        groups = [
            {"params": weights, "part": part, "weight_decay": syllabus.recipe.weight_decay if kernels else 0}
            for part, modules in enumerate(([network.backbone], [network.neck, network.head]))
            for kernels in (True, False)
            if (weights := [w for module in modules for w in module.parameters() if (w.ndim > 1) == kernels])
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    @property
    def stopped_early(self) -> bool:
        return self.patience is not None and self.patience.spent

    def state(self) -> dict[str, Any]:
        figures = {"tally": vars(self.tally), "patience": self.patience and vars(self.patience)}
        return figures | {name: part.state_dict() for name, part in self._parts().items()}

    def restore(self, state: dict[str, Any]) -> None:
        self.tally = Tally(**state["tally"])
        self.patience = state["patience"] and Patience(**state["patience"])
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Network | torch.optim.Optimizer]:
        return {"network": self._network, "average": self._average, "best": self.best, "optimiser": self._optimiser}

    def run(self, batches: Iterable[Batch], progress: Callable[[Tally], float], save: Callable[[], None]) -> None:
        """Train until `progress` reaches one, or the recipe's patience is spent."""
        on_gpu, tally = self._hardware.on_gpu, self.tally
        held_out = held_out_batches(self._syllabus) if self.patience else []
        governor = Governor(self._hardware.threads)
        saved = last = time.monotonic()
        pause_s = 1 if sys.stderr.isatty() else 10
        layout = "Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(
            total=1.0, initial=tally.done, bar_format=layout, mininterval=pause_s, miniters=0, smoothing=0
        ) as bar:
            for batch in batches:
                before = _clocks()
                self._step(batch)
                if not on_gpu and (threads := governor.after_step(*(_clocks() - before))) != torch.get_num_threads():
                    torch.set_num_threads(threads)
                if self.patience and self.patience.is_due(tally.done):
                    self._check(self.patience, held_out)
                now = time.monotonic()
                tally.seconds, last = tally.seconds + now - last, now
                tally.done = 1 if self.stopped_early else min(max(progress(tally), tally.done), 1)
                bar.set_postfix_str(f"loss {tally.loss:.2f}, {tally.steps} steps", refresh=False)
                bar.update(tally.done - bar.n)
                if tally.done == 1 or now - saved > SAVE_EVERY_S:
                    save()
                    saved = now
                if tally.done == 1:
                    return

    def _loss(self, network: Network, batch: Batch) -> Tensor:
        device = self._hardware.device
        with torch.autocast(device.type, torch.bfloat16, enabled=self._hardware.bfloat16):
            predictions = network(*(each.to(device, non_blocking=True) for each in batch.inputs))
        return network.head.loss(predictions, Truth(*(column.to(device) for column in batch.truth)))

    def _check(self, patience: Patience, batches: list[Batch]) -> None:
        with torch.no_grad():
            loss = sum(self._loss(self._average, batch).item() for batch in batches)
        if patience.improves(loss, self.tally.done):
            self.best.load_state_dict(self._average.state_dict())

    def _step(self, batch: Batch) -> None:
        network, tally = self._network, self.tally
        rates = self._syllabus.rates(tally.done)
        for group in self._optimiser.param_groups:
            group["lr"] = rates[group["part"]]
        if network.backbone.training != (free := rates.backbone > 0):
            network.backbone.train(free).requires_grad_(free)
        loss = self._loss(network, batch)
        if not loss.isfinite():
            raise TrapnestError("training diverged, and no model was written. Try again with another --seed.")
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT, foreach=True)
        self._optimiser.step()
        tally.steps += 1
        tally.pixels += batch.inputs[0][:, 0].numel()
        tally.loss += (loss.item() - tally.loss) / min(tally.steps, 100)
        if tally.steps % AVERAGE_EVERY == 1:
            share = min(AVERAGE_EVERY / (AVERAGED_SHARE * tally.steps), 1)
            for mean, current in self._pairs:
                if mean.is_floating_point():
                    mean.lerp_(current, share)
