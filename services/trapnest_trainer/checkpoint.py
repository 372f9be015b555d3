"""An unfinished run, kept beside its output, from which the same command goes on."""

import hashlib
import pickle
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import torch

from trapnest_trainer.feed import Batch
from trapnest_trainer.loop import Learner, Tally
from trapnest_trainer.request import TrainRequest
from trapnest_trainer.syllabus import Syllabus

VERSION = 1
STOPPED = "Stopped. Run the same command to go on."


class Checkpoint:
    def __init__(self, order: TrainRequest, syllabus: Syllabus, suffix: str = "checkpoint") -> None:
        self.path = order.out.with_name(f"{order.out.name}.{suffix}")
        lessons = (VERSION, replace(order, minutes=0, steps=None, threads=None), syllabus.form, syllabus.album.train)
        self._fingerprint = hashlib.sha256(repr(lessons).encode()).hexdigest()

    def resume(self, learner: Learner, say: Callable[[str], None]) -> None:
        if state := self._load():
            learner.restore(state)
            say(f"Going on from {self.path}, {learner.tally.done:.0%} done. Delete it to start afresh.")
        elif self.path.exists():
            say(f"{self.path} is not of these pictures and options, so this run starts afresh.")

    def run(
        self, learner: Learner, batches: Iterable[Batch], progress: Callable[[Tally], float], say: Callable[[str], None]
    ) -> None:
        """Trains what is left, and saves as it goes and when it is interrupted."""
        if learner.tally.done == 1:
            return
        try:
            learner.run(batches, progress, lambda: self._save(learner.state()))
        except KeyboardInterrupt:
            self._save(learner.state())
            say(STOPPED)
            raise

    def _load(self) -> dict[str, Any] | None:
        """None unless it is of a run with the same pictures, labels and options."""
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return None
        return dict(saved["state"]) if saved.get("fingerprint") == self._fingerprint else None

    def _save(self, state: dict[str, Any]) -> None:
        partial = self.path.with_name(f"{self.path.name}.partial")
        torch.save({"fingerprint": self._fingerprint, "state": state}, partial)
        partial.replace(self.path)
