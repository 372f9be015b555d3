"""Draws the barn from above. Lengths are in picture heights, so that a scene looks the same at every size."""

from trapnest_sim.drawing.scene import BarnScene, Label

__all__ = ["BarnScene", "Label"]
