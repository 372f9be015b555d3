"""Ends a run whose validation loss has stopped falling."""

import math
from dataclasses import dataclass

CHECKS_PER_RUN = 25  # evenly spaced; more would notice overfitting sooner, and take time from training


@dataclass
class EarlyStopping:
    """The state of early stopping. Its fields are saved in checkpoints under these names."""

    limit: int
    """The patience: how many checks in a row may bring no new lowest loss."""
    checks: int = 0
    idle: int = 0
    """The checks since the lowest loss."""
    lowest: float = math.inf

    @property
    def should_stop(self) -> bool:
        return self.idle >= self.limit

    def is_check_due(self, progress: float) -> bool:
        return int(progress * CHECKS_PER_RUN) > self.checks

    def record(self, loss: float, progress: float) -> bool:
        """Notes a check's loss, and returns whether it is the lowest so far."""
        self.checks = int(progress * CHECKS_PER_RUN)
        if loss < self.lowest:
            self.lowest = loss
            self.idle = 0
            return True
        self.idle += 1
        return False
