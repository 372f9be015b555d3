"""Teach: labelling frames, training a model on them, and deploying it to the barns."""
