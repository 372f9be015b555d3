"""Learns how a picture usually looks, as a running mean that is quick at first and then spans about a day."""

import math
from dataclasses import dataclass

from trapnest_camera.quality.measures import FloatArray

MAX_PAUSE_S = 600  # between samples. The pauses double until they reach this
MAX_SAMPLES = 100  # past this it is an exponential moving average, in which older samples fade


@dataclass
class RunningMean:
    """The mean of arrays that are sampled at growing intervals."""

    mean: FloatArray | None = None
    samples: int = 0
    last_sample_s: float = -math.inf

    def is_due(self, time_s: float) -> bool:
        """Returns whether it is time for another sample."""
        pause_s = min(1 << self.samples, MAX_PAUSE_S)
        return abs(time_s - self.last_sample_s) >= pause_s

    def add(self, values: FloatArray, time_s: float) -> None:
        self.samples = min(self.samples + 1, MAX_SAMPLES)
        self.last_sample_s = time_s
        if self.mean is None:
            self.mean = values
        else:
            self.mean = self.mean + (values - self.mean) / self.samples
