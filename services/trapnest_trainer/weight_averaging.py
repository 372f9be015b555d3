"""Averages a fine-tuned network's weights with those that it started from, as WiSE-FT does (Wortsman et al., 2022).

A few minutes on a dozen frames teach the strong network one barn, and make it forget some of what it knew, such as eggs
that barely show. Part of the way from the old weights to the new ones, it has learnt the first and kept the second.
"""

import copy
from collections.abc import Callable

from trapnest_trainer.networks.base import Network

PRIOR_PICTURES = 40  # the starting network counts for as much as this many labelled pictures
MIN_F = 0.9  # on the labelled pictures; below it, the average has not learnt enough from them


def closest_that_fits(
    initial: Network, tuned: Network, pictures: int, lowest_f_of: Callable[[Network], float]
) -> tuple[Network, float]:
    """Returns the average nearest to `initial` that fits the labelled pictures, and the tuned network's share of it."""
    least_share = pictures / (pictures + PRIOR_PICTURES)
    for share in (least_share, (least_share + 1) / 2):
        average = averaged(initial, tuned, share)
        if lowest_f_of(average) >= MIN_F:
            return average, share
    return tuned, 1.0


def averaged(initial: Network, tuned: Network, tuned_share: float) -> Network:
    """Returns a new network whose weights and batch-norm statistics lie between those of the two."""
    initial_weights = initial.state_dict()
    weights = tuned.state_dict()
    for name, tensor in weights.items():
        if tensor.is_floating_point():
            weights[name] = initial_weights[name].lerp(tensor, tuned_share)
    average = copy.deepcopy(tuned)
    average.load_state_dict(weights)
    return average
