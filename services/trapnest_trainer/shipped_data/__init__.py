"""Prepares what the shipped model is made from, beyond the public datasets that are used as they come."""
