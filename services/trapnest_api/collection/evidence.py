"""Gathers what the office knows of one nest, for the rules in `heap`."""

from datetime import datetime, timedelta
from typing import NamedTuple

from trapnest.messages import CONFIDENT_SCORE
from trapnest.site import Site
from trapnest_api.collection.heap import ClearPicture, EggCollection, Heap, Sitting, trace
from trapnest_api.database import Connection, Row

LOOK_BACK = timedelta(days=7)  # an older egg is unaccounted for, and too old to set. The trigger `retrace` covers this
LAYING_TAKES = timedelta(minutes=5)  # a shorter gap, such as a camera's restart, hides no unknown layer
AT_THE_NEST = timedelta(minutes=3)  # before saving, a "bird" with no band is the collector's own arm
SLACK = timedelta(minutes=1)  # between a bird's picture and the ends of her visit

_HERE = "barn = %(barn)s AND nest = %(nest)s"
SITTINGS = 'SELECT id AS visit, start, "end", tag, eggs, confidence, review FROM visits WHERE NOT retracted'
_VISITS = f"{SITTINGS} AND {_HERE} AND start >= %(since)s AND start < %(time)s"
_GAPS = """SELECT start, "end" FROM gaps
           WHERE barn = %(barn)s AND kind = 'camera' AND device = %(camera)s AND NOT retracted AND start < %(time)s
               AND (nest IS NULL OR nest = %(nest)s)
               AND ("end" IS NULL OR "end" > %(since)s AND "end" - start > %(laying_takes)s)"""
_TAKINGS = f'SELECT time, taken, "left" FROM collections WHERE {_HERE} AND time >= %(since)s AND time < %(time)s'
_PICTURES = f"SELECT id, time, clear, boxes FROM pictures WHERE {_HERE} AND time >= %(since)s AND time <= %(time)s"


class Occasion(NamedTuple):
    """A collector at a nest."""

    barn: str
    nest: str
    time: datetime
    picture: int | None
    """The one that the eggs are numbered in. Later ones show the collector's own work, and are left out."""
    blind: bool
    opened: datetime | None = None
    """When the collector was shown the picture."""


class Traced(NamedTuple):
    heap: Heap
    has_picture: bool
    """Whether the occasion's picture is still kept, and is of this nest."""


def heap_at(connection: Connection, site: Site, occasion: Occasion) -> Traced:
    asked = occasion._asdict() | {
        "since": occasion.time - LOOK_BACK,
        "camera": camera_of(site, occasion.barn, occasion.nest),
        "laying_takes": LAYING_TAKES,
    }
    reached = max(occasion.opened or occasion.time, occasion.time - AT_THE_NEST)
    visits = [Sitting(**row) for row in connection.execute(_VISITS, asked) if row["tag"] or row["start"] < reached]
    unwatched = [Sitting(None, **row) for row in connection.execute(_GAPS, asked)]
    takings = [EggCollection(**row) for row in connection.execute(_TAKINGS, asked)]
    pictures = connection.execute(_PICTURES, asked).fetchall()
    last = next((row["time"] for row in pictures if row["id"] == occasion.picture and row["clear"]), None)
    sights = [_sight(row) for row in pictures if last and row["clear"] and row["time"] <= last]
    since_last = [row["time"] for row in pictures if not row["clear"] and (last is None or row["time"] > last)]
    unwatched += [Sitting(None, time, time) for time in since_last if time < reached and not _sat_at(time, visits)][:1]
    if occasion.blind:  # the barn may be cut off, with visits that have not reached us
        unwatched.append(Sitting(None, occasion.time, None))
    return Traced(trace([*sights, *visits, *unwatched, *takings]), last is not None)


def camera_of(site: Site, barn: str, nest: str) -> str | None:
    cameras = (camera for known in site.barns if known.id == barn for camera in known.cameras)
    return next((camera.id for camera in cameras if nest in camera.nest_map.nests), None)


def _sight(picture: Row) -> ClearPicture:
    eggs = (box for box in picture["boxes"] if box["label"] == "egg" and box["score"] >= CONFIDENT_SCORE)
    return ClearPicture(picture["time"], [tuple(box["box"]) for box in eggs])


def _sat_at(time: datetime, visits: list[Sitting]) -> bool:
    return any(visit.start - SLACK <= time <= (visit.end or time) + SLACK for visit in visits)
