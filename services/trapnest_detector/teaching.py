"""The barn's side of the app's Teach page: frames go to the office, and models come back to be tried and used."""

import fcntl
import logging
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from trapnest import topics
from trapnest.bus import Bus
from trapnest.control import (
    Chunk,
    FramesRequest,
    FrameToLabel,
    MistakeCounts,
    ModelComparison,
    ModelOrder,
    ModelOrderResult,
    ModelReport,
)
from trapnest.errors import InputError
from trapnest.file_transfer import Download, unzip
from trapnest.topics import Event
from trapnest.vision.datasets import read_dataset
from trapnest.vision.model import SHIPPED, Model, model_name
from trapnest_detector.labelling.label_queue import open_label_queue
from trapnest_detector.model_comparison import HELD_BACK, compare
from trapnest_detector.model_registry import ModelRegistry, load_for_nests

log = logging.getLogger(__name__)

_LOCK_WAIT_S = 0.5


class Pupil:
    """Of the workers that share a folder, one answers the office. Trials run aside, so that looking goes on."""

    CHANNELS = (topics.FRAMES_REQUEST, topics.MODEL_ORDER, topics.TO_BARN.chunks)

    def __init__(self, data: Path, barns: list[str], bus: Bus) -> None:
        self._data, self._barns, self._bus = data, barns, bus
        data.mkdir(parents=True, exist_ok=True)
        self._lock, self._answers = os.open(data, os.O_RDONLY), False
        self._last = data / "last-order.json"
        self._outcome: ModelOrderResult | None = None
        self._order: ModelOrder | None = None
        self._fetches: list[Download] = []
        self._aside = ThreadPoolExecutor(1)
        self._trial: Future[ModelOrderResult] | None = None
        self._reported: object = None

    def close(self) -> None:
        self._aside.shutdown()
        os.close(self._lock)

    def hear(self, event: Event) -> None:
        message = event.message
        if isinstance(message, Chunk):
            for fetch in self._fetches:
                fetch.take(message)
        elif isinstance(message, ModelOrder) and message != self._order:
            self._order = message
            self._fetches = [Download(topics.TO_BARN, event.barn, p) for p in (message.file, message.frames) if p]
        elif isinstance(message, FramesRequest) and self._answers:
            self._hand_out(message.limit)

    def tend(self, in_use: str) -> None:
        if not (self._answers or self._take_the_lock()):
            return
        if self._trial and self._trial.done():
            self._outcome, self._trial = self._trial.result(), None
            with suppress(OSError):  # an order that is carried out twice changes nothing more
                self._last.write_text(self._outcome.model_dump_json())
        if (order := self._order) and not self._trial and not (self._outcome and self._outcome.order == order.id):
            self._bus.publish(request for fetch in self._fetches for request in fetch.requests(time.monotonic()))
            files = {fetch.file.sha256: fetch.content for fetch in self._fetches if fetch.content}
            if len(files) == len(self._fetches):
                self._trial, self._fetches = self._aside.submit(carry_out, order, files, self._data), []
        if self._reported != (state := (in_use, self._outcome, self._bus.connections)):
            self._reported = state
            self._report(in_use)

    def _take_the_lock(self) -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._answers = True
            with suppress(OSError, ValueError):
                self._outcome = ModelOrderResult.model_validate_json(self._last.read_bytes())
        return self._answers

    def _report(self, in_use: str) -> None:
        names: list[str] = []
        with suppress(InputError):  # the shelf has said so in the log
            names = [entry.name for entry in reversed(ModelRegistry(self._data).history().entries) if entry.file]
        earlier = [name for name in dict.fromkeys(names) if name != in_use][:20]
        shipped = model_name(SHIPPED.stem, SHIPPED.read_bytes())
        report = ModelReport(in_use=in_use, shipped=shipped, earlier=earlier, outcome=self._outcome)
        self._bus.publish(Event(topics.MODEL_REPORT, barn, "", report) for barn in self._barns)

    def _hand_out(self, limit: int) -> None:
        try:
            with open_label_queue(self._data, _LOCK_WAIT_S) as tray:
                frames = tray.hand_out(limit)
        except InputError as fault:
            log.warning("No frames for the office: %s", fault)
            return
        for frame in frames:
            sent = FrameToLabel(id=frame.id, time=frame.time, reason=frame.reason, boxes=frame.boxes, jpeg=frame.jpeg)
            self._bus.publish([Event(topics.FRAME_TO_LABEL, frame.barn, frame.nest, sent)])


def carry_out(order: ModelOrder, files: dict[str, bytes], data: Path) -> ModelOrderResult:
    """`files` are the order's parcels, by their hash."""
    try:
        with TemporaryDirectory(dir=data) as scratch:
            return _carry_out(order, files, data, Path(scratch))
    except (InputError, OSError) as fault:
        log.warning("Cannot try the model %s: %s", order.model, fault)
        return ModelOrderResult(order=order.id, old="", new=order.model, fault=str(fault)[:500])
    except Exception:  # the order is retained, so a fault that ended the detector would end it again at every start
        log.exception("Trying the model %s stopped on a fault", order.model)
        return ModelOrderResult(
            order=order.id, old="", new=order.model, fault="stopped on a fault; see the detector's log"
        )


def _carry_out(order: ModelOrder, files: dict[str, bytes], data: Path, scratch: Path) -> ModelOrderResult:
    shelf, frames = ModelRegistry(data), []
    old, new = load_for_nests(shelf.in_use()), _model_of(order, files, shelf, scratch)
    if order.frames:
        unzip(files[order.frames.sha256], scratch / "frames")
        frames = read_dataset(scratch / "frames").pictures
        with open_label_queue(data) as tray:
            tray.checked(frame.path.stem.rpartition("crop")[2] for frame in frames)
    verdict = compare(old, new, frames)
    switched = order.action == "force" or (order.action == "switch" and verdict.no_worse)
    if switched and new.name != old.name:
        shelf.put_in_use(new, "chosen in the app")
    comparisons = [
        ModelComparison(
            held_back=title == HELD_BACK,
            frames=count,
            old=MistakeCounts(**a._asdict()),
            new=MistakeCounts(**b._asdict()),
        )
        for title, (count, a, b) in verdict.comparisons.items()
    ]
    return ModelOrderResult(
        order=order.id,
        old=old.name,
        new=order.model,
        comparisons=comparisons,
        no_worse=verdict.no_worse,
        switched=switched,
    )


def _model_of(order: ModelOrder, files: dict[str, bytes], shelf: ModelRegistry, scratch: Path) -> Model:
    if order.file:
        path = scratch / f"{Path(order.model).name.rpartition('-')[0] or 'model'}.onnx"
        path.write_bytes(files[order.file.sha256])
        return load_for_nests(path)
    if kept := shelf.copy_of(order.model):
        return load_for_nests(kept)
    if (shipped := load_for_nests(None)).name != order.model:
        raise InputError(f"This barn has no model {order.model}")
    return shipped
