"""Cuts each block into stays: who was in the nest, and when, as far as the bands read during it can tell."""

from dataclasses import dataclass, field
from itertools import groupby, pairwise

from trapnest_counter.ledger.bands import SKEW_S, SURE_READS, ReadRun, by_band, runs_within
from trapnest_counter.ledger.blocks import GLANCE_S
from trapnest_counter.ledger.segments import FAINT, PAIR, SITTER, Segment
from trapnest_counter.looks import LONE_S

STEP_IN_S = 20.0  # a second band must be read for this long to take a nest with no changeover seen
SHARING_S = 120.0  # two birds for less than this are a changeover or a squabble


@dataclass(slots=True)
class NestStay:
    """The times and bands of one bird's time in a nest. It becomes a visit once its eggs are decided."""

    start: float
    end: float
    bands: list[ReadRun] = field(default_factory=list)
    """Hers first, then others that were read meanwhile."""
    seen: bool = True
    """False if only her band tells of it."""
    open: bool = False
    shared: bool = False
    turned: bool = False
    """Whether the camera saw what may have been a changeover."""
    glimpsed: int = 0
    unwatched_s: float = 0.0
    """How much longer she may have sat, before her start and after her end."""

    @property
    def tag(self) -> str | None:
        return self.bands[0].tag if self.bands else None

    @property
    def reads(self) -> int:
        return self.bands[0].reads if self.bands else 0

    @property
    def unseen(self) -> bool:
        """Whether this is the bird that must have come, if an egg appeared while none was seen or read."""
        return not self.seen and not self.bands

    @property
    def length_s(self) -> float:
        return self.end - self.start


def seen_stays(block: list[Segment], segments: list[Segment], runs: list[ReadRun]) -> list[NestStay]:
    """Returns one stay for each bird whose band tells that she was there."""
    after = next((segment.first for segment in segments if segment.first > block[-1].last), None)
    start, end = _between(block[0].before, block[0].first, block[0].first), block[-1].last
    end = end if after is None else _between(end, after, end)
    bands = by_band(runs_within(runs, start, end + LONE_S if after is None else end))
    pairs = _pairs(block)
    turns = _turns(block)
    sitters = bands[:1] + [band for band in bands[1:] if _came_in(band, bands[0], turns, start, end)]
    others = [band for band in bands if band not in sitters]
    if len(sitters) > 1:
        spans = _spans(sitters, turns, pairs, start, end)
        stays = [
            NestStay(*span, [band, *runs_within(others, *span)]) for band, span in zip(sitters, spans, strict=True)
        ]
    else:
        stays = [NestStay(start, end, bands)] + [
            NestStay(*pair, others) for pair in pairs if pair[1] - pair[0] >= SHARING_S
        ]
    for stay in stays[1:]:
        # A band that is read beside the sitter's may come from the next nest, unless two birds showed.
        if _overlap_s(stay, stays[0]) > STEP_IN_S:
            stay.seen = any(first < stay.end and stay.start < last for first, last in pairs)
    for stay in stays:
        stay.shared = any(other is not stay and _overlap_s(stay, other) > STEP_IN_S for other in stays)
        stay.turned = any(stay.start + STEP_IN_S < first and last < stay.end - STEP_IN_S for first, last in turns)
        stay.glimpsed = max(
            [segment.glimpsed for segment in block if stay.start <= segment.last <= stay.end], default=0
        )
    return stays


def _between(before: float, after: float, unwatched: float) -> float:
    return (before + after) / 2 if after - before < LONE_S else unwatched


def _turns(block: list[Segment]) -> list[tuple[float, float]]:
    """Returns the times in which anything but one sitter showed: she may have been relieved in any of them."""
    parts = [list(part) for plain, part in groupby(block, key=lambda segment: segment.scene is SITTER) if not plain]
    return [(part[0].first, part[-1].last) for part in parts]


def _pairs(block: list[Segment]) -> list[tuple[float, float]]:
    pairs: list[tuple[float, float]] = []
    for segment in block:
        if segment.scene is PAIR:
            first = pairs.pop()[0] if pairs and segment.first - pairs[-1][1] < SHARING_S else segment.first
            pairs.append((first, segment.last))
    return pairs


def _came_in(band: ReadRun, main: ReadRun, turns: list[tuple[float, float]], start: float, end: float) -> bool:
    length_s = band.last - band.first
    if main.first < band.first and band.last < main.last:
        return band.reads > SURE_READS and length_s >= SHARING_S / 2
    changeover = (band.last, main.first) if band.first < main.first else (main.last, band.first)
    if any(first <= changeover[1] + SKEW_S and changeover[0] - SKEW_S <= last for first, last in turns):
        # Two reads are a passer's, unless they came just as a bird stepped in.
        entries = [start, *(first for first, _ in turns)]
        return band.reads >= SURE_READS or (band.reads == 2 and any(abs(band.first - t) < STEP_IN_S for t in entries))
    return band.reads >= SURE_READS and (length_s >= STEP_IN_S or band.first - start < GLANCE_S)


def _spans(
    sitters: list[ReadRun], turns: list[tuple[float, float]], pairs: list[tuple[float, float]], start: float, end: float
) -> list[tuple[float, float]]:
    """Returns when each came and left. A band is read as she steps in, but may fall silent before she leaves."""

    def changeover(leaving: ReadRun, coming: ReadRun) -> tuple[float, float]:
        seen = [turn for turn in turns if turn[0] <= coming.first + SKEW_S and turn[1] >= leaving.last - SKEW_S]
        if not seen:
            return coming.first - 1, coming.first - 1
        first, last = seen[-1]
        together = any(first <= pair[1] and pair[0] <= last for pair in pairs)
        return (last, first) if together else (first, last)

    spans = []
    for band in sitters:
        others = [other for other in sitters if other is not band]
        first, last = start, max(end, band.last - SKEW_S)
        if earlier := max((other for other in others if other.first < band.first), key=_last, default=None):
            joined = next((pair[0] for pair in pairs if pair[0] - SKEW_S <= band.first <= pair[1]), band.first - 1)
            first = joined if earlier.last > band.first else changeover(earlier, band)[1]
        if later := min((other for other in others if other.last > band.last), key=_first, default=None):
            parted = next((pair[1] for pair in pairs if pair[0] <= band.last <= pair[1] + SKEW_S), band.last + 1)
            last = parted if later.first < band.last else changeover(band, later)[0]
        spans.append((first, max(first, last)))
    return spans


def _first(run: ReadRun) -> float:
    return run.first


def _last(run: ReadRun) -> float:
    return run.last


def _overlap_s(one: NestStay, other: NestStay) -> float:
    return min(one.end, other.end) - max(one.start, other.start)


def band_only_stays(segments: list[Segment], runs: list[ReadRun]) -> list[NestStay]:
    """Returns a stay for each run of reads from times when the camera showed nothing."""
    holes = [(one.last, two.first) for one, two in pairwise(segments) if two.first - one.last >= LONE_S]
    if not segments:
        holes = [(0.0, float("inf"))]
    else:
        sitting = segments[-1].scene >= FAINT
        holes += [(0.0, segments[0].first), (segments[-1].last + (LONE_S if sitting else 0), float("inf"))]
    return [
        NestStay(run.first, run.last, [run], seen=False)
        for start, end in holes
        for run in runs_within(runs, start + 2 * SKEW_S, end - 2 * SKEW_S)
        if run.reads > 1
    ]
