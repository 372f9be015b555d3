"""Simulated seasons: what a detector and the readers would publish, and what really happened."""

from trapnest_sim.flock.scenarios import SCENARIOS, Scenario
from trapnest_sim.flock.scoring import Score, calibration, score
from trapnest_sim.flock.season import SimulatedSeason

__all__ = ["SCENARIOS", "Scenario", "Score", "SimulatedSeason", "calibration", "score"]
