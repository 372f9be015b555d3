"""Finds the eggs in a heap that whoever labelled it passed over, and marks them as ignore regions.

People often leave out an egg that shows only as a sliver. Taught as straw, one such egg undoes what the strong network
knows of them all.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

from trapnest.geometry import Rect, overlap
from trapnest.labels import kind_of
from trapnest.vision.model import Model
from trapnest.vision.plausibility import TOUCHING_IOU
from trapnest_trainer.data.training_image import TrainingImage
from trapnest_trainer.data.training_set import TrainingSet

MIN_SCORE = 0.1  # low, since ignoring a piece of straw costs less than teaching an egg as straw
LABELLED_IOU = 0.5  # a detection that overlaps a label this much is that label's egg


def ignore_unlabelled_slivers(
    training_set: TrainingSet, model: Model, should_continue: Callable[[int], bool]
) -> TrainingSet:
    """Runs the model over the training images that show a heap. `should_continue` is given how many are done."""
    searched = 0
    train = []
    for image in training_set.train:
        if _shows_a_heap(image) and should_continue(searched):
            image = replace(image, ignored=_unlabelled_slivers(image, model))
            searched += 1
        train.append(image)
    return replace(training_set, train=train)


def _labelled_eggs(image: TrainingImage) -> list[tuple[Rect, int]]:
    labels = zip(image.picture.boxes, image.class_ids, strict=True)
    return [(label.box, class_id) for label, class_id in labels if kind_of(label.label) == "egg"]


def _shows_a_heap(image: TrainingImage) -> bool:
    boxes = [box for box, _ in _labelled_eggs(image)]
    return any(overlap(one, other) > TOUCHING_IOU for one, other in combinations(boxes, 2))


def _unlabelled_slivers(image: TrainingImage, model: Model) -> tuple[tuple[float, ...], ...]:
    """Returns the detected eggs that touch a labelled one, each with the class of that neighbour."""
    (detections,) = model.detect_whole([image.load().image], MIN_SCORE)
    eggs = _labelled_eggs(image)
    slivers = []
    for detection in detections:
        if kind_of(detection.label) != "egg":
            continue
        best_iou, class_id = max((overlap(detection.box, box), class_id) for box, class_id in eggs)
        if TOUCHING_IOU < best_iou < LABELLED_IOU:
            slivers.append((*detection.box, class_id))
    return tuple(slivers)
