"""Counts the crops that a detector did not look at, for its status."""

from dataclasses import dataclass


@dataclass
class CropLosses:
    """The numbers of lost crops, by cause."""

    skipped: int = 0
    expired: int = 0
    of_unknown_nests: int = 0

    def describe(self) -> str:
        """Returns a clause for each cause, to be appended to the detector's status."""
        counts = {
            "were passed over to keep up, so nests are looked at less often; add a worker": self.skipped,
            "had expired, or been pushed out by newer ones, before their turn": self.expired,
            "were of nests that are not in this detector's site file": self.of_unknown_nests,
        }
        return "".join(f"; lately {count} crops {cause}" for cause, count in counts.items() if count)
