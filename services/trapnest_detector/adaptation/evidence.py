"""What a camera has shown, and what is known to have been true at the time."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from trapnest.geometry import Rect
from trapnest.labels import Kind
from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.native import resize

PATCH_PX = 16
PATCH_MARGIN = 0.3  # of a box on each side. Eggs look alike, but the straw around them does not
MOST_PATCHES = 40  # in one count
TALLY_SLACK_S = 600.0  # a worker may note a tally this long before or after she takes the eggs
REFRESH_S = 65.0  # a live camera looks at a still nest this often
STAY_GAP_S = 120.0  # reads of one band further apart than this may be separate visits
DOORWAY_S = 5.0  # near a stay's first and last read she may be only half in the picture


class StoredModel(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class BoxPatch(StoredModel):
    """A box in a nest's crop, with a thumbnail of the pixels in and around it."""

    box: Box
    pixels: bytes

    @staticmethod
    def of(box: Box, image: Image) -> "BoxPatch":
        return BoxPatch(box=box, pixels=_thumbnail(box.box, image))

    def likeness(self, other: "BoxPatch") -> float:
        """The correlation of their pixels, which a change of light leaves as it is."""
        one, two = (np.frombuffer(patch.pixels, np.uint8).astype(np.float32) for patch in (self, other))
        one -= one.mean()
        two -= two.mean()
        spreads = float(np.linalg.norm(one) * np.linalg.norm(two))
        return float(one @ two) / max(spreads, 1)


class StrongCount(StoredModel):
    """What the strong network found in a nest, and until when the nest stayed so."""

    time_s: float
    until_s: float
    patches: list[BoxPatch]


class TallyRecord(StoredModel):
    time_s: float
    taken: int
    left: int


class BandPeriod(StoredModel):
    """Unbroken reads of one band."""

    tag: str
    first_s: float
    last_s: float


class KnownCount(NamedTuple):
    """How many of one kind a count should have found. For birds it is 1 for any, or 0."""

    seen: StrongCount
    kind: Kind
    truth: int


class NestEvidence(StoredModel):
    region: Rect | None = None
    counts: list[StrongCount] = []
    collections: list[TallyRecord] = []
    bands: list[BandPeriod] = []
    is_from_the_start: bool = True
    """False once the oldest counts have been dropped."""

    def read(self, tag: str, time_s: float) -> None:
        last = self.bands[-1] if self.bands else None
        if last and last.tag == tag and abs(time_s - last.last_s) <= STAY_GAP_S:
            last.last_s = max(last.last_s, time_s)
        else:
            self.bands.append(BandPeriod(tag=tag, first_s=time_s, last_s=time_s))

    def facts(self) -> Iterator[KnownCount]:
        for count in self.counts:
            if self.has_band(count.time_s):
                yield KnownCount(count, "bird", 1)
            elif self.bands and not self._is_near_a_band(count.time_s):
                yield KnownCount(count, "bird", 0)
        for collection in self.collections:
            if before := self._standing_at(collection.time_s - TALLY_SLACK_S):
                yield KnownCount(before, "egg", collection.taken + collection.left)
            if after := self._standing_at(collection.time_s + TALLY_SLACK_S):
                yield KnownCount(after, "egg", collection.left)

    def after_emptying(self) -> list[StrongCount]:
        """A count for each collection that left the nest empty."""
        times_s = (each.time_s + TALLY_SLACK_S for each in self.collections if each.taken and not each.left)
        return [count for time_s in times_s if (count := self._standing_at(time_s))]

    def has_band(self, time_s: float) -> bool:
        return any(stay.first_s + DOORWAY_S <= time_s <= stay.last_s - DOORWAY_S for stay in self.bands)

    def _is_near_a_band(self, time_s: float) -> bool:
        return any(stay.first_s - TALLY_SLACK_S <= time_s <= stay.last_s + TALLY_SLACK_S for stay in self.bands)

    def _standing_at(self, time_s: float) -> StrongCount | None:
        """The count that showed the nest then, unless a band says that a bird may have been there."""
        if self._is_near_a_band(time_s):
            return None
        return next((count for count in self.counts if count.time_s <= time_s <= count.until_s + REFRESH_S), None)


def _thumbnail(box: Rect, image: Image) -> bytes:
    height, width = image.shape[:2]
    left, top, right, bottom = box
    across, down = PATCH_MARGIN * (right - left), PATCH_MARGIN * (bottom - top)
    x0 = min(max(int((left - across) * width), 0), width - 1)
    y0 = min(max(int((top - down) * height), 0), height - 1)
    part = image[y0 : int((bottom + down) * height) + 1, x0 : int((right + across) * width) + 1]
    return cv2.cvtColor(resize(part, PATCH_PX, PATCH_PX), cv2.COLOR_BGR2GRAY).tobytes()
