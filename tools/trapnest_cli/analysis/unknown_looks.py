"""Tells the user which nests could not be counted, when and why, and what to change."""

from collections import defaultdict
from datetime import datetime, tzinfo

from trapnest.messages import FaultCode, PictureFault
from trapnest.picture_faults import WORDING

# These two are judged against the start of the footage, so redrawing a nest does not clear them as it does live.
_CURES: dict[FaultCode, str] = {
    "moved": "If the nests were drawn on the later view, add --ignore moved. Or analyze each view's footage apart",
    "covered": "If only its bedding has changed, add --ignore covered",
}


class UnknownLooks:
    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._times: dict[tuple[str, FaultCode], list[datetime]] = defaultdict(list)

    def add(self, time: datetime, nest: str, fault: PictureFault) -> None:
        self._times[nest, fault.code].append(time)

    def notes(self) -> list[str]:
        """A note for each kind of fault in each nest."""
        notes = []
        for (nest, code), times in sorted(self._times.items()):
            first, last = (f"{time.astimezone(self._zone):%Y-%m-%d %H:%M:%S}" for time in (min(times), max(times)))
            when = f"at {first}" if len(times) == 1 else f"in {len(times):,} looks from {first} to {last}"
            problem, cure = WORDING[code]
            notes.append(f"Nest {nest} is unknown {when}: the picture {problem}. {_CURES.get(code, cure)}.")
        return notes
