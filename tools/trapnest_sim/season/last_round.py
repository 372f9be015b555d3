"""Makes up the visits since the season's last collection, with drawn pictures. Their eggs lie in the live barn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import cv2

from trapnest import topics
from trapnest.coded_text import CodedText
from trapnest.geometry import bounds, centre, crop_region
from trapnest.messages import Box, Picture, Visit
from trapnest.topics import Event
from trapnest_counter import reasons
from trapnest_sim.drawing import BarnScene, SceneLabel
from trapnest_sim.drawing.sprite import Pixels
from trapnest_sim.script import CameraScript, NestScript, Script, ScriptedStay, polygon
from trapnest_sim.season.laying import simulated_visit

SINCE_LAST_COLLECTION = timedelta(hours=3)
_EGGS = (1, 0, 1)  # of each nest's visits
_MINUTES = (38, 21, 33)  # likewise
_USUAL_MINUTES = 32
_DRAWN_S = 100  # each visit takes this long in the script that it is drawn from
_LULL_S = 60  # before each collection, so that a visitor finds the nests clear and can try the round
_JPEG_QUALITY = 80
_UNDATED = datetime(2000, 1, 1, tzinfo=UTC)
_DOUBTS = {
    (0, 2): reasons.READ_ONCE,
    (1, 1): reasons.SHARED,
    (2, 0): reasons.NO_BAND,
    (3, 1): reasons.BROODY,
    (4, 2): reasons.READ_TWICE,
}
"""Why a visit waits for review, by the nest's number and the visit's."""


def with_eggs_waiting(script: Script) -> Script:
    """Returns the script with this round's eggs in its nests at the start, and as many at its end, where it repeats."""
    cameras = [replace(camera, nests=tuple(map(_stocked, camera.nests))) for camera in script.cameras]
    return replace(script, cameras=tuple(cameras))


def make_last_round(script: Script, next_to_lay: Sequence[str], end: datetime) -> tuple[list[Visit], list[Event]]:
    """Returns three visits for each nest, by the geese who wear the bands `next_to_lay`, and their pictures."""
    tags = iter(next_to_lay)
    visits: list[Visit] = []
    pictures: list[Event] = []
    for camera in script.cameras:
        nests = tuple(NestScript(nest.id, 0, tuple(_stays(tags))) for nest in camera.nests)
        drawn = _draw_nests(replace(camera, nests=nests, passers_by=()))
        for nest, nest_pictures in zip(nests, drawn, strict=True):
            nest_number = len(visits) // len(_EGGS)
            nest_visits, picture_times = _nest_visits(script.barn, nest, nest_number, tags, end)
            visits += nest_visits
            for time, picture in zip(picture_times, nest_pictures, strict=True):
                pictures.append(Event(topics.PICTURE, script.barn, nest.id, picture.model_copy(update={"time": time})))
    return visits, pictures


def _stocked(nest: NestScript) -> NestScript:
    """Drops the nest's last collection, and has just as many eggs laid after the one before as wait at the start."""
    collections_s = nest.collections_s[:-1]
    waiting = sum(_EGGS)
    stays = [stay for stay in nest.visits if not _ends_in_a_lull(stay, collections_s)]
    early = [stay for stay in stays if stay.start_s < collections_s[-1]]
    late = stays[len(early) :]
    laying = [replace(stay, eggs=1) for stay in late[:waiting]]
    idle = [replace(stay, eggs=0) for stay in late[waiting:]]
    return replace(nest, eggs=waiting, visits=(*early, *laying, *idle), collections_s=collections_s)


def _ends_in_a_lull(stay: ScriptedStay, collections_s: Sequence[float]) -> bool:
    return any(0 < collection_s - stay.end_s < _LULL_S for collection_s in collections_s)


def _stays(tags: Iterator[str]) -> Iterator[ScriptedStay]:
    """Yields visits timed so that a picture every half of `_DRAWN_S` shows the nest occupied and clear in turn."""
    for turn, eggs in enumerate(_EGGS):
        yield ScriptedStay(next(tags), _DRAWN_S * turn + 30, _DRAWN_S * turn + 70, eggs)


def _nest_visits(
    barn: str, nest: NestScript, nest_number: int, tags: Iterator[str], end: datetime
) -> tuple[list[Visit], list[datetime]]:
    """Returns one nest's visits, and the times of its pictures: before the first, and during and after each."""
    visits = []
    clear_since = end - SINCE_LAST_COLLECTION + timedelta(minutes=5)
    picture_times = [clear_since]
    for turn, (stay, minutes) in enumerate(zip(nest.visits, _MINUTES, strict=True)):
        came = clear_since + timedelta(minutes=12 + 2 * nest_number)
        left = came + timedelta(minutes=minutes)
        visit = simulated_visit(f"sim-{nest.id}-{turn}", barn, nest.id, stay.tag, (came, left), stay.eggs)
        likely_tags = [stay.tag, next(tags), next(tags)]
        doubt = _DOUBTS.get((nest_number, turn))
        visit = visit.model_copy(update=reasons.visit_fields(_reasons(turn, doubt)))
        if doubt:
            visit = _marked_for_review(visit, turn, doubt, likely_tags)
        visits.append(visit)
        picture_times += [came + timedelta(minutes=1), left]
        clear_since = left
    return visits, picture_times


def _reasons(turn: int, doubt: CodedText | None) -> list[CodedText]:
    sat = reasons.sat(60 * _MINUTES[turn], 60 * _USUAL_MINUTES)
    in_sight = reasons.in_sight(before=sum(_EGGS[:turn]), after=sum(_EGGS[: turn + 1]))
    if doubt:
        return [sat, doubt, in_sight]
    return [sat, in_sight]


def _marked_for_review(visit: Visit, turn: int, doubt: CodedText, likely_tags: Sequence[str]) -> Visit:
    tag = None if doubt == reasons.NO_BAND else visit.tag
    candidates = [likely for likely in likely_tags if likely != tag]
    confidence = 0.55 + 0.1 * turn
    return visit.model_copy(update={"review": True, "tag": tag, "confidence": confidence, "candidates": candidates})


def _draw_nests(camera: CameraScript) -> list[list[Picture]]:
    """Returns each nest's pictures, undated. The seeds are the live barn's, so the eggs match those that it shows."""
    scene = BarnScene(camera)
    drawn: list[list[Picture]] = [[] for _ in camera.nests]
    for time_s in range(0, _DRAWN_S * len(_EGGS) + 1, _DRAWN_S // 2):
        frame = scene.frame(time_s)
        labels = scene.labels(time_s)
        for place, pictures in enumerate(drawn):
            pictures.append(_nest_picture(frame, labels, place))
    return drawn


def _nest_picture(frame: Pixels, labels: Sequence[SceneLabel], place: int) -> Picture:
    nest_left, _, nest_right, _ = bounds(polygon(place))
    boxes = [Box(label=kind, score=0.95, box=box) for kind, box in labels if nest_left < centre(box)[0] < nest_right]
    region = crop_region(polygon(place))
    left, top, right, bottom = region
    height, width = frame.shape[:2]
    crop = frame[round(top * height) : round(bottom * height), round(left * width) : round(right * width)]
    _, jpeg = cv2.imencode(".jpg", crop, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))
    return Picture(time=_UNDATED, region=region, boxes=boxes, jpeg=jpeg.tobytes())
