"""Makes one list of boxes from several passes over a picture, by weighted box fusion (Solovyev et al., 2021)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trapnest.messages import Box
from trapnest.vision.scoring import iou_matrix

SAME_OBJECT_IOU = 0.35  # low, since passes disagree on how much of a half-hidden egg to box

Cluster = dict[int, Box]
"""The boxes of one object, by the index of the pass that found each."""


class DetectionPass(NamedTuple):
    """The result of one run of a network, in fractions of the whole picture."""

    boxes: Sequence[Box]
    weight: Callable[[Box], float]
    """Gives the pass's weight for an object. It is zero where the pass could not have seen the object."""


def fuse(passes: Sequence[DetectionPass]) -> list[Box]:
    """Returns a box for each object, best first. Its score is the weighted mean of all passes, with 0 for a miss."""
    clusters: list[Cluster] = []
    for pass_index, detection_pass in enumerate(passes):
        boxes = [box for box in detection_pass.boxes if detection_pass.weight(box)]
        _add_to_clusters(clusters, pass_index, boxes)
    fused = (_weighted_mean(cluster, passes) for cluster in clusters)
    return sorted((box for box in fused if box), key=lambda box: -box.score)


def _add_to_clusters(clusters: list[Cluster], pass_index: int, boxes: Sequence[Box]) -> None:
    """Matches a pass's boxes to the clusters greedily. Two boxes of one pass are always two objects."""
    leaders = [_best_box(cluster) for cluster in clusters]
    matched: set[int] = set()
    for box_index, cluster_index in _candidate_pairs(boxes, leaders):
        box = boxes[box_index]
        cluster = clusters[cluster_index]
        both_are_free = box_index not in matched and pass_index not in cluster
        if both_are_free and box.label == leaders[cluster_index].label:
            cluster[pass_index] = box
            matched.add(box_index)
    clusters += [{pass_index: box} for box_index, box in enumerate(boxes) if box_index not in matched]


def _candidate_pairs(boxes: Sequence[Box], leaders: Sequence[Box]) -> list[list[int]]:
    """Returns the indices of each box and leader that overlap enough, the most convincing pair first."""
    if not boxes or not leaders:
        return []
    ious = iou_matrix([box.box for box in boxes], [leader.box for leader in leaders])

    def strength(pair: list[int]) -> float:
        box_index, leader_index = pair
        return float(ious[box_index, leader_index] * (boxes[box_index].score + leaders[leader_index].score))

    return sorted(np.argwhere(ious > SAME_OBJECT_IOU).tolist(), key=strength, reverse=True)


def _weighted_mean(cluster: Cluster, passes: Sequence[DetectionPass]) -> Box | None:
    leader = _best_box(cluster)
    weights = [detection_pass.weight(leader) for detection_pass in passes]
    votes = np.array([box.score * weights[pass_index] for pass_index, box in cluster.items()])
    total_vote = votes.sum()
    if not total_vote:
        return None
    rects = [box.box for box in cluster.values()]
    left, top, right, bottom = (votes @ rects / total_vote).tolist()
    score = min(float(total_vote) / sum(weights), 1)
    return Box(label=leader.label, score=score, box=(left, top, right, bottom))


def _best_box(cluster: Cluster) -> Box:
    return max(cluster.values(), key=lambda box: box.score)
