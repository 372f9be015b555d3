"""Draws the barn from above. Lengths are in picture heights, so that a scene looks the same at every size.

The unnamed numbers in this package are artwork: shapes, colours and timings that only have to look right.
"""

from trapnest_sim.drawing.scene import BarnScene, SceneLabel

__all__ = ["BarnScene", "SceneLabel"]
