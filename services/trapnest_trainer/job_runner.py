"""Carries out one training job: downloads its frames, trains in a subprocess, and serves the model.

Training is a process of its own so that torch's memory is freed when it ends.
"""

import logging
import subprocess
import sys
import time

from trapnest import topics
from trapnest.coded_text import CodedText
from trapnest.control import Chunk, FileRef, TrainingJob, TrainingProgress
from trapnest.errors import InputError
from trapnest.file_transfer import Download, file_ref_of, read_range, unzip
from trapnest.topics import Event
from trapnest_trainer.job_folder import JobFolder, failure_reason

log = logging.getLogger(__name__)


class TrainingJobRunner:
    """The state of one job. It has no progress while its frames download, and is then training, done or failed."""

    def __init__(self, job: TrainingJob, frames: FileRef, folder: JobFolder) -> None:
        self.job = job
        self._folder = folder
        self._download = Download(topics.TO_TRAINER, "", frames)
        self._process: subprocess.Popen[bytes] | None = None
        self._progress: TrainingProgress | None = None
        if folder.model.exists():
            self._finish()

    def receive_chunk(self, chunk: Chunk) -> None:
        self._download.take(chunk)

    def read_model(self, sha256: str, offset: int, length: int) -> bytes | None:
        """Reads part of the finished model, as a `ChunkReader`."""
        model = self._progress.model if self._progress else None
        if model is None or model.sha256 != sha256:
            return None
        return read_range(self._folder.model, offset, length)

    def chunk_requests(self) -> list[Event]:
        """Returns the request for more of the frames, if one is due."""
        if self._progress:
            return []
        return self._download.requests(time.monotonic())

    def poll(self) -> list[Event]:
        """Starts training once the frames are here, notices when it ends, and returns the job's progress if any."""
        if self._progress is None and self._download.content is not None:
            self._start(self._download.content)
        elif self._process and (exit_code := self._process.poll()) is not None:
            self._process = None
            if exit_code == 0:
                self._finish()
            else:
                self._fail(self._folder.read_failure(exit_code))
        if self._progress is None:
            return []
        return [Event(topics.PROGRESS, "", "", self._progress)]

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()

    def _start(self, zipped_frames: bytes) -> None:
        folder = self._folder
        command = [sys.executable, "-P", "-m", "trapnest_trainer.job_process", str(folder.path), str(self.job.minutes)]
        try:
            unzip(zipped_frames, folder.frames)
            folder.clear_failure()
            with folder.log.open("wb") as output:
                self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output)
        except (InputError, OSError) as error:
            self._fail(failure_reason(error))
        else:
            self._set_progress(TrainingProgress(job=self.job.id, state="training"))

    def _finish(self) -> None:
        model = file_ref_of(self._folder.model.read_bytes())
        self._set_progress(TrainingProgress(job=self.job.id, state="done", model=model))

    def _fail(self, reason: CodedText) -> None:
        reason = reason.shortened()
        self._set_progress(TrainingProgress(job=self.job.id, state="failed", detail=reason.text, detail_coded=reason))

    def _set_progress(self, progress: TrainingProgress) -> None:
        self._progress = progress
        log.info("Job %s: %s. %s", self.job.id, progress.state, progress.detail)
