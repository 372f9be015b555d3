"""Takes one camera's looks through the detector and the counter, as the services do over the bus."""

import csv
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import IO

from trapnest import topics
from trapnest.messages import Detections, Gap, Heartbeat, LookRequest, PictureFault
from trapnest.picture_faults import unknown_nests
from trapnest.pixels import Look
from trapnest.site import Barn, Camera, Site
from trapnest.topics import Event
from trapnest.vision.model import Model
from trapnest.visit_table import VisitTable, cell
from trapnest_camera.quality.inspector import PictureInspector
from trapnest_camera.views import View
from trapnest_cli.analysis.album import Album
from trapnest_cli.analysis.tag_file import read_time_s
from trapnest_cli.analysis.unknown_looks import UnknownLooks
from trapnest_counter.counter import Counter
from trapnest_detector.looking import examine

LOOK_COLUMNS = ("time", "file", "nest", "birds", "eggs")
READS_BEFORE_S = 60  # earlier reads are of birds that the footage does not show


class Pipeline:
    def __init__(
        self, site: Site, barn: Barn, camera: Camera, model: Model, counter: Counter, album: Album, looks_csv: IO[str]
    ) -> None:
        self.camera, self.zone = camera, site.zone
        self._barn, self._model, self._counter, self._album = barn.id, model, counter, album
        self._looks = csv.writer(looks_csv)
        self._looks.writerow(LOOK_COLUMNS)
        self._reads: deque[Event] = deque()
        self._began = False
        self._ok = True
        self._inspector = PictureInspector(camera.nests)
        self.unknown = UnknownLooks(site.zone)
        self.table = VisitTable()
        self.gaps: dict[str, Gap] = {}
        self.news: deque[LookRequest | Detections] = deque(maxlen=1000)
        """What a live camera would hear on the bus."""
        self.reads_used = self.looks = 0

    def expect(self, reads: Iterable[Event]) -> None:
        """Band reads, oldest first. Each is used when the footage reaches its time."""
        self._reads.extend(read for read in reads if read.device in self.camera.nest_map.nests)

    def reach(self, time_s: float) -> None:
        while self._reads and read_time_s(self._reads[0]) <= time_s:
            read = self._reads.popleft()
            if self._began or read_time_s(read) >= time_s - READS_BEFORE_S:
                self.reads_used += 1
                self._count(read)
        self._began = True

    def look(self, look: Look, view: View | None, file: str) -> None:
        """`view` is the camera's newest whole picture, which shows whether it has been moved."""
        faults = self._inspector.inspect(look, view)
        if faults.nests:
            self._count(Event(topics.PICTURE_FAULTS, self._barn, self.camera.id, faults))
        ((detections, findings),) = examine(self._model, [(self.camera, look)])
        unknown = unknown_nests(faults.nests, detections.boxes, self.camera.nest_map)
        for finding in findings:
            nest = finding.crop.nest
            if nest in unknown:
                self._write_unknown(look.time, file, nest, unknown[nest])
            else:
                entry = self._album.add(finding)
                self._write(look.time, file, nest, entry.birds, entry.eggs)
        self.news.append(detections)
        self._count(Event(topics.DETECTIONS, self._barn, self.camera.id, detections))

    def see_nothing(self, time: datetime, file: str, view: View | None) -> None:
        """The picture is blank; or, with no `view`, it cannot be read."""
        for nest in self.camera.nests:
            fault = self._inspector.rate(nest.id, view).fault if view else None
            self._write_unknown(time, file, nest.id, fault)

    def report(self, time_s: float, *, ok: bool) -> None:
        if ok != self._ok:
            self._ok = ok
            beat = Heartbeat(time=datetime.fromtimestamp(time_s, UTC), ok=ok, detail="" if ok else "no usable picture")
            self._count(Event(topics.CAMERA_HEARTBEAT, self._barn, self.camera.id, beat))

    def finish(self) -> None:
        self._keep(self._counter.finish())

    def _write_unknown(self, time: datetime, file: str, nest: str, fault: PictureFault | None) -> None:
        self._write(time, file, nest, None, None)
        if fault:
            self.unknown.add(time, nest, fault)

    def _write(self, *values: object) -> None:
        self.looks += 1
        self._looks.writerow(cell(value, self.zone) for value in values)

    def _count(self, event: Event) -> None:
        self._keep(self._counter.handle(event))

    def _keep(self, results: list[Event]) -> None:
        self.table.add(results)
        for *_, message in results:
            if isinstance(message, LookRequest):
                self.news.append(message)
            elif isinstance(message, Gap):
                self.gaps[message.id] = message
