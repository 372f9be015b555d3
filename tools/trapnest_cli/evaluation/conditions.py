"""Scores slices of a dataset apart: by light, crowding, the objects' size and colour, and the user's own tags."""

import math
from collections.abc import Sequence
from pathlib import Path

from trapnest.vision.scoring import ANY_SIZE, MAX_RANKED, ClassMatching, DetectionScores, match, summarise
from trapnest_cli.evaluation.appearance import COLOURS, DAY, DENSE, INFRARED, LOW_LIGHT
from trapnest_cli.evaluation.predictions import PicturePrediction

OVERALL = "all pictures"
SIZES = {"small": (0.0, 1 / 300), "medium": (1 / 300, 0.03), "large": (0.03, ANY_SIZE[1])}
"""Ranges of a box's share of the picture. They are COCO's limits of 32 and 96 pixels, in a picture of 640 by 480."""
CROWDS = {"0 to 2 things": 2, "3 to 5 things": 5, "6 or more things": math.inf}
"""The most labelled objects in a picture of each slice."""

MatchesByClass = dict[str, ClassMatching]
"""How one picture's boxes matched its labels."""


def score_by_condition(
    predictions: Sequence[PicturePrediction], classes: Sequence[str], tags: dict[Path, list[str]]
) -> dict[str, DetectionScores]:
    """Returns the scores of each slice, with `OVERALL` first. A slice that holds nothing is left out."""
    slices: dict[str, list[MatchesByClass]] = {name: [] for name in (OVERALL, DAY, INFRARED, LOW_LIGHT, *CROWDS, DENSE)}
    for name, pictures in _slices_of_objects(predictions, classes).items():
        if _has_labels(pictures):
            slices[name] = pictures
    for prediction in predictions:
        matches = _match_classes(prediction, classes)
        for name in _conditions_of(prediction, tags):
            slices.setdefault(name, []).append(matches)
    return {name: _score(pictures, classes) for name, pictures in slices.items() if pictures}


def _slices_of_objects(
    predictions: Sequence[PicturePrediction], classes: Sequence[str]
) -> dict[str, list[MatchesByClass]]:
    """Returns the slices that take some of the objects from every picture."""
    slices = {}
    for name, size in SIZES.items():
        slices[f"{name} things"] = [_match_classes(prediction, classes, size) for prediction in predictions]
    if any(prediction.colours for prediction in predictions):
        for colour in reversed(COLOURS):
            slices[colour] = [_match_classes(prediction, classes, colour=colour) for prediction in predictions]
    return slices


def _conditions_of(prediction: PicturePrediction, tags: dict[Path, list[str]]) -> list[str]:
    """Returns the slices to which a whole picture belongs."""
    crowd = next(name for name, most in CROWDS.items() if len(prediction.truth) <= most)
    own_tags = [f"tag: {tag}" for tag in tags.get(prediction.picture.path, [])]
    return [OVERALL, *prediction.conditions, crowd, *own_tags]


def _has_labels(pictures: Sequence[MatchesByClass]) -> bool:
    return any(matched.labelled for matches in pictures for matched in matches.values())


def _score(pictures: Sequence[MatchesByClass], classes: Sequence[str]) -> DetectionScores:
    class_scores = {}
    for label in classes:
        class_scores[label] = summarise([matches[label] for matches in pictures])
    return DetectionScores(len(pictures), class_scores)


def _match_classes(
    prediction: PicturePrediction,
    classes: Sequence[str],
    size: tuple[float, float] = ANY_SIZE,
    colour: str | None = None,
) -> MatchesByClass:
    """Matches the objects of a size and a colour.

    Each tile counts as a picture, both for an object's size and for COCO's limit on boxes.
    """
    size_in_photo = (size[0] / prediction.tiles, size[1] / prediction.tiles)
    has_the_colour = (lambda box: prediction.colours[box] == colour) if colour else None
    matches = {}
    for label in classes:
        matched = match(prediction.truth, prediction.found, label, size_in_photo, has_the_colour)
        matches[label] = matched._replace(ranked=MAX_RANKED * prediction.tiles)
    return matches
