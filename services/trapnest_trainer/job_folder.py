"""Names the files of one training job, through which the service and the job's process talk to each other."""

import errno
from dataclasses import dataclass
from pathlib import Path

from trapnest.atomic_file import atomic_write
from trapnest.coded_text import MAX_TEXT, CodedText, coded, verbatim
from trapnest.errors import coded_error


@dataclass(frozen=True)
class JobFolder:
    """One job's folder. It outlasts a restart, and training then resumes from the checkpoint in it."""

    path: Path

    @property
    def frames(self) -> Path:
        return self.path / "frames"

    @property
    def draft_model(self) -> Path:
        """Where training writes the model. Its checkpoints lie beside it."""
        return self.path / "draft.onnx"

    @property
    def model(self) -> Path:
        """The finished model. The job is done once this exists."""
        return self.path / "model.onnx"

    @property
    def log(self) -> Path:
        return self.path / "log"

    @property
    def _failure(self) -> Path:
        return self.path / "failure.json"

    def write_failure(self, reason: CodedText) -> None:
        with atomic_write(self._failure) as file:
            file.write(reason.model_dump_json().encode())

    def clear_failure(self) -> None:
        self._failure.unlink(missing_ok=True)

    def read_failure(self, exit_code: int) -> CodedText:
        """Returns why the job's process failed: a signal, the reason that it wrote, or else the end of its log."""
        if exit_code < 0:
            return coded("training.killed", "Training was killed; the machine may be short of memory")
        if self._failure.exists():
            return CodedText.model_validate_json(self._failure.read_bytes())
        last_line = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        return verbatim(last_line[-MAX_TEXT:])


def failure_reason(error: Exception) -> CodedText:
    """Returns what a page shows for an error that ended a job."""
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return coded("training.disk_full", "{text}", text=str(error))
    return coded_error(error)
