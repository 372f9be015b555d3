"""One camera's evidence, gathered as its looks come, and the adaptation that has been learnt from it."""

from typing import Literal

from pydantic import Field

from trapnest.messages import TagRead, Tally
from trapnest_detector.adaptation.evidence import (
    MOST_PATCHES,
    BoxPatch,
    NestEvidence,
    StoredModel,
    StrongCount,
    TallyRecord,
)
from trapnest_detector.adaptation.learning import Adaptation, learn
from trapnest_detector.cascade_runner import CropResult

KEPT_COUNTS = 200  # for each nest; a busy one has this many in about a week
KEPT_COLLECTIONS, KEPT_BANDS = 60, 200


class CameraLearner(StoredModel):
    version: Literal[1] = 1
    model: str
    """Scores are a model's own, so another model starts afresh."""
    nests: dict[str, NestEvidence] = Field(default_factory=dict)
    adaptation: Adaptation = Adaptation()

    def see(self, result: CropResult) -> None:
        _, time, crop, (boxes, is_counted), is_new_count = result
        evidence = self._evidence(crop.nest)
        if evidence.region not in (None, crop.region):  # the nest has been drawn again
            evidence = self.nests[crop.nest] = NestEvidence()
            self.adaptation.marks.pop(crop.nest, None)
        evidence.region = crop.region
        time_s = time.timestamp()
        if is_new_count:
            patches = [BoxPatch.of(box, crop.image) for box in boxes[:MOST_PATCHES]]
            evidence.counts.append(StrongCount(time_s=time_s, until_s=time_s, patches=patches))
        elif is_counted and evidence.counts:
            evidence.counts[-1].until_s = max(evidence.counts[-1].until_s, time_s)

    def hear(self, nest: str, message: TagRead | Tally) -> None:
        evidence = self._evidence(nest)
        time_s = message.time.timestamp()
        if isinstance(message, TagRead):
            evidence.read(message.tag, time_s)
            return
        # A tally is sent again until the counter has heard it.
        others = [each for each in evidence.collections if each.time_s != time_s]
        evidence.collections = [*others, TallyRecord(time_s=time_s, taken=message.eggs, left=message.left)]

    def learn(self) -> None:
        self.adaptation = learn(self.nests, self.adaptation)

    def forget_the_oldest(self) -> None:
        for evidence in self.nests.values():
            evidence.is_from_the_start &= len(evidence.counts) <= KEPT_COUNTS
            del evidence.counts[:-KEPT_COUNTS]
            del evidence.collections[:-KEPT_COLLECTIONS]
            del evidence.bands[:-KEPT_BANDS]

    def _evidence(self, nest: str) -> NestEvidence:
        if nest not in self.nests:
            self.nests[nest] = NestEvidence()
        return self.nests[nest]
