"""The barn's side of the app's Teach page: frames go to the office, and models come back to be compared and used."""

import fcntl
import logging
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from trapnest import topics
from trapnest.atomic_file import atomic_write
from trapnest.bus import Bus
from trapnest.control import Chunk, FramesRequest, FrameToLabel, ModelOrder, ModelOrderResult, ModelReport
from trapnest.errors import InputError
from trapnest.file_transfer import Download
from trapnest.topics import Event
from trapnest.vision.model import SHIPPED, model_name
from trapnest_detector.labelling.label_queue import BRIEF_LOCK_WAIT_S, open_label_queue
from trapnest_detector.model_orders import execute_order
from trapnest_detector.model_registry import ModelRegistry

log = logging.getLogger(__name__)

MAX_EARLIER_MODELS = 20  # as many as a report may name


class ModelUpdater:
    """Answers the office's requests for frames and its model orders, and reports the barn's models.

    The workers that share a folder elect a leader by a file lock, and only the leader answers. An order is executed
    in a background thread, so that detection goes on.
    """

    CHANNELS = (topics.FRAMES_REQUEST, topics.MODEL_ORDER, topics.TO_BARN.chunks)

    def __init__(self, data: Path, barns: list[str], bus: Bus) -> None:
        self._data = data
        self._barns = barns
        self._bus = bus
        data.mkdir(parents=True, exist_ok=True)
        self._lock_descriptor = os.open(data, os.O_RDONLY)
        self._is_leader = False
        self._result_file = data / "last-order.json"
        self._order: ModelOrder | None = None
        self._downloads: list[Download] = []
        self._executor = ThreadPoolExecutor(1)
        self._execution: Future[ModelOrderResult] | None = None
        self._result: ModelOrderResult | None = None
        self._reported: tuple[str, ModelOrderResult | None] | None = None
        """What the last report was made from. Making one hashes the shipped model, which is too slow for each tick."""

    def close(self) -> None:
        self._executor.shutdown()
        os.close(self._lock_descriptor)

    def handle(self, event: Event) -> None:
        message = event.message
        if isinstance(message, Chunk):
            for download in self._downloads:
                download.take(message)
        elif isinstance(message, ModelOrder) and message != self._order:
            self._order = message
            files = [file for file in (message.file, message.frames) if file]
            self._downloads = [Download(topics.TO_BARN, event.barn, file) for file in files]
        elif isinstance(message, FramesRequest) and self._is_leader:
            self._send_frames(message.limit)

    def tick(self, model_in_use: str) -> None:
        if not self._is_leader and not self._try_to_lead():
            return
        self._collect_result()
        if order := self._order_to_start():
            self._download_and_start(order)
        if self._reported != (model_in_use, self._result):
            self._reported = (model_in_use, self._result)
            self._publish_report(model_in_use)

    def _try_to_lead(self) -> bool:
        try:
            fcntl.flock(self._lock_descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        self._is_leader = True
        with suppress(OSError, ValueError):
            self._result = ModelOrderResult.model_validate_json(self._result_file.read_bytes())
        return True

    def _collect_result(self) -> None:
        if self._execution is None or not self._execution.done():
            return
        self._result = self._execution.result()
        self._execution = None
        # If the result is lost, the order is executed again, which changes nothing more.
        with suppress(OSError), atomic_write(self._result_file) as file:
            file.write(self._result.model_dump_json().encode())

    def _order_to_start(self) -> ModelOrder | None:
        if self._order is None or self._execution is not None:
            return None
        if self._result and self._result.order == self._order.id:
            return None
        return self._order

    def _download_and_start(self, order: ModelOrder) -> None:
        files = {}
        for download in self._downloads:
            self._bus.publish(download.requests(time.monotonic()))
            if download.content:
                files[download.file.sha256] = download.content
        if len(files) == len(self._downloads):
            self._execution = self._executor.submit(execute_order, order, files, self._data)
            self._downloads = []

    def _publish_report(self, model_in_use: str) -> None:
        report = ModelReport(
            in_use=model_in_use,
            shipped=model_name(SHIPPED.stem, SHIPPED.read_bytes()),
            earlier=self._earlier_models(model_in_use),
            outcome=self._result,
        )
        self._bus.publish(Event(topics.MODEL_REPORT, barn, "", report) for barn in self._barns)

    def _earlier_models(self, model_in_use: str) -> list[str]:
        """Returns the names of the other models in the registry, newest first."""
        try:
            entries = ModelRegistry(self._data).history().entries
        except InputError:  # the registry has said so in the log
            return []
        names = [entry.name for entry in reversed(entries) if entry.file and entry.name != model_in_use]
        return list(dict.fromkeys(names))[:MAX_EARLIER_MODELS]

    def _send_frames(self, limit: int) -> None:
        try:
            with open_label_queue(self._data, BRIEF_LOCK_WAIT_S) as queue:
                frames = queue.export(limit)
        except InputError as error:
            log.warning("No frames for the office: %s", error)
            return
        for frame in frames:
            message = FrameToLabel(
                id=frame.id, time=frame.time, reason=frame.reason, boxes=frame.boxes, jpeg=frame.jpeg
            )
            self._bus.publish([Event(topics.FRAME_TO_LABEL, frame.barn, frame.nest, message)])
