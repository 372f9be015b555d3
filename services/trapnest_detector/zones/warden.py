"""A detector's work for the guard: zones' frames in, their detections out."""

import time

from trapnest import topics
from trapnest.errors import InputError
from trapnest.messages import Frame
from trapnest.pixels import CroppedFrame, PixelStore
from trapnest.service import Service
from trapnest.settings import DetectorSettings
from trapnest.topics import Event
from trapnest.vision.model import Model
from trapnest.zone_messages import ZoneDetections
from trapnest_detector.backlog import Backlog, Waiting
from trapnest_detector.token_bucket import TokenBucket
from trapnest_detector.zones.kit import Kit
from trapnest_detector.zones.zone_detection import examine_zone

BATCH_CROPS = 8  # then the nests have their turn
BUCKET_LOOKS, REFILL_S = 40, 10.0  # the strong network's, for each zone: a few birds at once, or 2% of a core all day


class Warden:
    def __init__(self, service: Service[DetectorSettings], pixels: PixelStore, threads: int) -> None:
        self._zones = {(barn.id, zone.id): zone for barn in service.barns for zone in barn.zones}
        data, site_file = service.settings.data, service.settings.site
        self._kit, self._pixels = Kit(data, site_file, threads), pixels
        self._buckets = {place: TokenBucket(BUCKET_LOOKS, REFILL_S) for place in self._zones}
        self.backlog = Backlog()
        barns = [barn.id for barn in service.barns if barn.zones]
        self.filters = [f"$share/detectors/{topics.ZONE_FRAMES.filter(barn)}" for barn in barns]
        self.filters += [channel.filter(barn) for barn in barns for channel in Kit.CHANNELS]

    def hear(self, event: Event) -> None:
        channel, barn, zone, message = event
        if channel is topics.ZONE_FRAMES and isinstance(message, Frame) and (barn, zone) in self._zones:
            self.backlog.add(Waiting(barn, zone, message, time.monotonic()))
        else:
            self._kit.hear(event)

    def work(self, nest_model: Model) -> list[Event]:
        """What to publish. A look that has lost a crop is not answered, since the bird may have been in that one."""
        events = self._kit.requests(time.monotonic())
        for barn, zone, frame, _ in self.backlog.take(BATCH_CROPS, time.monotonic()):
            (look,) = self._pixels.take([frame])
            if len(look.crops) == len(frame.crops) and (found := self._look((barn, zone), look, nest_model)):
                events.append(Event(topics.ZONE_DETECTIONS, barn, zone, found))
        return events

    def _look(self, place: tuple[str, str], look: CroppedFrame, nest_model: Model) -> ZoneDetections | None:
        zone = self._zones[place]
        try:
            model = self._kit.model(zone.model) if zone.model else nest_model
            return examine_zone(model, zone, look, self._buckets[place]) if model else None
        except InputError as fault:
            return ZoneDetections(time=look.time, boxes=[], fault=str(fault)[:500])
