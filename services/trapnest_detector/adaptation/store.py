"""The live detector's learners, one for each camera. They learn when it is idle, and are kept in its folder."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from trapnest import topics
from trapnest.messages import TagRead, Tally
from trapnest.site import Barn
from trapnest.topics import Event
from trapnest_detector.adaptation.learner import CameraLearner
from trapnest_detector.cascade_runner import CameraKey
from trapnest_detector.model_registry import replace_file

log = logging.getLogger(__name__)

LEARN_EVERY_S = 3600.0  # for each camera


class LearnerStore:
    """Workers that share a folder each learn from their share of the looks, and a restart takes the last one's."""

    CHANNELS = (topics.TAG, topics.TALLY)

    def __init__(self, data: Path | None, barns: Sequence[Barn], model: str, now_s: float) -> None:
        self._folder = data and data / "adaptation"
        self._model = model
        cameras = [(barn.id, camera) for barn in barns for camera in barn.cameras if camera.nests]
        self._camera_of = {(barn, nest.id): camera.id for barn, camera in cameras for nest in camera.nests}
        self._learners = {(barn, camera.id): self._load((barn, camera.id)) for barn, camera in cameras}
        self._due_s = dict.fromkeys(self._learners, now_s + LEARN_EVERY_S)

    def __getitem__(self, place: CameraKey) -> CameraLearner:
        return self._learners[place]

    def hear(self, event: Event) -> None:
        camera = self._camera_of.get((event.barn, event.device))
        if camera and isinstance(event.message, TagRead | Tally):
            self._learners[event.barn, camera].hear(event.device, event.message)

    def learn_one(self, now_s: float) -> None:
        """Lets one camera learn, if any is due. That takes about a tenth of a second for a busy nest."""
        place = next((place for place, due_s in self._due_s.items() if due_s <= now_s), None)
        if place is None:
            return
        self._due_s[place] = now_s + LEARN_EVERY_S
        learner = self._learners[place]
        before = _summary(learner)
        learner.forget_the_oldest()
        learner.learn()
        if _summary(learner) != before:
            log.info("Camera %s in %s has learnt: %s", place[1], place[0], _summary(learner))
        self._save(place)

    def save(self) -> None:
        for place in self._learners:
            self._save(place)

    def _load(self, place: CameraKey) -> CameraLearner:
        path = self._path(place)
        try:
            kept = CameraLearner.model_validate_json(path.read_bytes()) if path and path.exists() else None
        except (OSError, ValidationError):
            log.warning("%s cannot be read, so that camera is learnt afresh", path)
            kept = None
        return kept if kept and kept.model == self._model else CameraLearner(model=self._model)

    def _save(self, place: CameraKey) -> None:
        learner = self._learners[place]
        if (path := self._path(place)) is None or not any(each.counts for each in learner.nests.values()):
            return
        try:
            replace_file(path, learner.model_dump_json().encode())
        except OSError as error:
            log.warning("What camera %s has taught cannot be kept: %s", place[1], error)

    def _path(self, place: CameraKey) -> Path | None:
        barn, camera = place
        return self._folder and self._folder / barn / f"{camera}.json"


def _summary(learner: CameraLearner) -> str:
    adaptation = learner.adaptation
    parts = [f"fixed marks in {nest}" for nest in adaptation.marks]
    parts += [f"{kind} scores moved by {offset:+g}" for kind, offset in adaptation.offsets.items()]
    return ", ".join(parts) or "the model suits it as it is"
