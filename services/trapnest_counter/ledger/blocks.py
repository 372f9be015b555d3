"""Groups a nest's segments into blocks: the unbroken stretches in which it had a bird in it."""

from trapnest_counter.ledger.bands import SURE_READS, ReadRun, by_band, runs_within
from trapnest_counter.ledger.segments import BYSTANDER, CLEAR, FAINT, SITTER, Segment
from trapnest_counter.looks import LONE_S

GLANCE_S = 4.0  # a nest seen for less than this between two birds may have had eggs behind either
STANDING_BY_S = 300.0  # a bird at the rim for longer is sitting after all
MURKY_S = 600.0  # a bird whom the detector barely sees may drop out of its sight for this long
LOST_S = 1800.0  # the longest that the detector is taken to lose a sitter, or that her band falls silent


def find_blocks(segments: list[Segment], runs: list[ReadRun]) -> tuple[list[list[Segment]], list[Segment]]:
    """Returns the blocks, and the segments in which the nest was clear."""
    stretches: list[list[Segment]] = [[]]
    views = []
    for previous, segment, following in zip([None, *segments], segments, [*segments[1:], None], strict=False):
        if previous and segment.first - previous.last >= LONE_S:
            stretches.append([])
        alone = following is not None and following.first - segment.last >= LONE_S
        shows_eggs = segment.scene in (CLEAR, FAINT) and (segment.settled or alone)
        if shows_eggs:
            views.append(segment)
        if shows_eggs and segment.scene is CLEAR and (alone or not _murky(previous, segment, following)):
            stretches.append([])
        else:
            stretches[-1].append(segment)
    blocks = [block for stretch in stretches if stretch for block in _sittings(stretch, runs)]
    covered = {id(segment) for block in blocks for segment in block}
    return blocks, [segment for segment in views if id(segment) not in covered]


def _murky(previous: Segment | None, segment: Segment, following: Segment | None) -> bool:
    if previous is None or following is None or segment.last - segment.first > MURKY_S:
        return False
    if previous.scene is FAINT and following.scene is FAINT:
        return True
    faint = previous if previous.scene is FAINT else following
    brief = segment.last - segment.first < LONE_S
    beside_faint = faint.scene is FAINT and (faint.settled or brief) and min(previous.scene, following.scene) >= FAINT
    return beside_faint and not _eggs_show(segment)


def _eggs_show(segment: Segment) -> bool:
    return any(track.believed and track.hits > 0.6 * segment.looks for track in segment.tracks)


def _sittings(stretch: list[Segment], runs: list[ReadRun]) -> list[list[Segment]]:
    """Returns a stretch's blocks, without bystanders before and after, or straw that looks faintly like a bird."""
    sure = [number for number, segment in enumerate(stretch) if _sits(segment, runs)]
    if not sure:
        first, last = stretch[0].first, stretch[-1].last
        read = GLANCE_S <= last - first < LOST_S and _most_reads(runs, first, last) >= SURE_READS
        return [stretch] if read else []
    spans = [[sure[0], sure[0]]]
    for number in sure[1:]:
        if stretch[number].first - stretch[spans[-1][1]].last > LOST_S:
            spans.append([number, number])
        spans[-1][1] = number
    blocks = [
        _faint_edge(stretch[:first][::-1], stretch[first].first)[::-1]
        + stretch[first : last + 1]
        + _faint_edge(stretch[last + 1 :], stretch[last].last)
        for first, last in spans
    ]
    return [b for b in blocks if any(segment.settled for segment in b) or b[-1].last - b[0].first >= GLANCE_S]


def _sits(segment: Segment, runs: list[ReadRun]) -> bool:
    length_s = segment.last - segment.first
    if segment.scene >= SITTER or (segment.scene is BYSTANDER and length_s >= STANDING_BY_S):
        return True
    return length_s >= 2 * GLANCE_S and _most_reads(runs, segment.first, segment.last) > SURE_READS


def _faint_edge(outward: list[Segment], sure_at: float) -> list[Segment]:
    """Returns the segments next to a sure one in which she only showed faintly. Straw would go on looking so."""
    edge: list[Segment] = []
    for segment in outward:
        if segment.scene is BYSTANDER or segment.scene >= SITTER:
            break
        if max(abs(segment.first - sure_at), abs(segment.last - sure_at)) > (LONE_S if _eggs_show(segment) else LOST_S):
            edge = edge if _eggs_show(segment) else []
            break
        edge.append(segment)
    while edge and edge[-1].scene is CLEAR:
        edge.pop()
    return edge


def _most_reads(runs: list[ReadRun], start: float, end: float) -> int:
    bands = by_band(runs_within(runs, start, end))
    return bands[0].reads if bands else 0
