"""Trains a detection model from labelled pictures, for `trapnest train` and for the Teach page.

A run starts in `training.train`. It trains the quick network (`quick_stage`), and then the strong one (`strong_stage`).

    data/       the training set, augmentation and the data loader
    windows/    how training windows are sampled from pictures
    scenes/     synthetic scenes
    networks/   the architectures and their detection heads, and how to add one
    recipes     learning-rate schedules and augmentation settings
    service     the service that runs jobs from the Teach page
"""
