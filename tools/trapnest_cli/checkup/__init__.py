"""The checks that `trapnest doctor` makes. Each gives a `CheckResult`, which is one line of its output."""

from typing import Literal, NamedTuple


class CheckResult(NamedTuple):
    """What one check found, and what to do about it."""

    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    observation: str
    cure: str = ""
