"""Keeps the live detector's learners, one for each camera. They learn when it is idle, and are saved in its folder."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from trapnest import topics
from trapnest.atomic_file import atomic_write
from trapnest.messages import TagRead, Tally
from trapnest.site import Barn
from trapnest.topics import Event
from trapnest_detector.adaptation.learner import CameraLearner
from trapnest_detector.cascade_runner import CameraKey

log = logging.getLogger(__name__)

LEARN_EVERY_S = 3600.0  # for each camera; evidence gathers over days, so more often would only cost time


class LearnerStore:
    """The learners of all cameras that have nests, for one model.

    Workers that share a folder each learn from their share of the looks, and a restart takes the last one's files.
    """

    CHANNELS = (topics.TAG, topics.TALLY)

    def __init__(self, data: Path | None, barns: Sequence[Barn], model: str, now_s: float) -> None:
        self._data = data
        self._model = model
        self._learners: dict[CameraKey, CameraLearner] = {}
        self._camera_of_nest: dict[tuple[str, str], CameraKey] = {}
        for barn in barns:
            for camera in barn.cameras:
                key = (barn.id, camera.id)
                if camera.nests:
                    self._learners[key] = self._load(key)
                for nest in camera.nests:
                    self._camera_of_nest[barn.id, nest.id] = key
        self._due_s = dict.fromkeys(self._learners, now_s + LEARN_EVERY_S)

    def __getitem__(self, key: CameraKey) -> CameraLearner:
        return self._learners[key]

    def handle(self, event: Event) -> None:
        key = self._camera_of_nest.get((event.barn, event.device))
        if key is None:
            return
        if isinstance(event.message, TagRead):
            self._learners[key].add_read(event.device, event.message)
        elif isinstance(event.message, Tally):
            self._learners[key].add_tally(event.device, event.message)

    def learn_one(self, now_s: float) -> None:
        """Lets one camera learn, if any is due. That takes about a tenth of a second for a busy nest."""
        key = next((key for key, due_s in self._due_s.items() if due_s <= now_s), None)
        if key is None:
            return
        self._due_s[key] = now_s + LEARN_EVERY_S
        learner = self._learners[key]
        before = _summary(learner)
        learner.prune()
        learner.learn()
        if _summary(learner) != before:
            barn, camera = key
            log.info("Camera %s in %s has learnt: %s", camera, barn, _summary(learner))
        self._save(key)

    def save(self) -> None:
        for key in self._learners:
            self._save(key)

    def _load(self, key: CameraKey) -> CameraLearner:
        path = self._path(key)
        try:
            if path and path.exists():
                saved = CameraLearner.model_validate_json(path.read_bytes())
                if saved.model == self._model:
                    return saved
        except (OSError, ValidationError):
            log.warning("%s cannot be read, so that camera is learnt afresh", path)
        return CameraLearner(model=self._model)

    def _save(self, key: CameraKey) -> None:
        learner = self._learners[key]
        path = self._path(key)
        has_counts = any(evidence.counts for evidence in learner.nests.values())
        if path is None or not has_counts:
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(learner.model_dump_json().encode())
        except OSError as error:
            log.warning("What camera %s has taught cannot be kept: %s", key[1], error)

    def _path(self, key: CameraKey) -> Path | None:
        if self._data is None:
            return None
        barn, camera = key
        return self._data / "adaptation" / barn / f"{camera}.json"


def _summary(learner: CameraLearner) -> str:
    adaptation = learner.adaptation
    parts = [f"fixed marks in {nest}" for nest in adaptation.marks]
    parts += [f"{kind} scores moved by {offset:+g}" for kind, offset in adaptation.offsets.items()]
    if not parts:
        return "the model suits it as it is"
    return ", ".join(parts)
