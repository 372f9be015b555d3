"""Runs detection models, reads pictures and labelled datasets, and scores the one against the other.

Start at `model.Model`. `native` defines Trapnest's own model files, and `foreign` reads those of other projects.
"""
