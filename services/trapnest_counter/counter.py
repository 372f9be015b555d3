"""Events in, events out. The live service, `replay` and `analyze` all run this, with no I/O and no clock."""

from dataclasses import dataclass, field
from functools import cache
from typing import Literal, cast, get_args

from pydantic import TypeAdapter

from trapnest import topics
from trapnest.clocks import utc_datetime
from trapnest.errors import InputError
from trapnest.messages import (
    Detections,
    Gap,
    Heartbeat,
    LookRequest,
    NestState,
    PictureFaults,
    Reading,
    Readings,
    TagRead,
)
from trapnest.site import Barn, Site
from trapnest.topics import Event
from trapnest_counter.debounce import Debounce
from trapnest_counter.device_gaps import Watch
from trapnest_counter.ledger.book import Books, Ledger
from trapnest_counter.looks import Pace, looks_by_nest
from trapnest_counter.nest_gaps import NestGaps
from trapnest_counter.rims import Rims

Method = Literal["ledger", "debounce"]
METHODS: tuple[Method, ...] = get_args(Method)
INPUTS = (
    topics.DETECTIONS,
    topics.PICTURE_FAULTS,
    topics.TAG,
    topics.CAMERA_HEARTBEAT,
    topics.READER_HEARTBEAT,
    topics.NEST_READINGS,
    topics.TALLY,
    topics.CORRECTION,
)
FROM_CAMERAS = (topics.DETECTIONS, topics.PICTURE_FAULTS, topics.CAMERA_HEARTBEAT)
LOOK_AGAIN_S = 10.0  # between requests for one nest
ROUND_S = 30.0  # between rounds of the nests that have no camera
SAME_BAND_S = 300.0  # a band that was read here this recently is not news


@dataclass(slots=True)
class BarnState:
    """All that the counter remembers of a barn."""

    watch: Watch
    debounce: Debounce
    books: Books = field(default_factory=Books)
    states: dict[str, NestState] = field(default_factory=dict)
    paces: dict[str, Pace] = field(default_factory=dict)
    rims: dict[str, Rims] = field(default_factory=dict)
    models: dict[str, str | None] = field(default_factory=dict)
    asked: dict[str, tuple[float, str]] = field(default_factory=dict)
    """When a look at each nest was last asked for, and on account of which band."""
    round_at: float = 0.0
    nest_gaps: NestGaps = field(default_factory=NestGaps)


class BarnCounter:
    """Barns share nothing, so each is saved on its own and may be served by a process of its own."""

    def __init__(self, barn: Barn, site: Site, method: Method, saved: bytes | None = None) -> None:
        self._id = barn.id
        self._cameras = {camera.id: camera for camera in barn.cameras}
        self._camera_of = barn.camera_of
        self._without_camera = [nest.id for nest in barn.nests_without_camera]
        self._state = _codec().validate_json(saved) if saved else BarnState(Watch(barn.id), Debounce(barn.id))
        self._method = Ledger(barn, site.species, self._state.books) if method == "ledger" else self._state.debounce
        self._thins = method == "ledger"
        self.strangers: set[str] = set()
        """Some of the cameras and nests that sent messages but are not in the site."""

    def save(self) -> bytes:
        return _codec().dump_json(self._state)

    def states(self) -> list[Event]:
        """Each nest as it is now; unknown while its camera is blind, or its picture cannot be counted."""
        return [self._shown(nest) for nest in self._state.states if nest in self._camera_of]

    def retire(self) -> list[Event]:
        """End the open visits and gaps of places that have been removed from the site."""
        events = self._state.watch.retire(self._cameras, self._camera_of)
        events += self._state.nest_gaps.retire(self._camera_of, self._state.watch.clock)
        for nest in [nest for nest in self._state.states if nest not in self._camera_of]:
            del self._state.states[nest]
            events += self._method.retire(nest)
        return events

    def handle(self, event: Event) -> list[Event]:
        channel, _, device, message = event
        by_camera = channel in FROM_CAMERAS
        if device not in (self._cameras if by_camera else self._camera_of):
            if channel in INPUTS and len(self.strangers) < 20:
                self.strangers.add(f"{'camera' if by_camera else 'nest'} {self._id}/{device}")
            return []
        if channel is topics.DETECTIONS:
            events = self._see(device, cast(Detections, message))
        elif channel is topics.TAG:
            events = self._read(device, cast(TagRead, message))
        elif channel is topics.PICTURE_FAULTS:
            self._state.nest_gaps.expect(device, cast(PictureFaults, message))
            events = []
        elif isinstance(message, Heartbeat):
            events = self._state.watch.heartbeat("camera" if by_camera else "reader", device, message)
            if by_camera and message.ok and not self._cameras[device].nests:  # no looks at nests will come from it
                events += self._state.watch.looked(device, message.time.timestamp())
        else:
            events = self._method.hear(event)
        if self._without_camera:
            events += self._pass_time(event)
        return self._with_states(events) if events else events

    def interrupt(self) -> None:
        self._state.watch.interrupt()

    def finish(self) -> list[Event]:
        return self._with_states(self._method.finish())

    def _see(self, camera: str, latest: Detections) -> list[Event]:
        now = latest.time.timestamp()
        events = self._state.watch.looked(camera, now)
        latest, gaps = self._state.nest_gaps.screen(self._id, self._cameras[camera], latest)
        events += gaps
        if latest.model != self._state.models.get(camera):
            self._state.models[camera] = latest.model
            for nest in self._cameras[camera].nest_map.nests:
                self._method.use_model(nest, latest.model)
        pace = self._state.paces.get(camera) or self._state.paces.setdefault(camera, Pace())
        rims = self._state.rims.get(camera) or self._state.rims.setdefault(camera, Rims())
        for time, detections in pace.thin(now, latest) if self._thins else [(now, latest)]:
            looks = looks_by_nest(self._cameras[camera], detections, time)
            for nest, look in (rims.settle(looks) if self._thins else looks).items():
                events += self._method.see(nest, look)
        return events

    def _pass_time(self, event: Event) -> list[Event]:
        message = event.message
        timed = message.readings[-1] if isinstance(message, Readings) and message.readings else message
        if not isinstance(self._method, Ledger) or not isinstance(timed, Detections | TagRead | Heartbeat | Reading):
            return []
        if abs((time := timed.time.timestamp()) - self._state.round_at) < ROUND_S:
            return []
        self._state.round_at = time
        return [told for nest in self._without_camera for told in self._method.pass_time(nest, time)]

    def _read(self, nest: str, read: TagRead) -> list[Event]:
        time = read.time.timestamp()
        state = self._state.states.get(nest)
        events = self._method.read(nest, time, read.tag)
        if (state is None or state.tag != read.tag) and (camera := self._camera_of[nest]):
            asked, band = self._state.asked.get(nest, (0.0, ""))
            if abs(time - asked) >= (SAME_BAND_S if band == read.tag else LOOK_AGAIN_S):
                self._state.asked[nest] = time, read.tag
                request = LookRequest(time=read.time, nest=nest)
                events.append(Event(topics.LOOK, self._id, camera, request))
        return events

    def _with_states(self, events: list[Event]) -> list[Event]:
        """Replace the method's states by what may be said of each nest, given which cameras are blind."""
        nests = []
        for _, _, device, message in events:
            if isinstance(message, NestState):
                self._state.states[device] = message
                nests.append(device)
            elif isinstance(message, Gap) and message.nest:
                nests += [message.nest] if message.nest in self._state.states else []
            elif isinstance(message, Gap) and message.kind == "camera" and message.device in self._cameras:
                nests += [nest.id for nest in self._cameras[message.device].nests if nest.id in self._state.states]
            elif isinstance(message, Gap) and message.device in self._without_camera:
                nests += [message.device] if message.device in self._state.states else []
        records = [event for event in events if event.channel is not topics.STATE]
        return records + [self._shown(nest) for nest in dict.fromkeys(nests)]

    def _shown(self, nest: str) -> Event:
        state = self._state.states[nest]
        camera = (
            self._state.watch.cameras.get(name)
            if (name := self._camera_of.get(nest))
            else self._state.watch.readers.get(nest)
        )
        gap = self._state.nest_gaps.open_gap(nest)
        if gap is None and camera and camera.gap and not camera.gap.retracted:
            gap = camera.gap
        if gap:
            # Her band can still show a bird who came after the camera went blind.
            came_since = state.since is not None and state.since >= gap.start
            unknown = NestState(time=max(state.time, gap.start), occupied=None)
            state = state.model_copy(update={"eggs": None}) if came_since else unknown
        if camera and state.time < utc_datetime(camera.last):
            state = state.model_copy(update={"time": utc_datetime(camera.last)})
        return Event(topics.STATE, self._id, nest, state)


class Counter:
    """A whole site. Returns VISIT, STATE, GAP and LOOK events, and ignores events that are not for it."""

    def __init__(self, site: Site, method: str = "ledger") -> None:
        self.barns = {barn.id: BarnCounter(barn, site, method_named(method)) for barn in site.barns}
        self._other_barns: set[str] = set()

    @property
    def strangers(self) -> list[str]:
        """Some of the barns, cameras and nests whose messages were ignored because the site has no such place."""
        return sorted(self._other_barns.union(*(barn.strangers for barn in self.barns.values())))

    def handle(self, event: Event) -> list[Event]:
        if barn := self.barns.get(event.barn):
            return barn.handle(event)
        if event.channel in INPUTS and len(self._other_barns) < 20:
            self._other_barns.add(f"barn {event.barn}")
        return []

    def finish(self) -> list[Event]:
        """Call at the end of a file. A bird who still sits keeps an empty end."""
        return [event for barn in self.barns.values() for event in barn.finish()]


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no counting method {name!r}. Use {' or '.join(METHODS)}")
    return name


@cache
def _codec() -> TypeAdapter[BarnState]:
    return TypeAdapter(BarnState)
