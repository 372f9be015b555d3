"""Finds the eggs in a heap that whoever labelled it passed over.

People often leave out an egg that shows only as a sliver. Taught as straw, one such egg undoes what the strong network
knows of them all. So these are taught neither as there nor as absent.
"""

import time
from dataclasses import replace
from itertools import combinations

from trapnest.geometry import Rect, overlap
from trapnest.labels import kind_of
from trapnest.vision.model import Model
from trapnest.vision.plausibility import TOUCHING_IOU as LEANING
from trapnest_trainer.photos import Album, Photo

FAINTEST = 0.1
LABELLED = 0.5  # the IoU with a label


def with_slivers_in_doubt(album: Album, model: Model, most_s: float) -> Album:
    """Goes through the training pictures that show a heap, for as long as it is allowed."""
    deadline_s = time.monotonic() + most_s
    train = [
        _with_slivers(photo, model) if _shows_a_heap(photo) and time.monotonic() < deadline_s else photo
        for photo in album.train
    ]
    return replace(album, train=train)


def _eggs(photo: Photo) -> list[tuple[Rect, int]]:
    labels = zip(photo.picture.boxes, photo.kinds, strict=True)
    return [(label.box, kind) for label, kind in labels if kind_of(label.label) == "egg"]


def _shows_a_heap(photo: Photo) -> bool:
    return any(overlap(one, other) > LEANING for (one, _), (other, _) in combinations(_eggs(photo), 2))


def _with_slivers(photo: Photo, model: Model) -> Photo:
    (found,) = model.detect_whole([photo.load().image], FAINTEST)
    slivers = []
    for box in (box for box in found if kind_of(box.label) == "egg"):
        nearest, kind = max((overlap(box.box, egg), kind) for egg, kind in _eggs(photo))
        if LEANING < nearest < LABELLED:
            slivers.append((*box.box, kind))
    return replace(photo, doubtful=tuple(slivers))
