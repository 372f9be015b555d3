"""The models that a site has used, and which is in use. Running detectors watch it, so a switch needs no restart."""

import logging
import os
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from trapnest.errors import InputError, first_fault
from trapnest.vision.model import SHIPPED, Model, answers_file
from trapnest_detector.nest_detection import require_nest_classes

log = logging.getLogger(__name__)


class Entry(BaseModel):
    name: str
    file: str | None
    """Its copy on the shelf. None is the shipped model, whichever that is in this release."""
    since: datetime
    why: str


class History(BaseModel):
    version: Literal[1] = 1
    named_at_start: str | None = None
    """The model that the detector was last told to start with; None for the shipped one."""
    entries: list[Entry] = []
    """The last is in use, and rolling back removes it. With none, the shipped model is."""


def load_for_nests(path: Path | None, threads: int = 1) -> Model:
    model = Model.load(path, threads)
    require_nest_classes(model)
    return model


class ModelRegistry:
    """`data` is the detector's own folder."""

    def __init__(self, data: Path) -> None:
        self._folder = data / "models"
        self._index = self._folder / "history.json"
        self._seen: tuple[int, int] | None = None

    def history(self) -> History:
        try:
            return History.model_validate_json(self._index.read_bytes()) if self._index.exists() else History()
        except ValidationError as error:
            cure = "Upgrade Trapnest if a later release wrote it, or remove it to start again from the first model"
            raise InputError(f"Cannot read {self._index} ({first_fault(error)}). {cure}") from None

    def in_use(self) -> Path | None:
        entries = self.history().entries
        return self._path(entries[-1]) if entries else None

    def copy_of(self, name: str) -> Path | None:
        """The file of a model that this site has used."""
        return next((self._path(entry) for entry in self.history().entries if entry.name == name), None)

    def start_with(self, model: Model) -> None:
        """A switch outlasts a restart, unless the detector is then told to start with another model than before."""
        history, named = self.history(), None if model.path == SHIPPED else model.name
        if named != history.named_at_start:
            history.named_at_start = named
            self._add(history, model, "named at start")

    def put_in_use(self, model: Model, why: str) -> None:
        self._add(self.history(), model, why)

    def roll_back(self) -> Model:
        """Return to the model that was in use before this one."""
        history = self.history()
        if not history.entries:
            raise InputError("There is no earlier model to roll back to: this site uses the shipped one")
        history.entries.pop()
        model = load_for_nests(self._path(history.entries[-1]) if history.entries else None)
        self._save(history)
        return model

    def load_if_changed(self, threads: int, running: Model) -> Model | None:
        """For a detector to call at every turn. A model that cannot be loaded leaves the running one at work."""
        try:
            status = self._index.stat()
        except OSError:
            return None
        if self._seen == (stamp := (status.st_ino, status.st_mtime_ns)):
            return None
        self._seen = stamp
        try:
            model = load_for_nests(self.in_use(), threads)
        except (InputError, OSError) as error:
            log.error("Going on with %s: %s", running.name, error)
            return None
        return model if model.name != running.name else None

    def _path(self, entry: Entry) -> Path | None:
        return self._folder / entry.file if entry.file else None

    def _add(self, history: History, model: Model, why: str) -> None:
        file = None if model.path == SHIPPED else f"{model.name}/{model.path.name}"
        if file and not (self._folder / file).exists():  # a copy, since the next training will overwrite the original
            if answers_file(model.path).exists():
                replace_file(answers_file(self._folder / file), answers_file(model.path))
            replace_file(self._folder / file, model.path)
        history.entries.append(Entry(name=model.name, file=file, since=datetime.now(UTC), why=why))
        self._save(history)

    def _save(self, history: History) -> None:
        replace_file(self._index, history.model_dump_json(indent=2).encode())


def replace_file(path: Path, content: Path | bytes) -> None:
    """A detector that reads meanwhile finds the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}")
    with draft.open("wb") as file:
        file.write(content.read_bytes() if isinstance(content, Path) else content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
