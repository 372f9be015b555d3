"""A nest's looks, compressed into spells in which it looked the same.

Looks are folded in as they arrive, so nothing waits. A late look rewinds to a mark, and those since are folded again.
"""

from bisect import bisect_left
from copy import copy
from dataclasses import dataclass, field
from enum import IntEnum

from trapnest.geometry import Rect
from trapnest.messages import CONFIDENT_SCORE
from trapnest_counter.looks import LONE_S, WRONG_CLOCK_LOOKS, WRONG_CLOCK_S, Finds, Look

TRACE = 0.15  # a bird box below this is no evidence at all
RIM = 0.18  # a bird whose centre is within this share of the nest's edge is standing by, not sitting
SETTLE_S = 1.5  # two looks this far apart show that a change is not a flicker
WALKED_OFF_S = 0.4  # is enough once she was seen at the rim: the next bird may be right behind her
EXIT_S = 10.0  # a leaving bird may hide eggs, or set them rolling, for this long
APPEAR_S = 30.0  # an egg that no bird brought must stay this long to be believed
GONE_LOOKS, GONE_S = 3, 4.0
RETURN_S = 900.0  # an egg that shows again in its old place within this time had never gone
SAME_SPOT = 0.5  # of an egg's width
SCORED_LOOKS = 20  # more looks at a still scene only repeat the detector's mistake
MAX_SPOTS = 100
MARK_LOOKS = 48  # a late look can be put in its place among the last 48 to 96


class Scene(IntEnum):
    CLEAR = 0
    BYSTANDER = 1
    FAINT = 2
    SITTER = 3
    PAIR = 4


CLEAR, BYSTANDER, FAINT, SITTER, PAIR = Scene


@dataclass(slots=True)
class Spot:
    """Something like an egg, followed from look to look."""

    x: float
    y: float
    size: float
    before: float
    """The last look without it; the spell's `before` if it was there from the start."""
    first: float
    last: float
    score_sum: float
    hits: int = 1
    misses: int = 0
    missed: float = 0.0
    """The first look since `last`."""
    believed: bool = False
    gone: bool = False

    @property
    def score(self) -> float:
        return self.score_sum / min(self.hits, SCORED_LOOKS)

    @property
    def tenths(self) -> int:
        return min(int(self.score * 10), 9)


@dataclass(slots=True)
class Spell:
    scene: Scene
    before: float
    """The look before its first."""
    first: float
    last: float
    looks: int = 0
    settled: bool = False
    """Whether it is more than a flicker."""
    spots: list[Spot] = field(default_factory=list)
    glimpsed: int = 0
    """The most eggs that showed beside the bird in two looks running."""
    showing: int = 0

    def copy(self) -> "Spell":
        spell = copy(self)
        spell.spots = [copy(spot) for spot in self.spots]
        return spell

    def follow_eggs(self, time: float, eggs: Finds) -> bool:
        """Returns whether an egg came or went."""
        news = False
        spots = self.spots
        for score, (left, top, right, bottom) in eggs if len(eggs) <= MAX_SPOTS else sorted(eggs)[-MAX_SPOTS:]:
            x, y = (left + right) / 2, (top + bottom) / 2
            size = min(right - left, bottom - top)
            nearest, distance = None, SAME_SPOT * size
            for spot in spots:
                away = abs(spot.x - x) + abs(spot.y - y)
                if away <= distance and spot.last < time and not (spot.gone and time - spot.missed > RETURN_S):
                    nearest, distance = spot, away
            if nearest is None:
                early = time - self.first < EXIT_S or self.looks < 2
                spots.append(Spot(x, y, size, self.before if early else self.last, time, time, score))
                continue
            nearest.last, nearest.misses = time, 0
            nearest.hits += 1
            if nearest.hits <= SCORED_LOOKS:
                nearest.score_sum += score
            if nearest.gone or not (nearest.believed or self._too_new(nearest)):
                nearest.believed, nearest.gone, news = True, False, True
        return self._miss_eggs(time) or news if len(spots) > min(len(eggs), MAX_SPOTS) else news

    def _too_new(self, spot: Spot) -> bool:
        return spot.before != self.before and (spot.hits < 3 or spot.last - spot.first < APPEAR_S)

    def _miss_eggs(self, time: float) -> bool:
        news = forget = False
        for spot in self.spots:
            if spot.last < time and not spot.gone:
                if not spot.misses:
                    spot.missed = time
                spot.misses += 1
                if spot.misses >= GONE_LOOKS and time - spot.missed >= GONE_S:
                    spot.gone = forget = True
                    news = news or spot.believed
        if forget or len(self.spots) > MAX_SPOTS:
            kept = [spot for spot in self.spots if spot.believed or not spot.gone]
            self.spots = kept if len(kept) <= MAX_SPOTS else sorted(kept, key=lambda spot: spot.last)[-MAX_SPOTS:]
        return news


def _foregone(neighbours: list[Look], look: Look) -> bool:
    """Whether a late look only repeats those just before and after it."""
    if len(neighbours) < 2 or neighbours[1].time - neighbours[0].time > SETTLE_S:
        return False
    return all(len(other.birds) == len(look.birds) and len(other.eggs) == len(look.eggs) for other in neighbours)


@dataclass(slots=True)
class Mark:
    """The last two spells as they stood, and the looks that were folded in afterwards."""

    spells: list[Spell]
    looks: list[Look] = field(default_factory=list)


@dataclass(slots=True)
class Timeline:
    bounds: Rect
    spells: list[Spell] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=lambda: [Mark([])])
    overtaken: int = 0
    """How many new looks in a row have come far earlier than the latest."""

    def add(self, look: Look) -> bool:
        """Returns whether the nest's story may have changed."""
        if self.spells and look.time <= self.spells[-1].last:
            return self._add_late(look)
        self.overtaken = 0
        mark = self.marks[-1]
        if len(mark.looks) >= MARK_LOOKS:
            self.marks = [mark, Mark([spell.copy() for spell in self.spells[-2:]])]
            mark = self.marks[-1]
        mark.looks.append(look)
        return self._fold(look)

    def close(self) -> bool:
        """No more looks will come, so a last look that shows eggs and no bird must stand as it is."""
        if not self.spells or self.spells[-1].settled or self.spells[-1].scene is not CLEAR:
            return False
        spell = self.spells[-1]
        spell.settled = spell.looks > 1 or len(spell.spots) > (self.spells[-2].glimpsed if self.spells[1:] else -1)
        return spell.settled

    def _fold(self, look: Look) -> bool:
        time, birds, eggs = look
        spells = self.spells
        spell = spells[-1] if spells else None
        scene = self._scene(look, spell.scene if spell else CLEAR) if birds else CLEAR
        if spell is None or scene is not spell.scene or time - spell.last >= LONE_S:
            spell = self._turn(scene, time)
        news = False
        if scene is CLEAR or scene is FAINT:
            if eggs or spell.spots:
                news = spell.follow_eggs(time, eggs)
        elif eggs or spell.showing:
            showing = len([1 for score, _ in eggs if score >= CONFIDENT_SCORE])
            spell.glimpsed, spell.showing = max(spell.glimpsed, min(showing, spell.showing)), showing
        previous, spell.last = spell.last, time
        spell.looks += 1
        if spell.settled:
            # What a faint bird or a bystander means depends on how long it stays, so look again each minute.
            return news or (CLEAR < scene < SITTER and time // 60 != previous // 60 and time - spell.first < 3600)
        spell.settled = time - spell.first >= SETTLE_S or spell.first - spell.before >= LONE_S
        if scene is CLEAR and not spell.settled and time - spell.first >= WALKED_OFF_S:
            spell.settled = self._at_the_rim(spell.before)
        return spell.settled

    def _at_the_rim(self, time: float) -> bool:
        looks = (look for mark in self.marks for look in mark.looks if look.time == time)
        return any(self._scene(look, CLEAR) is BYSTANDER for look in looks)

    def _turn(self, scene: Scene, time: float) -> Spell:
        spells = self.spells
        if len(spells) > 1 and spells[-2].scene is scene and time - spells[-2].last < LONE_S:
            flicker = spells[-1]
            # Even a brief gap between sitters is kept, as the likely moment of a changeover.
            if not flicker.settled and (flicker.looks == 1 or scene < SITTER):
                del spells[-1]
                return spells[-1]
        spells.append(Spell(scene, spells[-1].last if spells else 0.0, time, time))
        return spells[-1]

    def _scene(self, look: Look, previous: Scene) -> Scene:
        """The thresholds lean toward the previous scene, so that a bird on the borderline does not flicker."""
        birds = look.birds
        left, top, right, bottom = self.bounds
        rim = RIM if previous < FAINT else RIM / 2 if len(birds) == 1 or previous is PAIR else 0.8 * RIM
        dx, dy = rim * (right - left), rim * (bottom - top)
        scene, sitter = CLEAR, None
        for score, box in birds:
            x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
            if score < TRACE:
                continue
            if not (left + dx < x < right - dx and top + dy < y < bottom - dy):
                scene = max(scene, BYSTANDER) if score >= CONFIDENT_SCORE or not look.eggs else scene
            elif score < (CONFIDENT_SCORE - 0.1 if previous >= SITTER else CONFIDENT_SCORE):
                scene = max(scene, FAINT)
            elif sitter is None:
                scene, sitter = SITTER, (x, y)
            elif abs(x - sitter[0]) + abs(y - sitter[1]) > 0.2 * (box[2] - box[0]):  # not two boxes on one bird
                return PAIR
        return scene

    def _add_late(self, look: Look) -> bool:
        for number in reversed(range(len(self.marks))):
            mark = self.marks[number]
            if not mark.spells or mark.spells[-1].last < look.time:
                return self._rewind(number, look)
        return self._fill_hole(look)

    def _rewind(self, number: int, look: Look) -> bool:
        mark = self.marks[number]
        looks = [known for later in self.marks[number:] for known in later.looks]
        place = bisect_left(looks, (look.time,))
        if (place < len(looks) and looks[place].time == look.time) or _foregone(looks[place - 1 : place + 1], look):
            return False
        ahead = place < len(looks) and looks[place].time - look.time > WRONG_CLOCK_S
        overtaken = self.overtaken + 1 if ahead else 0
        if overtaken >= WRONG_CLOCK_LOOKS:
            del looks[place:]
        looks.insert(place, look)
        since = mark.spells[0].first if mark.spells else 0.0
        gist = self._gist(since)
        self.spells = [spell for spell in self.spells if spell.first < since] + [spell.copy() for spell in mark.spells]
        self.marks = [*self.marks[:number], Mark(mark.spells)]
        for known in looks:
            self.add(known)
        self.overtaken = overtaken % WRONG_CLOCK_LOOKS
        return gist != self._gist(since)

    def _gist(self, since: float) -> list[object]:
        return [
            (spell.scene, spell.first // 1, [spot.gone for spot in spell.spots if spot.believed])
            for spell in self.spells
            if spell.first >= since and spell.settled
        ]

    def _fill_hole(self, look: Look) -> bool:
        """A look too old to rewind to still counts if it falls where the camera had shown nothing."""
        place = bisect_left(self.spells, look.time, key=lambda spell: spell.first)
        marked = self.marks[0].spells
        if not 0 < place < len(self.spells) or look.time <= self.spells[place - 1].last or look.time > marked[0].first:
            return False
        earlier = Timeline(self.bounds, self.spells[:place])
        news = earlier._fold(look)
        self.spells[:place] = earlier.spells
        return news
