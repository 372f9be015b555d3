"""Chooses the samples on which a trained model is measured, and on which its thresholds are set."""

from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from trapnest.messages import Box
from trapnest.vision.datasets import Label
from trapnest.vision.scoring import DetectionScores, score
from trapnest_trainer import thresholds
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.training_image import TrainingImage
from trapnest_trainer.randomness import Rng
from trapnest_trainer.windows import sampler_for

# More pictures and crops give steadier thresholds, and take time from training.
MAX_PICTURES = 200
CROPS_PER_PICTURE = 24
MAX_CROPS = 700
MIN_SCORE = 0.02  # far below any threshold that could be chosen


@dataclass(frozen=True)
class ValidationSet:
    """Whole pictures that training never saw, and more views on which to choose thresholds."""

    held_out: list[TrainingSample]
    views: list[TrainingSample]
    """For nests, nest-sized windows on those pictures and on fresh scenes. Otherwise, their mirror images.

    Where nothing is held out, the views are of training pictures.
    """
    shows_nests: bool
    threshold_rule: thresholds.ThresholdRule


def build_validation_set(config: TrainConfig, rng: Rng) -> ValidationSet:
    training_set = config.training_set
    available = training_set.validation or training_set.train
    images = [available[index] for index in rng.permutation(len(available))[:MAX_PICTURES]]
    held_out = []
    if training_set.validation:
        held_out = [image.load() for image in images]

    if training_set.shows_nests:
        crops = _nest_crops(config, images, rng)
        return ValidationSet(held_out, crops, shows_nests=True, threshold_rule=thresholds.at_best_f)
    mirrored = [image.load().mirrored() for image in images]
    if training_set.shows_close_ups:
        return ValidationSet(held_out, mirrored, shows_nests=False, threshold_rule=thresholds.against_false_alarms)
    return ValidationSet(held_out, mirrored, shows_nests=False, threshold_rule=thresholds.at_break_even)


def score_samples(samples: list[TrainingSample], detections: list[list[Box]], classes: list[str]) -> DetectionScores:
    return score([_labels_of(sample, classes) for sample in samples], detections, classes)


def _nest_crops(config: TrainConfig, images: list[TrainingImage], rng: Rng) -> list[TrainingSample]:
    """Returns augmented windows, if possible only those with no ignored box, on which a detection would be unfair."""
    sampler = sampler_for(config, rng)
    side_px = config.model_format.crop_px
    count = min(CROPS_PER_PICTURE * len(images), MAX_CROPS)
    crops = []
    for image in islice(cycle(images), count):
        window = sampler.sample((side_px, side_px), image).window
        crops.append(sampler.augment(window))
    unambiguous = [crop for crop in crops if not crop.has_ignored]
    return unambiguous or crops


def _labels_of(sample: TrainingSample, classes: list[str]) -> list[Label]:
    boxes = sample.corners / np.tile(sample.size, 2)
    return [Label(classes[class_id], tuple(box)) for class_id, box in zip(sample.class_ids, boxes, strict=True)]
