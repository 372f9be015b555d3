"""The model registry: the models that a site has used, and which of them is in use.

Running detectors poll it, so a switch or a rollback needs no restart.
"""

import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from trapnest.atomic_file import atomic_write
from trapnest.coded_text import coded
from trapnest.errors import InputError, first_fault
from trapnest.vision.model import SHIPPED, Model, sidecar_file
from trapnest_detector.nest_detection import require_nest_classes

log = logging.getLogger(__name__)


class RegistryEntry(BaseModel):
    """One switch to a model."""

    name: str
    file: str | None
    """Its copy in the registry's folder. None is the shipped model, whichever that is in this release."""
    since: datetime
    why: str


class RegistryHistory(BaseModel):
    """The content of `history.json`."""

    version: Literal[1] = 1
    named_at_start: str | None = None
    """The model that the detector was last told to start with; None for the shipped one."""
    entries: list[RegistryEntry] = []
    """A stack: the last is in use, and rolling back removes it. With none, the shipped model is in use."""


def load_for_nests(path: Path | None, threads: int = 1) -> Model:
    """Loads a model, and checks that it can find birds and eggs. None is the shipped model."""
    model = Model.load(path, threads)
    require_nest_classes(model)
    return model


class ModelRegistry:
    """The registry in `data`, which is the detector's own folder. Several processes may use it at once."""

    def __init__(self, data: Path) -> None:
        self._folder = data / "models"
        self._history_file = self._folder / "history.json"
        self._loaded_version: tuple[int, int] | None = None
        """The inode and the modification time that the history file had at the last poll."""

    def history(self) -> RegistryHistory:
        if not self._history_file.exists():
            return RegistryHistory()
        try:
            return RegistryHistory.model_validate_json(self._history_file.read_bytes())
        except ValidationError as error:
            fault = coded(
                "detector.registry_unreadable",
                "Cannot read {path} ({cause}). "
                "Upgrade Trapnest if a later release wrote it, or remove it to start again from the first model",
                path=self._history_file,
                cause=first_fault(error),
            )
            raise InputError(fault) from None

    def in_use(self) -> Path | None:
        """Returns the file of the model in use, or None for the shipped one."""
        return self._file_in_use(self.history())

    def file_of(self, name: str) -> Path | None:
        """Returns the registry's copy of a model that this site has used."""
        for entry in self.history().entries:
            if entry.name == name:
                return self._file(entry)
        return None

    def start_with(self, model: Model) -> None:
        """Notes a detector's starting model. It overrides a switch only if it differs from the last start's."""
        history = self.history()
        name = None if model.path == SHIPPED else model.name
        if name != history.named_at_start:
            history.named_at_start = name
            self._push(history, model, "named at start")

    def put_in_use(self, model: Model, why: str) -> None:
        self._push(self.history(), model, why)

    def roll_back(self) -> Model:
        """Goes back to the model that was in use before this one, and returns it."""
        history = self.history()
        if not history.entries:
            raise InputError("There is no earlier model to roll back to: this site uses the shipped one")
        history.entries.pop()
        model = load_for_nests(self._file_in_use(history))
        self._save(history)
        return model

    def load_if_changed(self, threads: int, running: Model) -> Model | None:
        """Returns the model in use if it is not the running one. It is cheap enough to call at every turn.

        A model that cannot be loaded is logged, and leaves the running one at work.
        """
        try:
            status = self._history_file.stat()
        except OSError:
            return None
        version = (status.st_ino, status.st_mtime_ns)
        if version == self._loaded_version:
            return None
        self._loaded_version = version
        try:
            model = load_for_nests(self.in_use(), threads)
        except (InputError, OSError) as error:
            log.error("Going on with %s: %s", running.name, error)
            return None
        if model.name == running.name:
            return None
        return model

    def _file_in_use(self, history: RegistryHistory) -> Path | None:
        if not history.entries:
            return None
        return self._file(history.entries[-1])

    def _file(self, entry: RegistryEntry) -> Path | None:
        if not entry.file:
            return None
        return self._folder / entry.file

    def _push(self, history: RegistryHistory, model: Model, why: str) -> None:
        file = None
        if model.path != SHIPPED:
            file = f"{model.name}/{model.path.name}"
            _copy_model(model.path, self._folder / file)  # since the next training will overwrite the original
        history.entries.append(RegistryEntry(name=model.name, file=file, since=datetime.now(UTC), why=why))
        self._save(history)

    def _save(self, history: RegistryHistory) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(self._history_file) as file:
            file.write(history.model_dump_json(indent=2).encode())


def _copy_model(original: Path, copy: Path) -> None:
    """Copies a model, unless that is done. Its sidecar goes first, so that no copy is ever without it."""
    if copy.exists():
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    if sidecar_file(original).exists():
        with atomic_write(sidecar_file(copy)) as file:
            file.write(sidecar_file(original).read_bytes())
    with atomic_write(copy) as file:
        file.write(original.read_bytes())
