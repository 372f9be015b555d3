"""Turns a camera's evidence into an adaptation: each nest's fixed marks, and an offset for each kind's scores."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from pydantic import Field

from trapnest.labels import Kind, kind_of
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.pixels import NestCrop
from trapnest.vision.native import shifted_score
from trapnest_detector.adaptation.evidence import BoxPatch, KnownCount, NestEvidence, StoredModel, StrongCount
from trapnest_detector.adaptation.tracks import Track, is_same, tracks_of

# In log odds; the first of equals is chosen. A silent reader does not prove that no bird came, so birds' never fall.
OFFSETS: dict[Kind, tuple[float, ...]] = {"egg": (0, -1, 1, -2, 2), "bird": (0, 1, 2)}
LEAST_GAIN = 3  # facts that an offset must put right, since a buried egg or a slip makes a tally differ too
MARK_PIXELS = 0.8  # correlation; an egg laid over a mark has far less
PLAIN = 0.9  # a thing that often scores this much is no mark; the ledger allows for nest eggs
PLAIN_SHARE = 0.25  # of its counts
MARK_SPAN_S = 48 * 3600.0  # no sitter keeps still for this long, and few eggs lie untouched
EMPTIED_TIMES = 2  # an egg may be overlooked at one collection
SEEN_SHARE = 0.6  # of the counts in which nothing covered it
MARK_LOOKS = 4  # kept of each mark, to show it by day and by night


class Adaptation(StoredModel):
    offsets: dict[Kind, float] = Field(default_factory=dict)
    marks: dict[str, list[BoxPatch]] = Field(default_factory=dict)
    """By nest: what passes for an egg or a bird, and is neither."""

    def apply(self, nest: str, patches: Sequence[BoxPatch]) -> list[Box]:
        marks = self.marks.get(nest, ())
        real = (patch.box for patch in patches if not any(is_same(patch, mark, MARK_PIXELS) for mark in marks))
        return [self._shifted(box) for box in real]

    def apply_to_crop(self, crop: NestCrop, boxes: Sequence[Box]) -> list[Box]:
        if crop.nest not in self.marks:  # which is usual, and spares every look the thumbnails
            return [self._shifted(box) for box in boxes]
        return self.apply(crop.nest, [BoxPatch.of(box, crop.image) for box in boxes])

    def _shifted(self, box: Box) -> Box:
        kind = kind_of(box.label)
        if kind is None or not self.offsets.get(kind):
            return box
        return Box(label=box.label, score=shifted_score(box.score, self.offsets[kind]), box=box.box)


def learn(evidence: Mapping[str, NestEvidence], current: Adaptation) -> Adaptation:
    """Returns a new adaptation if it gets no more of the known facts wrong than the current one does."""
    facts = [(nest, fact) for nest, each in evidence.items() for fact in each.facts() if _can_be_judged(fact)]
    facts.sort(key=lambda pair: pair[1].seen.time_s)
    marks = {nest: found for nest, each in evidence.items() if (found := _marks(each, current.marks.get(nest, [])))}
    offsets = {kind: offset for kind in OFFSETS if (offset := _best_offset(kind, marks, facts))}
    candidate = Adaptation(offsets=offsets, marks=marks)
    return min((candidate, current, Adaptation()), key=lambda each: mistakes(each, facts))


def mistakes(adaptation: Adaptation, facts: Sequence[tuple[str, KnownCount]]) -> int:
    wrong = 0
    for nest, (count, kind, truth) in facts:
        found = _sightings(adaptation.apply(nest, count.patches), kind)
        wrong += (min(found, 1) if kind == "bird" else found) != truth
    return wrong


def _can_be_judged(fact: KnownCount) -> bool:
    """A plain sitter hides eggs, and is there whatever the reader says."""
    is_of_a_band = fact.kind == "bird" and fact.truth > 0
    return is_of_a_band or not _has_plain_bird(fact.seen)


def _best_offset(kind: Kind, marks: dict[str, list[BoxPatch]], facts: list[tuple[str, KnownCount]]) -> float:
    """An offset must gain overall, and lose nothing in either half of the time."""
    own = [pair for pair in facts if pair[1].kind == kind]
    halves = own[: len(own) // 2], own[len(own) // 2 :]
    wrong = {
        offset: [mistakes(Adaptation(offsets={kind: offset}, marks=marks), half) for half in halves]
        for offset in OFFSETS[kind]
    }
    best = min(wrong, key=lambda offset: sum(wrong[offset]))
    gains = [before - after for before, after in zip(wrong[0], wrong[best], strict=True)]
    return best if min(gains) >= 0 and sum(gains) >= LEAST_GAIN else 0


def _marks(evidence: NestEvidence, known: list[BoxPatch]) -> list[BoxPatch]:
    emptied = evidence.after_emptying()
    marks = []
    for track in tracks_of(evidence.counts):
        if _is_plain(track) or not _is_fixed(track, evidence) or _may_have_arrived(track, evidence, known):
            continue
        if _outlasts_collections(track, evidence, emptied) or _outlasts_the_eggs(track, evidence):
            step = math.ceil(len(track) / MARK_LOOKS)
            marks += [point.patch for point in track[::-step]]
    return marks


def _is_plain(track: Track) -> bool:
    return sum(point.patch.box.score >= PLAIN for point in track) > PLAIN_SHARE * len(track)


def _is_fixed(track: Track, evidence: NestEvidence) -> bool:
    counts = evidence.counts[track[0].number : track[-1].number + 1]
    return len(track) > 1 and len(track) >= SEEN_SHARE * sum(not _has_plain_bird(count) for count in counts)


def _may_have_arrived(track: Track, evidence: NestEvidence, known: list[BoxPatch]) -> bool:
    """A half-buried egg that workers overlook stays for days too, but the pictures before its visit lack it."""
    if any(is_same(point.patch, mark, MARK_PIXELS) for point in track for mark in known):
        return False
    clear_before = (count for count in evidence.counts[: track[0].number] if not _has_plain_bird(count))
    return not evidence.is_from_the_start or next(clear_before, None) is not None


def _outlasts_collections(track: Track, evidence: NestEvidence, emptied: list[StrongCount]) -> bool:
    """Whether it still lay there, unmoved, each time that a worker had left the nest empty."""
    times_s = {evidence.counts[point.number].time_s for point in track}
    survived = times_s & {count.time_s for count in emptied}
    return kind_of(track[0].patch.box.label) == "egg" and len(survived) >= EMPTIED_TIMES


def _outlasts_the_eggs(track: Track, evidence: NestEvidence) -> bool:
    """Whether it has stayed for days, while other things that were plain came and went around it."""
    counts = evidence.counts[track[0].number : track[-1].number + 1]
    own = {point.patch.box for point in track}
    has_company = [any(each.box.score >= PLAIN and each.box not in own for each in count.patches) for count in counts]
    cleared = sum(before and not after for before, after in pairwise(has_company))
    return counts[-1].until_s - counts[0].time_s >= MARK_SPAN_S and cleared >= EMPTIED_TIMES


def _has_plain_bird(count: StrongCount) -> bool:
    return any(kind_of(patch.box.label) == "bird" and patch.box.score >= PLAIN for patch in count.patches)


def _sightings(boxes: Sequence[Box], kind: Kind) -> int:
    return sum(box.score >= CONFIDENT_SCORE and kind_of(box.label) == kind for box in boxes)
