"""Runs a model's quick and strong networks over looks at nests. The live service and `analyze` both come here."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from trapnest.pixels import CroppedFrame, NestCrop
from trapnest.vision.model import Model
from trapnest_detector.cascade import CascadeAnswer, NestCascade, QuickLook
from trapnest_detector.nest_detection import WEAKEST_EVIDENCE, require_nest_classes
from trapnest_detector.token_bucket import Need

FAINTEST_KEPT = 0.02  # of the strong network's boxes; what a camera has taught may lift one to a sighting
FIRST_COUNTS_AT_ONCE = 12  # about six seconds' work; with more, cameras would wait too long for their answers

CameraKey = tuple[str, str]
"""A barn, and a camera in it."""
NestKey = tuple[CameraKey, str]


class CropResult(NamedTuple):
    """What the model made of one crop, before anything that its camera has taught is applied."""

    camera: CameraKey
    time: datetime
    crop: NestCrop
    answer: CascadeAnswer
    is_new_count: bool


class _Job(NamedTuple):
    camera: CameraKey
    time: datetime
    crop: NestCrop
    quick: QuickLook
    still: bool

    @property
    def nest(self) -> NestKey:
        return self.camera, self.crop.nest


class CascadeRunner:
    def __init__(self, model: Model) -> None:
        require_nest_classes(model)
        self.model = model
        self._cascades: dict[NestKey, NestCascade] = defaultdict(NestCascade)
        self._put_off: dict[NestKey, _Job] = {}

    @property
    def is_behind(self) -> bool:
        return bool(self._put_off)

    def examine(
        self, looks: Sequence[tuple[CameraKey, CroppedFrame]], *, most_counts: int | None = None
    ) -> list[list[CropResult]]:
        """Returns a result for each crop of each look. Counts past `most_counts` are put off until `catch_up`."""
        crops = [(camera, look, crop) for camera, look in looks for crop in look.crops]
        found = self.model.quick.detect_crops([crop.image for _, _, crop in crops], WEAKEST_EVIDENCE)
        pairs = zip(crops, found, strict=True)
        if self.model.is_strong:
            jobs = [
                _Job(camera, look.time, crop, QuickLook.of(look.time.timestamp(), crop.image, boxes), look.still)
                for (camera, look, crop), boxes in pairs
            ]
            results = iter(self._in_turns(jobs, len(jobs) if most_counts is None else most_counts))
        else:
            results = (
                CropResult(camera, look.time, crop, CascadeAnswer(boxes, False), False)
                for (camera, look, crop), boxes in pairs
            )
        return [list(islice(results, len(look.crops))) for _, look in looks]

    def catch_up(self, most_counts: int) -> list[CropResult]:
        """Makes counts that were put off, the oldest first. Each shows in its nest's next look."""
        jobs = [self._put_off.pop(nest) for nest in list(self._put_off)[:most_counts]]
        return self._counted(jobs)

    def _in_turns(self, jobs: list[_Job], counts_left: int) -> list[CropResult]:
        """A nest's looks go in turn, since each depends on the last. Different nests' counts share a batch."""
        results: dict[int, CropResult] = {}
        for turn in _turns(jobs):
            needs = {at: self._need(jobs[at]) for at in turn}
            needy = sorted((at for at in turn if needs[at] is not Need.NONE), key=needs.__getitem__, reverse=True)
            certain = sum(needs[at] is Need.CERTAIN for at in needy)
            chosen = needy[: max(counts_left, certain)]
            counts_left -= len(chosen)
            results |= zip(chosen, self._counted([jobs[at] for at in chosen]), strict=True)
            for at in turn:
                job = jobs[at]
                if at in results or at not in needy:
                    self._put_off.pop(job.nest, None)
                else:
                    self._put_off[job.nest] = job
                if at not in results:
                    answer = self._cascades[job.nest].answer(job.quick, None)
                    results[at] = CropResult(job.camera, job.time, job.crop, answer, False)
        return [results[at] for at in range(len(jobs))]

    def _need(self, job: _Job) -> Need:
        """A nest's first answer is what its first visit is measured against, so a few are never put off."""
        is_first = job.nest not in self._cascades and len(self._cascades) < FIRST_COUNTS_AT_ONCE
        need = self._cascades[job.nest].need(job.quick, is_still_picture=job.still)
        return Need.CERTAIN if is_first else need

    def _counted(self, jobs: list[_Job]) -> list[CropResult]:
        found = self.model.detect_crops([job.crop.image for job in jobs], FAINTEST_KEPT)
        return [
            CropResult(job.camera, job.time, job.crop, self._cascades[job.nest].answer(job.quick, boxes), True)
            for job, boxes in zip(jobs, found, strict=True)
        ]


def _turns(jobs: list[_Job]) -> list[list[int]]:
    """Groups the jobs' indices, so that no group has a nest twice and each nest's jobs keep their order."""
    turns: dict[int, list[int]] = defaultdict(list)
    seen: Counter[NestKey] = Counter()
    for index, job in enumerate(jobs):
        turns[seen[job.nest]].append(index)
        seen[job.nest] += 1
    return list(turns.values())
