"""Revises each look's boxes once all of some footage has been seen, by the pictures before it and after it."""

from collections.abc import Sequence

from trapnest.labels import kind_of
from trapnest.messages import Box
from trapnest.pixels import NestCrop
from trapnest_detector.adaptation.learner import CameraLearner
from trapnest_detector.adaptation.tracks import pooled_scores, tracks_of


class Hindsight:
    def __init__(self, learner: CameraLearner) -> None:
        learner.learn()
        self.model = learner.model
        self._adaptation = learner.adaptation
        self._pooled = {
            (nest, point.patch.box): score
            for nest, evidence in learner.nests.items()
            for track in tracks_of(evidence.counts)
            if kind_of(track[0].patch.box.label) == "egg"
            for point, score in zip(track, pooled_scores(track), strict=True)
        }

    def revised(self, crop: NestCrop, boxes: Sequence[Box]) -> list[Box]:
        pooled = [box.model_copy(update={"score": self._pooled.get((crop.nest, box), box.score)}) for box in boxes]
        return self._adaptation.apply_to_crop(crop, pooled)
