"""The detector service: frames in, detections out. Any number of workers share the frames."""

import logging
import secrets
import time
from pathlib import Path

import cv2

from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Frame
from trapnest.pixels import PixelStore
from trapnest.service import Service, connect_redis
from trapnest.settings import DetectorSettings
from trapnest.topics import Event
from trapnest.vision.model import Model
from trapnest.vision.runtime import CPU, CUDA
from trapnest_detector.adaptation.store import LearnerStore
from trapnest_detector.backlog import Backlog, Waiting
from trapnest_detector.cascade_runner import CascadeRunner, CropResult
from trapnest_detector.labelling.keeper import Keeper
from trapnest_detector.model_registry import ModelRegistry, load_for_nests
from trapnest_detector.nest_detection import crop_result_of, detections_of
from trapnest_detector.teaching import Pupil
from trapnest_detector.zones.warden import Warden

log = logging.getLogger(__name__)

BATCH_CROPS = 64
IDLE_S = 1.0  # how soon a stop or a switch of model is noticed
LOSSES_EVERY_S = 10.0
COUNTS_IN_A_BATCH = {CPU: 1, CUDA: 32}  # under a second's work for the strong network
NO_COUNTS_AFTER_S = 1.5  # while looks wait this long, timing visits comes before counting eggs


def run(service: Service[DetectorSettings]) -> None:
    cv2.setNumThreads(1)  # crops are too small to share out, and OpenCV's idle threads spin
    worker = Worker(service)
    with worker.bus:
        worker.announce()
        while not service.stopping.is_set():
            worker.receive()
            worker.look()
            worker.tidy()
    worker.learners.save()
    if worker.keeper:
        worker.keeper.write()
    if worker.pupil:
        worker.pupil.close()


class Worker:
    def __init__(self, service: Service[DetectorSettings]) -> None:
        self._cameras = {(barn.id, camera.id): camera for barn in service.barns for camera in barn.cameras}
        self._threads = max(service.settings.threads, 1)
        named, data = service.settings.model, service.settings.data
        self._shelf = ModelRegistry(Path(data)) if data else None
        self._barns = service.barns
        self._data = Path(data) if data else None
        model = load_for_nests(Path(named) if named else None, self._threads)
        if self._shelf:
            self._shelf.start_with(model)
            model = self._shelf.load_if_changed(self._threads, model) or model
        self._use(model)
        nests = [(barn.id, nest.id) for barn in service.barns for nest in barn.nests]
        self.keeper = Keeper(Path(data), nests) if data else None
        self._pixels = PixelStore(connect_redis(service.settings.pixels_url))
        self._backlog = Backlog()
        self._warden = Warden(service, self._pixels, self._threads)
        self._expired = self._strays = 0
        self._losses, self._losses_due_s = "", 0.0
        filters = [f"$share/detectors/{topics.FRAMES.filter(barn.id)}" for barn in service.barns]
        filters += [channel.filter(barn.id) for barn in service.barns for channel in LearnerStore.CHANNELS]
        if self.keeper:
            filters += [
                channel.filter(barn.id) for barn in service.barns for channel in (*Keeper.CHANNELS, *Pupil.CHANNELS)
            ]
        name = f"{service.client_name[:40]}-{service.settings.worker or secrets.token_hex(4)}"
        self.bus = Bus(service.settings.mqtt_url, name, list(dict.fromkeys(filters + self._warden.filters)))
        self.pupil = Pupil(Path(data), [barn.id for barn in service.barns], self.bus) if data else None

    def announce(self) -> None:
        detail = f"{self._model.name} on {self._model.provider}{self._losses}"
        log.log(logging.WARNING if self._losses else logging.INFO, "Looking with %s", detail)
        self.bus.report_detail(detail)

    def receive(self) -> None:
        has_work = self._backlog or self._warden.backlog or self._runner.is_behind
        for event in self.bus.receive(0 if has_work else IDLE_S):
            if event.channel is not topics.FRAMES or not isinstance(event.message, Frame):
                self._warden.hear(event)
                self.learners.hear(event)
                if self.keeper and self.pupil:
                    self.keeper.hear(event)
                    self.pupil.hear(event)
            elif camera := self._cameras.get((event.barn, event.device)):
                crops = [crop for crop in event.message.crops if crop.nest in camera.nest_map.nests]
                self._strays += len(event.message.crops) - len(crops)
                frame = event.message.model_copy(update={"crops": crops})
                self._backlog.add(Waiting(event.barn, event.device, frame, time.monotonic()))
            else:
                self._strays += len(event.message.crops)

    def look(self) -> None:
        self.bus.publish(self._warden.work(self._model))
        if not (batch := self._backlog.take(BATCH_CROPS, time.monotonic())):
            for result in self._runner.catch_up(COUNTS_IN_A_BATCH[self._model.provider]):
                self.learners[result.camera].see(result)
            return
        looks = self._pixels.take([waiting.frame for waiting in batch])
        self._expired += sum(len(waiting.frame.crops) for waiting in batch) - sum(len(look.crops) for look in looks)
        seen = [(waiting, look) for waiting, look in zip(batch, looks, strict=True) if look.crops]
        is_late = time.monotonic() - batch[0].arrived_s > NO_COUNTS_AFTER_S
        most_counts = 0 if is_late else COUNTS_IN_A_BATCH[self._model.provider]
        by_camera = [((waiting.barn, waiting.camera), look) for waiting, look in seen]
        results = self._runner.examine(by_camera, most_counts=most_counts)
        for (waiting, _), crops in zip(seen, results, strict=True):
            self._report(waiting, crops)

    def tidy(self) -> None:
        now_s = time.monotonic()
        if self.keeper:
            self.keeper.tend(now_s)
        if self._shelf and (model := self._shelf.load_if_changed(self._threads, self._model)):
            self._use(model)
            self.announce()
        if not self._backlog:
            self.learners.learn_one(now_s)
        if self.pupil:
            self.pupil.tend(self._model.name)
        if now_s >= self._losses_due_s and (losses := self._take_losses()) != self._losses:
            self._losses = losses
            self.announce()
        if self._losses and now_s >= self._losses_due_s:
            self._losses_due_s = now_s + LOSSES_EVERY_S

    def _use(self, model: Model) -> None:
        self._model = model
        self._runner = CascadeRunner(model)
        self.learners = LearnerStore(self._data, self._barns, model.name, time.monotonic())

    def _report(self, waiting: Waiting, crops: list[CropResult]) -> None:
        barn, camera, frame, arrived_s = waiting
        learner = self.learners[barn, camera]
        findings = []
        for examined in crops:
            learner.see(examined)
            boxes = learner.adaptation.apply_to_crop(examined.crop, examined.answer.boxes)
            findings.append(
                crop_result_of(self._cameras[barn, camera], frame.time, examined.crop, boxes, self._model.name)
            )
        detections = detections_of(frame.time, findings, self._model.name)
        self.bus.publish([Event(topics.DETECTIONS, barn, camera, detections)])
        if self.keeper:
            self.keeper.see(barn, findings, arrived_s)

    def _take_losses(self) -> str:
        causes = {
            "were passed over to keep up, so nests are looked at less often; add a worker": self._backlog.passed_over,
            "had expired, or been pushed out by newer ones, before their turn": self._expired,
            "were of nests that are not in this detector's site file": self._strays,
        }
        self._backlog.passed_over = self._expired = self._strays = 0
        return "".join(f"; lately {count} crops {cause}" for cause, count in causes.items() if count)
