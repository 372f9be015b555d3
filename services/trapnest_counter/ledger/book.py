"""One barn's ledger. Nests and birds each judge the entries that they share, in turn, until they agree."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from trapnest import topics
from trapnest.clocks import utc_datetime
from trapnest.geometry import bounds
from trapnest.messages import Correction, NestState, Readings, Tally, Visit
from trapnest.site import Barn, Nest, Species
from trapnest.topics import Event
from trapnest_counter.ledger import evidence
from trapnest_counter.ledger.bands import SURE_READS, add_read
from trapnest_counter.ledger.entry import Entry, Verdict
from trapnest_counter.ledger.explanation import explain
from trapnest_counter.ledger.felt import GONE_S, SILENT_S
from trapnest_counter.ledger.flock import Flock
from trapnest_counter.ledger.habits import Experience, Habits
from trapnest_counter.ledger.learning import learn
from trapnest_counter.ledger.nest import NestPages
from trapnest_counter.ledger.rounds import THOROUGH, Rounds
from trapnest_counter.ledger.senses import Senses
from trapnest_counter.ledger.spells import SITTER, Timeline
from trapnest_counter.ledger.steps import Count, Step
from trapnest_counter.ledger.verdict import verdict
from trapnest_counter.ledger.weighing import weigh
from trapnest_counter.looks import Look

WORTH_TELLING = 0.02  # a smaller change in a chance is neither passed on nor published
MOST_TURNS = 4
CATCH_UP_S = 20.0
FIRST_LESSON = 12  # visits
MAX_CANDIDATES = 8


@dataclass(slots=True)
class Books:
    """All that the ledger remembers. It is bounded by the numbers of nests and birds."""

    nests: dict[str, NestPages] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    flock: Flock = field(default_factory=Flock)
    rounds: Rounds = field(default_factory=Rounds)
    experience: Experience = field(default_factory=Experience)
    lesson_at: int = FIRST_LESSON
    """The number of entries at which to learn from them again."""


class Ledger:
    def __init__(self, barn: Barn, species: Species, books: Books) -> None:
        self._barn, self._species, self._books = barn.id, species, books
        self._nests, self._entries, self._flock = books.nests, books.entries, books.flock
        self._habits = Habits(species, books.experience)
        books.rounds.nests = len(barn.nests)
        for nest in barn.nests:
            shape = bounds(nest.polygon) if isinstance(nest, Nest) else (0.0, 0.0, 1.0, 1.0)
            pages = books.nests.setdefault(nest.id, NestPages(barn.id, nest.id, Timeline(shape)))
            pages.timeline.bounds, pages.has_camera = shape, isinstance(nest, Nest)
            if not pages.has_camera:
                self._senses(pages)

    def see(self, nest: str, look: Look) -> list[Event]:
        pages = self._nests[nest]
        if look.time < pages.sealed_until:
            return []
        if pages.timeline.add(look) or (pages.behind and look.time - pages.rewritten >= CATCH_UP_S):
            return self._rewrite(pages, look.time)
        return []

    def read(self, nest: str, time: float, tag: str) -> list[Event]:
        pages = self._nests[nest]
        if time < pages.sealed_until or (run := add_read(pages.runs, time, tag)) is None:
            return []
        spells, state = pages.timeline.spells, pages.state
        if state and state.tag == tag and spells and spells[-1].scene >= SITTER and time - spells[-1].first >= 0:
            return []  # only the sitter again
        if not pages.has_camera and state and state.tag == tag:
            return []  # `pass_time` takes it up
        pages.behind = True
        if run.reads <= SURE_READS + 1 or abs(time - pages.rewritten) >= CATCH_UP_S:
            return self._rewrite(pages, time)
        return []

    def hear(self, event: Event) -> list[Event]:
        """Every other kind of evidence enters here."""
        pages = self._nests[event.device]
        match event.message:
            case Tally() as tally:
                count = Count(tally.time.timestamp(), tally.eggs, tally.left)
                if count.time >= pages.sealed_until and count not in pages.tallies:
                    pages.tallies = [*pages.tallies[-20:], count]
                    return self._rewrite(pages, count.time)
            case Readings(readings=readings):
                telling = [r for r in readings if r.name in evidence.KINDS and r.time.timestamp() >= pages.sealed_until]
                if news := [reading for reading in telling if evidence.take(self._senses(pages), reading)]:
                    return self._rewrite(pages, news[-1].time.timestamp())
            case Correction() as correction:
                entry = self._entries.get(correction.visit)
                if entry and (entry.correction is None or entry.correction.time <= correction.time):
                    entry.uncorrected = entry.uncorrected if entry.confirmed else entry.told
                    entry.correction = correction
                    pages = self._nests[entry.nest]
                    return self._settle([entry], {pages.id}) + self._state(pages, pages.rewritten)
        return []

    def pass_time(self, nest: str, time: float) -> list[Event]:
        """Where only her band tells of a bird, nothing but the time shows that she has gone."""
        pages = self._nests[nest]
        sitter = self._entries[pages.sitter].stay if pages.sitter else None
        overdue = sitter and not sitter.seen and time - sitter.end >= GONE_S
        return self._rewrite(pages, time) if pages.behind or overdue else []

    def _has_laid(self, pages: NestPages) -> bool:
        """Whether the egg has passed of a sitter whom only her band shows."""
        sitter = self._entries[pages.sitter].stay if pages.sitter and not pages.has_camera else None
        return bool(sitter and not sitter.seen and pages.senses and max(pages.senses.passes, default=0) >= sitter.start)

    def _senses(self, pages: NestPages) -> Senses:
        pages.senses = pages.senses or Senses(*evidence.GRAMS[self._species])
        return pages.senses

    def use_model(self, nest: str, model: str | None) -> None:
        self._nests[nest].model = model

    def finish(self) -> list[Event]:
        events = [
            event
            for pages in self._nests.values()
            if self._has_laid(pages)
            for event in self._rewrite(pages, pages.rewritten + 2 * SILENT_S)
        ]
        events += [event for pages in self._nests.values() if pages.timeline.close() for event in self._again(pages)]
        return events + [event for pages in self._nests.values() if pages.behind for event in self._again(pages)]

    def retire(self, nest: str) -> list[Event]:
        """The nest is no longer watched, so its sitter's visit ends where she was last known to sit."""
        sitter = self._nests[nest].close(self._entries) if nest in self._nests else None
        if sitter is None or sitter.told is None:
            return []
        sitter.stay.open, sitter.revision = False, sitter.revision + 1
        sitter.told = sitter.told._replace(end=sitter.stay.end)
        if not sitter.confirmed:
            sitter.told = sitter.told._replace(basis="inferred", review=True)
        return [Event(topics.VISIT, self._barn, nest, self._visit(sitter, sitter.told, None, retracted=False))]

    def _again(self, pages: NestPages) -> list[Event]:
        return self._rewrite(pages, pages.rewritten)

    def _rewrite(self, pages: NestPages, time: float) -> list[Event]:
        pages.rewritten = time
        changed, moved = pages.rewrite(self._entries, self._books.rounds)
        events = self._settle(changed, {pages.id} if moved else set()) if changed or moved else []
        if len(self._entries) >= self._books.lesson_at:
            events += self._review_everything()
        return events + self._state(pages, time)

    def _settle(self, changed: list[Entry], nests: set[str], birds: Iterable[str] = ()) -> list[Event]:
        tags = set(birds).union(*(self._flock.file(entry, self._habits) for entry in changed))
        for entry in [entry for tag in sorted(tags) for entry in self._flock.misread(tag, self._entries)]:
            tags |= self._flock.file(entry, self._habits)
            nests.add(entry.nest)
        steps: dict[str, Step | None] = dict.fromkeys(entry.id for entry in changed)
        for turn in range(MOST_TURNS):
            for nest in sorted(nests):
                tags |= self._weigh_nest(self._nests[nest], steps)
            if turn == MOST_TURNS - 1 or not tags:
                break
            moves = [move for tag in sorted(tags) for move in self._flock.weigh(tag, self._entries, self._habits)]
            nests = {entry.nest for entry, by in moves if by > WORTH_TELLING}
            tags = set()
        return [event for key, step in steps.items() if (event := self._tell(self._entries[key], step))]

    def _weigh_nest(self, pages: NestPages, steps: dict[str, Step | None]) -> set[str]:
        """Returns the birds that should hear of it."""
        entries = [(self._entries[key], step) for step in pages.steps for key in step.visits]
        before = [entry.laid for entry, _ in entries]
        weigh(pages, self._entries, self._habits.litter)
        steps.update({entry.id: step for entry, step in entries})
        return {
            entry.filed
            for (entry, _), was in zip(entries, before, strict=True)
            if entry.filed and abs(entry.laid - was) > WORTH_TELLING
        }

    def _review_everything(self) -> list[Event]:
        """Learn from the new visits, judge all that are still open to revision by it, and forget the rest."""
        books, experience = self._books, self._books.experience
        for pages in self._nests.values():
            learn(
                weigh(pages, self._entries, self._habits.litter), experience, self._habits.litter, books.rounds.thorough
            )
        experience.fade()
        books.rounds.thorough = experience.chance("thorough", *THOROUGH)
        self._habits = Habits(self._species, experience)
        self._flock.forget_the_departed(self._entries)
        kept = {key for bird in self._flock.birds.values() for key in bird.visits}
        for pages in self._nests.values():
            kept.update(pages.unsealed, *(step.visits for step in pages.steps))
        for key in self._entries.keys() - kept:
            del self._entries[key]
        for entry in self._entries.values():
            self._flock.file(entry, self._habits)
        lesson = max(FIRST_LESSON, len(self._nests), min(8 * len(self._nests), round(sum(experience.idle) / 3)))
        books.lesson_at = len(self._entries) + lesson
        for tag in sorted(self._flock.birds):
            self._flock.weigh(tag, self._entries, self._habits)
        return self._settle([], set(self._nests))

    def _tell(self, entry: Entry, step: Step | None) -> Event | None:
        if step is None and not (entry.stay.open or entry.struck):
            step = next((step for step in self._nests[entry.nest].steps if entry.id in step.visits), None)
        new, old = verdict(entry, step, banded=bool(self._flock.birds)), entry.told
        if new == old or (
            new and old and new[:-1] == old[:-1] and abs(new.confidence - old.confidence) < WORTH_TELLING
        ):
            return None
        entry.told, entry.revision = new, entry.revision + 1
        if told := new or old:
            visit = self._visit(entry, told, step, retracted=new is None)
            return Event(topics.VISIT, self._barn, entry.nest, visit)
        return None

    def _visit(self, entry: Entry, told: Verdict, step: Step | None, *, retracted: bool) -> Visit:
        others = [band.tag for band in entry.stay.bands]
        if step and told.review:
            others += [tag for key in step.visits if (tag := self._entries[key].tag)]
            if told.eggs and entry.stay.reads < SURE_READS:
                others += self._flock.due(entry.stay.end, self._entries, self._habits)
        sentences = [] if retracted else explain(entry, step, self._habits)
        return Visit(
            id=entry.id,
            revision=entry.revision,
            retracted=retracted,
            barn=self._barn,
            nest=entry.nest,
            tag=told.tag,
            start=utc_datetime(told.start),
            end=None if told.end is None else utc_datetime(told.end),
            eggs=told.eggs,
            basis=told.basis,
            confidence=round(told.confidence, 3),
            review=told.review,
            reasons=[sentence.text for sentence in sentences],
            reasons_coded=sentences,
            model=entry.model,
            candidates=[tag for tag in dict.fromkeys(others) if tag != told.tag][:MAX_CANDIDATES],
        )

    def _state(self, pages: NestPages, time: float) -> list[Event]:
        sitter, old = self._entries[pages.sitter] if pages.sitter else None, pages.state
        occupied = True if sitter else None if pages.in_sight is None and pages.has_camera else False
        tag, since = (sitter.tag, utc_datetime(sitter.stay.start)) if sitter else (None, None)
        if old and (old.occupied, old.tag, old.since, old.eggs) == (occupied, tag, since, pages.in_sight):
            return []
        pages.state = NestState(time=utc_datetime(time), occupied=occupied, tag=tag, since=since, eggs=pages.in_sight)
        return [Event(topics.STATE, self._barn, pages.id, pages.state)]
