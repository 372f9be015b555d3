"""Runs a model's quick and strong networks over looks at nests. The live service and `analyze` both come here."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from trapnest.messages import Box
from trapnest.pixels import Look, NestCrop
from trapnest.vision.model import Model
from trapnest_detector.cascade import CascadeAnswer, NestCascade, QuickLook
from trapnest_detector.looking import WEAKEST_EVIDENCE, require_nest_classes
from trapnest_detector.token_bucket import Need

FAINTEST_KEPT = 0.02  # of the strong network's boxes; what a camera has taught may lift one to a sighting


class CropResult(NamedTuple):
    """What the model made of one crop, before anything that its camera has taught is applied."""

    crop: NestCrop
    answer: CascadeAnswer
    is_new_count: bool


class CascadeRunner:
    def __init__(self, model: Model) -> None:
        require_nest_classes(model)
        self.model = model
        self._cascades: dict[tuple[str, str], NestCascade] = defaultdict(NestCascade)

    def examine(
        self, looks: Sequence[tuple[str, Look]], *, most_counts: int | None = None, stills: bool = False
    ) -> list[list[CropResult]]:
        """Takes each look with its barn. Past `most_counts`, a nest that needs a count waits for its next look."""
        crops = [(barn, look, crop) for barn, look in looks for crop in look.crops]
        found = self.model.quick.detect_crops([crop.image for _, _, crop in crops], WEAKEST_EVIDENCE)
        if self.model.is_strong:
            examined = iter(self._through_cascades(crops, found, most_counts, stills))
        else:
            pairs = zip(crops, found, strict=True)
            examined = (CropResult(crop, CascadeAnswer(boxes, False), False) for (_, _, crop), boxes in pairs)
        return [[next(examined) for _ in look.crops] for _, look in looks]

    def _through_cascades(
        self, crops: list[tuple[str, Look, NestCrop]], found: list[list[Box]], most_counts: int | None, stills: bool
    ) -> list[CropResult]:
        """A nest's looks go in turn, since each depends on the last. Different nests' counts share a batch."""
        left = len(crops) if most_counts is None else most_counts
        examined: dict[int, CropResult] = {}
        for turn in _turns([(barn, crop.nest) for barn, _, crop in crops]):
            quick_looks, needs = {}, {}
            for index, place in turn.items():
                _, look, crop = crops[index]
                quick_looks[index] = QuickLook.of(look.time.timestamp(), crop.image, found[index])
                needs[index] = self._cascades[place].need(quick_looks[index], is_still_picture=stills)
            neediest = sorted(turn, key=needs.__getitem__, reverse=True)[:left]
            chosen = [index for index in neediest if needs[index] is not Need.NONE]
            left -= len(chosen)
            answers = self.model.detect_crops([crops[index][2].image for index in chosen], FAINTEST_KEPT)
            counted = dict(zip(chosen, answers, strict=True))
            for index, place in turn.items():
                answer = self._cascades[place].answer(quick_looks[index], counted.get(index))
                examined[index] = CropResult(crops[index][2], answer, index in counted)
        return [examined[index] for index in range(len(crops))]


def _turns(places: list[tuple[str, str]]) -> list[dict[int, tuple[str, str]]]:
    """Groups the indices so that each group has a place once at most, and a place's indices keep their order."""
    turns: dict[int, dict[int, tuple[str, str]]] = defaultdict(dict)
    seen: dict[tuple[str, str], int] = defaultdict(int)
    for index, place in enumerate(places):
        turns[seen[place]][index] = place
        seen[place] += 1
    return list(turns.values())
