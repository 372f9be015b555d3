"""Trains one job of the service, as a process of its own: `python -m trapnest_trainer.job_process FOLDER MINUTES`."""

import os
import sys
import threading
import time
from pathlib import Path

from trapnest.errors import TrapnestError
from trapnest_trainer.job_folder import JobFolder, failure_reason
from trapnest_trainer.request import TrainRequest

NICENESS = 10  # the office may be the barn's machine too, and counting comes first


def main(folder: JobFolder, minutes: float) -> None:
    started_s = time.monotonic()
    os.nice(NICENESS)
    threading.Thread(target=_exit_when_service_ends, daemon=True).start()
    from trapnest_trainer.training import train  # here, so that the seconds in which torch loads are niced and counted

    try:
        train(TrainRequest([folder.frames], folder.draft_model, minutes, by_kind=True), started_s)
    except TrapnestError as error:
        folder.write_failure(failure_reason(error))
        sys.stdout.flush()
        sys.exit(str(error))
    except OSError as error:
        folder.write_failure(failure_reason(error))
        raise
    folder.draft_model.replace(folder.model)


def _exit_when_service_ends() -> None:
    """Waits for the end of standard input, which the service holds open and never writes to."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main(JobFolder(Path(sys.argv[1])), float(sys.argv[2]))
