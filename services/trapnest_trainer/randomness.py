"""Draws random numbers. A run is reproducible from its seed, so moving a draw changes what every seed gives."""

import math

import numpy as np

Rng = np.random.Generator


def chance(rng: Rng, probability: float) -> bool:
    """Returns true with this probability."""
    return rng.random() < probability


def log_uniform(rng: Rng, low: float, high: float) -> float:
    """Returns a number between the two, such that every ratio is equally likely."""
    return low * math.pow(high / low, rng.random())
