"""How a picture usually looks: a running mean that is quick at first, and then spans about a day and a night."""

import math
from dataclasses import dataclass

from trapnest_camera.quality.measures import Values

LONGEST_PAUSE_S = 600  # between samples. The pauses double until they reach this
MOST_SAMPLES = 100  # older ones fade


@dataclass
class RunningMean:
    mean: Values | None = None
    samples: int = 0
    sampled_s: float = -math.inf

    def is_due(self, time_s: float) -> bool:
        return abs(time_s - self.sampled_s) >= min(1 << self.samples, LONGEST_PAUSE_S)

    def add(self, values: Values, time_s: float) -> None:
        self.samples = min(self.samples + 1, MOST_SAMPLES)
        self.sampled_s = time_s
        self.mean = values if self.mean is None else self.mean + (values - self.mean) / self.samples
