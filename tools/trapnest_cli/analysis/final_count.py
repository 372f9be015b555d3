"""The second pass of `analyze`: counts what the first saw, in the light of all the footage."""

import csv
from collections.abc import Iterable
from datetime import datetime
from typing import IO

from trapnest import topics
from trapnest.messages import Gap, PictureFault
from trapnest.picture_faults import unknown_nests
from trapnest.site import Barn, Camera, Site
from trapnest.topics import Event
from trapnest.visit_table import VisitTable, cell
from trapnest_cli.analysis.album import Album
from trapnest_cli.analysis.journal import BlankLook, SeenLook, Step
from trapnest_cli.analysis.unknown_looks import UnknownLooks
from trapnest_counter.counter import Counter
from trapnest_detector.adaptation.hindsight import Hindsight
from trapnest_detector.nest_detection import crop_result_of, detections_of

LOOK_COLUMNS = ("time", "file", "nest", "birds", "eggs")


class FinalCount:
    def __init__(self, site: Site, barn: Barn, camera: Camera, method: str, album: Album, looks_csv: IO[str]) -> None:
        self.table = VisitTable()
        self.gaps: dict[str, Gap] = {}
        self.unknown = UnknownLooks(site.zone)
        self.rows = 0
        self._zone = site.zone
        self._barn = barn.id
        self._camera = camera
        self._counter = Counter(site, method)
        self._album = album
        self._looks = csv.writer(looks_csv)
        self._looks.writerow(LOOK_COLUMNS)

    def play(self, steps: Iterable[Step], hindsight: Hindsight) -> None:
        for step in steps:
            if isinstance(step, SeenLook):
                self._look(step, hindsight)
            elif isinstance(step, BlankLook):
                for nest, fault in step.faults.items():
                    self._write_unknown(step.time, step.file, nest, fault)
            else:
                self._keep(self._counter.handle(step))
        self._keep(self._counter.finish())

    def _look(self, look: SeenLook, hindsight: Hindsight) -> None:
        findings = []
        for seen in look.crops:
            crop = seen.crop()
            boxes = hindsight.revised(crop, seen.boxes)
            findings.append(crop_result_of(self._camera, look.time, crop, boxes, hindsight.model))
        detections = detections_of(look.time, findings, hindsight.model)
        unknown = unknown_nests(look.faults, detections.boxes, self._camera.nest_map)
        for finding in findings:
            nest = finding.crop.nest
            if nest in unknown:
                self._write_unknown(look.time, look.file, nest, unknown[nest])
            else:
                entry = self._album.add(finding)
                self._write(look.time, look.file, nest, entry.birds, entry.eggs)
        self._keep(self._counter.handle(Event(topics.DETECTIONS, self._barn, self._camera.id, detections)))

    def _write_unknown(self, time: datetime, file: str, nest: str, fault: PictureFault | None) -> None:
        self._write(time, file, nest, None, None)
        if fault:
            self.unknown.add(time, nest, fault)

    def _write(self, *values: object) -> None:
        self.rows += 1
        self._looks.writerow(cell(value, self._zone) for value in values)

    def _keep(self, results: list[Event]) -> None:
        self.table.add(results)
        self.gaps |= {result.message.id: result.message for result in results if isinstance(result.message, Gap)}
