"""Tests the detection metrics, against pycocotools and against cases worked out by hand."""

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from trapnest.messages import Box
from trapnest.vision.datasets import Label
from trapnest.vision.scoring import ANY_SIZE, match, score, summarise

CLASSES = ["bird", "egg"]
HERE, THERE, ELSEWHERE = (0.1, 0.1, 0.2, 0.2), (0.5, 0.5, 0.6, 0.6), (0.8, 0.1, 0.9, 0.2)


def crowded_nests(seed):
    """Heaps of overlapping things, found roughly, twice or not at all, with tied scores."""
    random = np.random.default_rng(seed)

    def anywhere():
        corner = random.uniform(0.2, 0.5, 2)
        return np.array([*corner, *(corner + random.uniform(0.05, 0.3, 2))])

    truths, found = [], []
    for picture in range(12):
        truth = [Label(random.choice(CLASSES), tuple(anywhere())) for _ in range(random.integers(0, 8))]
        guesses = [(t.label, t.box + random.normal(0, 0.008, 4)) for t in truth for _ in range(random.integers(0, 3))]
        guesses += [(random.choice(CLASSES), anywhere()) for _ in range(250 if picture == 0 else 3)]
        truths.append(truth)
        found.append([Box(label=label, score=round(random.random(), 2), box=tuple(box)) for label, box in guesses])
    return truths, found


def coco_precision(truths, found, size):
    def entries(pictures):
        return [
            {
                "image_id": index,
                "category_id": CLASSES.index(thing.label),
                "bbox": [*thing.box[:2], *(extent := np.subtract(thing.box[2:], thing.box[:2]))],
                "area": extent.prod(),
                "iscrowd": 0,
                "score": getattr(thing, "score", 1),
            }
            for index, things in enumerate(pictures)
            for thing in things
        ]

    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": index} for index in range(len(truths))],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": [entry | {"id": number} for number, entry in enumerate(entries(truths), 1)],
    }
    coco.createIndex()
    judge = COCOeval(coco, coco.loadRes(entries(found)), "bbox")
    judge.params.areaRng, judge.params.areaRngLbl = [list(size)], ["all"]
    judge.evaluate()
    judge.accumulate()
    return judge.eval["precision"][:, :, :, 0, -1]


@pytest.mark.parametrize("size", [ANY_SIZE, (0.02, 0.05)])
@pytest.mark.parametrize("seed", range(4))
def test_ap_is_what_pycocotools_gives(seed, size):
    truths, found = crowded_nests(seed)
    precision = coco_precision(truths, found, size)
    for index, label in enumerate(CLASSES):
        ours = summarise([match(*pair, label, size) for pair in zip(truths, found, strict=True)])
        assert 0 < ours.ap < ours.ap50 < 1
        assert (ours.ap50, ours.ap) == pytest.approx((precision[0, :, index].mean(), precision[:, :, index].mean()))


def egg(box, score):
    return Box(label="egg", score=score, box=box)


def test_a_missed_egg_and_a_false_one_give_the_right_count_but_not_the_right_boxes():
    eggs = score([[Label("egg", HERE), Label("egg", THERE)]], [[egg(HERE, 0.9), egg(ELSEWHERE, 0.6)]], ["egg"])
    result = eggs.classes["egg"]
    assert (result.precision, result.recall, result.f, result.count_error, result.exact_count) == (0.5, 0.5, 0.5, 0, 1)


def test_the_best_threshold_lies_midway_between_the_last_egg_and_the_first_decoy():
    found = [egg(HERE, 0.9), egg(THERE, 0.4), egg(ELSEWHERE, 0.2)]
    result = score([[Label("egg", HERE), Label("egg", THERE)]], [found], ["egg"]).classes["egg"]
    assert (result.best_f, result.best_threshold, result.count_error) == pytest.approx((1, 0.3, 1))


def test_a_class_with_no_labels_has_no_ap_and_does_not_lower_the_mean():
    scores = score([[Label("egg", HERE)]], [[egg(HERE, 0.9)]], CLASSES)
    assert (scores.classes["bird"].ap50, scores.classes["bird"].recall, scores.map50) == (None, None, 1)
