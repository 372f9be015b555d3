"""Does a detector's work for the guard: zones' frames in, their detections out."""

import time

from trapnest import topics
from trapnest.errors import InputError, coded_error
from trapnest.messages import Frame
from trapnest.pixels import CroppedFrame, PixelStore
from trapnest.service import Service
from trapnest.settings import DetectorSettings
from trapnest.topics import Event
from trapnest.vision.model import Model
from trapnest.zone_messages import ZoneDetections
from trapnest_detector.backlog import FrameBacklog, QueuedFrame
from trapnest_detector.token_bucket import TokenBucket
from trapnest_detector.zones.model_cache import ZoneModelCache
from trapnest_detector.zones.zone_detection import examine_zone

BATCH_CROPS = 8  # then the nests have their turn
# Each zone has a token bucket for the strong network: a few birds at once, or 2% of a core all day.
BUCKET_LOOKS = 40
REFILL_S = 10.0


class ZoneDetector:
    """Queues the looks at zones, and answers each with the zone's own model or else the nests' model."""

    def __init__(self, service: Service[DetectorSettings], pixels: PixelStore, threads: int) -> None:
        self.backlog = FrameBacklog()
        self._pixels = pixels
        self._models = ZoneModelCache(service.settings.data, service.settings.site, threads)
        self._zones = {(barn.id, zone.id): zone for barn in service.barns for zone in barn.zones}
        self._buckets = {key: TokenBucket(BUCKET_LOOKS, REFILL_S) for key in self._zones}
        self._barn_ids = [barn.id for barn in service.barns if barn.zones]

    @property
    def filters(self) -> list[str]:
        """The topic filters that it needs."""
        frames = [f"$share/detectors/{topics.ZONE_FRAMES.filter(barn)}" for barn in self._barn_ids]
        models = [channel.filter(barn) for barn in self._barn_ids for channel in ZoneModelCache.CHANNELS]
        return frames + models

    def handle(self, event: Event) -> None:
        channel, barn, zone_id, message = event
        if channel is topics.ZONE_FRAMES and isinstance(message, Frame) and (barn, zone_id) in self._zones:
            self.backlog.add(QueuedFrame(barn, zone_id, message, time.monotonic()))
        else:
            self._models.handle(event)

    def detect(self, nest_model: Model) -> list[Event]:
        """Works through one batch of looks, and returns what to publish."""
        events = self._models.chunk_requests(time.monotonic())
        for barn, zone_id, frame, _ in self.backlog.take(BATCH_CROPS, time.monotonic()):
            (look,) = self._pixels.take([frame])
            if len(look.crops) != len(frame.crops):
                continue  # a crop has expired, and the bird may have been in that one
            if detections := self._detect_in_zone(barn, zone_id, look, nest_model):
                events.append(Event(topics.ZONE_DETECTIONS, barn, zone_id, detections))
        return events

    def _detect_in_zone(self, barn: str, zone_id: str, look: CroppedFrame, nest_model: Model) -> ZoneDetections | None:
        """Returns the answer to a look, or None while the zone's model is being downloaded."""
        zone = self._zones[barn, zone_id]
        try:
            model = self._models.get(zone.model) if zone.model else nest_model
            if model is None:
                return None
            return examine_zone(model, zone, look, self._buckets[barn, zone_id])
        except InputError as error:
            fault = coded_error(error).shortened()
            return ZoneDetections(time=look.time, boxes=[], fault=fault.text, fault_coded=fault)
