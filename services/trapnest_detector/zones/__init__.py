"""Finds wild birds in the guard's zones, each of which may have a model of its own."""
