"""Tells the user which nests could not be counted, when and why, and what to change."""

from collections import defaultdict
from datetime import datetime, tzinfo

from trapnest.messages import FaultCode, PictureFault
from trapnest.picture_faults import WORDING

# These two are judged against the start of the footage, so redrawing a nest does not clear them as it does live.
_CURES_FOR_FOOTAGE: dict[FaultCode, str] = {
    "moved": "If the nests were drawn on the later view, add --ignore moved. Or analyze each view's footage apart",
    "covered": "If only its bedding has changed, add --ignore covered",
}


class UnknownLooks:
    """The times of the looks that could not be counted, by nest and kind of fault."""

    def __init__(self, timezone: tzinfo) -> None:
        self._timezone = timezone
        self._times: dict[tuple[str, FaultCode], list[datetime]] = defaultdict(list)

    def add(self, time: datetime, nest: str, fault: PictureFault) -> None:
        self._times[nest, fault.code].append(time)

    def notes(self) -> list[str]:
        """Returns a note for each kind of fault in each nest."""
        notes = []
        for (nest, code), times in sorted(self._times.items()):
            wording = WORDING[code]
            cure = _CURES_FOR_FOOTAGE.get(code, wording.cure)
            notes.append(f"Nest {nest} is unknown {self._when(times)}: the picture {wording.problem}. {cure}.")
        return notes

    def _when(self, times: list[datetime]) -> str:
        if len(times) == 1:
            return f"at {self._local(times[0])}"
        return f"in {len(times):,} looks from {self._local(min(times))} to {self._local(max(times))}"

    def _local(self, time: datetime) -> str:
        return f"{time.astimezone(self._timezone):%Y-%m-%d %H:%M:%S}"
