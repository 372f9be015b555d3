"""The first pass of `analyze`: takes one camera's looks through the detector, as the services do over the bus.

Its counter serves only to ask for second looks. The record is made by `final_count`, once all the footage has taught
what it can about the camera.
"""

from collections import deque
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import cast

from trapnest import topics
from trapnest.messages import Detections, FaultCode, Heartbeat, LookRequest, TagRead
from trapnest.picture_faults import WORDING
from trapnest.pixels import CroppedFrame
from trapnest.site import Barn, Camera, Site
from trapnest.topics import Event
from trapnest.vision.model import Model
from trapnest_camera.quality.inspector import PictureInspector
from trapnest_camera.quality.rating import SMALLEST_PX
from trapnest_camera.views import PictureView
from trapnest_cli.analysis.journal import BlankLook, Journal, SeenCrop, SeenLook
from trapnest_cli.analysis.tag_file import read_time_s
from trapnest_counter.counter import Counter
from trapnest_detector.adaptation.learner import CameraLearner
from trapnest_detector.cascade_runner import CascadeRunner
from trapnest_detector.nest_detection import crop_result_of, detections_of

READS_BEFORE_S = 60  # earlier reads are of birds that the footage does not show


class Pipeline:
    def __init__(
        self,
        site: Site,
        barn: Barn,
        camera: Camera,
        model: Model,
        method: str,
        journal: Journal,
        ignored: Collection[FaultCode] = (),
    ) -> None:
        self.camera = camera
        self.zone = site.zone
        self.learner = CameraLearner(model=model.name)
        self.news: deque[LookRequest | Detections] = deque(maxlen=1000)
        """What a live camera would hear on the bus."""
        self.reads_used = 0
        self.looks = 0
        self.small_nests: set[str] = set()
        self._barn = barn.id
        self._runner = CascadeRunner(model)
        self._inspector = PictureInspector(camera.nests, ignored)
        self._counter = Counter(site, method)
        self._journal = journal
        self._reads: deque[Event] = deque()
        self._began = False
        self._ok = True

    def expect(self, reads: Iterable[Event]) -> None:
        """Band reads, oldest first. Each is used when the footage reaches its time."""
        self._reads.extend(read for read in reads if read.device in self.camera.nest_map.nests)

    def reach(self, time_s: float) -> None:
        while self._reads and read_time_s(self._reads[0]) <= time_s:
            read = self._reads.popleft()
            if self._began or read_time_s(read) >= time_s - READS_BEFORE_S:
                self.reads_used += 1
                self.learner.hear(read.device, cast(TagRead, read.message))
                self._send(read)
        self._began = True

    def look(self, look: CroppedFrame, view: PictureView | None, file: str) -> None:
        """`view` is the camera's newest whole picture, which shows whether it has been moved."""
        self.looks += 1
        faults = self._inspector.inspect(look, view)
        if faults.nests:
            self._send(Event(topics.PICTURE_FAULTS, self._barn, self.camera.id, faults))
        (examined,) = self._runner.examine([((self._barn, self.camera.id), look)])
        for each in examined:
            if each.crop.nest not in faults.nests:
                self.learner.see(each)
            if max(each.crop.image.shape[:2]) < SMALLEST_PX:
                self.small_nests.add(each.crop.nest)
        crops = [SeenCrop.of(each.crop, each.answer.boxes) for each in examined]
        self._journal.add(SeenLook(look.time, file, crops, faults.nests))
        model = self._runner.model.name
        findings = [crop_result_of(self.camera, look.time, each.crop, each.answer.boxes, model) for each in examined]
        detections = detections_of(look.time, findings, model)
        self._inspector.hear(detections)
        self.news.append(detections)
        self._count(Event(topics.DETECTIONS, self._barn, self.camera.id, detections))

    def see_nothing(self, time: datetime, file: str, view: PictureView | None) -> None:
        """The picture is blank; or, with no `view`, it cannot be read."""
        nests = self.camera.nest_map.nests
        faults = {nest: self._inspector.rate(nest, view).fault if view else None for nest in nests}
        self._journal.add(BlankLook(time, file, faults))

    def report(self, time_s: float, *, ok: bool) -> None:
        if ok != self._ok:
            self._ok = ok
            beat = Heartbeat(time=datetime.fromtimestamp(time_s, UTC), ok=ok, detail="" if ok else "no usable picture")
            self._send(Event(topics.CAMERA_HEARTBEAT, self._barn, self.camera.id, beat))

    def notes(self) -> list[str]:
        """What the user should know about the camera."""
        notes = []
        if marked := ", ".join(self.learner.adaptation.marks):
            notes.append(f"Something that never moves passes for an egg or a bird in {marked}. It is not counted.")
        if small := ", ".join(sorted(self.small_nests)):
            notes.append(f"Eggs may be missed in {small}: under {SMALLEST_PX} pixels across. {WORDING['small'].cure}.")
        return notes

    def _send(self, event: Event) -> None:
        self._journal.add(event)
        self._count(event)

    def _count(self, event: Event) -> None:
        results = self._counter.handle(event)
        self.news.extend(result.message for result in results if isinstance(result.message, LookRequest))
