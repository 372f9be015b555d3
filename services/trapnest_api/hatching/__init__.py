"""Hatching: mating pens, and each egg from setting to the bird who hatches from it."""
