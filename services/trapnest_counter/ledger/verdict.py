"""An entry as a visit: its eggs, how sure they are, and why, in words for a breeder."""

from trapnest.messages import Basis
from trapnest_counter.ledger.entry import Entry, Verdict
from trapnest_counter.ledger.steps import Step

REVIEW_BELOW = 0.85
SURE_BAND = 0.999
STRAY_AFTER_S = {1: 3 * 3600, 2: 15 * 3600}
"""In a stay this long, a band that was read once, or twice, is as likely to be a passer's as the sitter's."""
SHARED_BAND = 0.85  # where another band was read nearly as often, or hers at another nest


def verdict(entry: Entry, step: Step | None, *, banded: bool) -> Verdict | None:
    """None if it is no visit. `banded` says whether the barn's birds are known by their bands at all."""
    stay, tag = entry.stay, entry.tag
    end = None if stay.open and not entry.struck else stay.end
    if confirmed := entry.confirmed:
        return Verdict(tag, stay.start, end, confirmed.eggs, "confirmed", False, 1.0)
    if entry.struck or (stay.unseen and not entry.eggs) or (entry.elsewhere and entry.void):
        return None
    named = _band_chance(entry) if tag else 1.0
    if step is None and not stay.open:
        return entry.uncorrected or entry.told
    if step is None:
        return Verdict(tag, stay.start, end, None, "seen", False, named)
    nameless = banded and tag is None and entry.eggs > 0
    confidence = 0.0 if nameless else min(entry.chance * named, 0.999)
    if entry.eggs:
        basis: Basis = "seen" if entry.egg_seen and not stay.unseen else "inferred"
        review = confidence < REVIEW_BELOW or basis == "inferred"
        return Verdict(tag, stay.start, end, entry.eggs, basis, review, confidence)
    if step.rise is None and step.felt is None:
        return Verdict(tag, stay.start, end, None, "inferred", entry.chance < REVIEW_BELOW, confidence)
    return Verdict(tag, stay.start, end, 0, "seen", entry.chance < REVIEW_BELOW, confidence)


def _band_chance(entry: Entry) -> float:
    reads = [band.reads for band in entry.stay.bands if band.tag not in entry.elsewhere]
    stray_odds = entry.sat_s / STRAY_AFTER_S[reads[0]] if reads[0] in STRAY_AFTER_S else 0.0
    rivalled = bool(entry.elsewhere) or (len(reads) > 1 and 2 * reads[1] >= reads[0])
    return SURE_BAND / (1 + stray_odds) * (SHARED_BAND if rivalled else 1)
