"""One training run for the service: `python -m trapnest_trainer.lesson FOLDER MINUTES`."""

import os
import sys
import threading
import time
from pathlib import Path

from trapnest.errors import InputError
from trapnest_trainer.request import TrainRequest

NICENESS = 10  # the office may be the barn's machine too, and counting comes first


def main(folder: Path, minutes: float) -> None:
    started = time.monotonic()
    os.nice(NICENESS)
    threading.Thread(target=_end_with_the_service, daemon=True).start()
    from trapnest_trainer.training import train

    draft = folder / "draft.onnx"
    try:
        train(TrainRequest([folder / "frames"], draft, minutes, by_kind=True), started)
    except InputError as fault:
        sys.stdout.flush()
        sys.exit(str(fault))
    draft.replace(folder / "model.onnx")


def _end_with_the_service() -> None:
    """It holds our input open, and never writes."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
