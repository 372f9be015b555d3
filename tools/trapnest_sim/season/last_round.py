"""The visits since the season's last collection, with drawn pictures. Their eggs still lie in the live barn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import cv2

from trapnest import topics
from trapnest.geometry import crop_region
from trapnest.messages import Box, Picture, Visit
from trapnest.topics import Event
from trapnest_api.review.reasons import SENTENCES
from trapnest_sim.drawing import BarnScene
from trapnest_sim.script import CameraScript, NestScript, Script, ScriptedStay, polygon
from trapnest_sim.season.laying import simulated_visit

LASTS = timedelta(hours=3)
_EGGS = (1, 0, 1)  # of each nest's visits
_MINUTES = (38, 21, 33)
_DRAWN_S = 100  # each takes this long in the script that it is drawn from
_LULL_S = 60  # before each collection, so that a visitor finds the nests clear and can try the round
_UNDATED = datetime(2000, 1, 1, tzinfo=UTC)
_DOUBTS = {(0, 2): "read_once", (1, 1): "shared", (2, 0): "no_band", (3, 1): "broody", (4, 2): "read_twice"}
"""By the nest's number and the visit's."""


def with_eggs_waiting(script: Script) -> Script:
    """The script with this round's eggs in its nests at the start, and as many again at its end, where it repeats."""

    def stocked(nest: NestScript) -> NestScript:
        collections_s, waiting = nest.collections_s[:-1], sum(_EGGS)
        stays = [stay for stay in nest.visits if not any(0 < s - stay.end_s < _LULL_S for s in collections_s)]
        early = [stay for stay in stays if stay.start_s < collections_s[-1]]
        late = [replace(stay, eggs=int(at < waiting)) for at, stay in enumerate(stays[len(early) :])]
        return replace(nest, eggs=waiting, visits=(*early, *late), collections_s=collections_s)

    return replace(script, cameras=tuple(replace(c, nests=tuple(map(stocked, c.nests))) for c in script.cameras))


def last_round(script: Script, due: Sequence[str], end: datetime) -> tuple[list[Visit], list[Event]]:
    """`due` has the bands of the geese who are next to lay."""
    tags, visits, pictures = iter(due), list[Visit](), list[Event]()
    for camera in script.cameras:
        nests = tuple(NestScript(nest.id, 0, tuple(_stays(tags))) for nest in camera.nests)
        drawn = _drawings(replace(camera, nests=nests, passers_by=()))
        for nest, frames in zip(nests, drawn, strict=True):
            number = len(visits) // len(_EGGS)
            times = [end - LASTS + timedelta(minutes=5)]
            for turn, (stay, minutes) in enumerate(zip(nest.visits, _MINUTES, strict=True)):
                start = times[-1] + timedelta(minutes=12 + 2 * number)
                span = start, start + timedelta(minutes=minutes)
                visit = simulated_visit(f"sim-{nest.id}-{turn}", script.barn, nest.id, stay.tag, span, stay.eggs)
                visits.append(_explained(visit, turn, _DOUBTS.get((number, turn)), [stay.tag, next(tags), next(tags)]))
                times += [start + timedelta(minutes=1), span[1]]
            for time, frame in zip(times, frames, strict=True):
                pictures.append(Event(topics.PICTURE, script.barn, nest.id, frame.model_copy(update={"time": time})))
    return visits, pictures


def _stays(tags: Iterator[str]) -> Iterator[ScriptedStay]:
    return (
        ScriptedStay(next(tags), _DRAWN_S * turn + 30, _DRAWN_S * turn + 70, eggs) for turn, eggs in enumerate(_EGGS)
    )


def _explained(visit: Visit, turn: int, doubt: str | None, likely: list[str]) -> Visit:
    said = {"sat_s": f"{_MINUTES[turn]} minutes", "usual_s": "32 minutes"}
    counts = {"before": sum(_EGGS[:turn]), "after": sum(_EGGS[: turn + 1])}
    reasons = [SENTENCES[code].format(**said, **counts) for code in ("sat", doubt, "in_sight") if code]
    if doubt is None:
        return visit.model_copy(update={"reasons": reasons})
    tag = None if doubt == "no_band" else visit.tag
    doubtful = {"tag": tag, "confidence": 0.55 + 0.1 * turn, "candidates": [one for one in likely if one != tag]}
    return visit.model_copy(update={"reasons": reasons, "review": True, **doubtful})


def _drawings(camera: CameraScript) -> list[list[Picture]]:
    """For each nest: empty, and then during and after each visit. The seeds are the live barn's, so its eggs match."""
    scene = BarnScene(camera)
    drawn: list[list[Picture]] = [[] for _ in camera.nests]
    for time_s in range(0, _DRAWN_S * len(_EGGS) + 1, _DRAWN_S // 2):
        frame, labels = scene.frame(time_s), scene.labels(time_s)
        height, width = frame.shape[:2]
        for place, pictures in enumerate(drawn):
            region, (left, _), (right, _) = crop_region(polygon(place)), *polygon(place)[:2]
            x1, y1, x2, y2 = (round(edge * size) for edge, size in zip(region, (width, height) * 2, strict=True))
            boxes = [
                Box(label=kind, score=0.95, box=box) for kind, box in labels if left < (box[0] + box[2]) / 2 < right
            ]
            jpeg = cv2.imencode(".jpg", frame[y1:y2, x1:x2], (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
            pictures.append(Picture(time=_UNDATED, region=region, boxes=boxes, jpeg=jpeg))
    return drawn
