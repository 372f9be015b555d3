"""The line with which `analyze` and `replay` sum up their visits."""

from collections.abc import Sequence

from trapnest.messages import Visit


def summarise_visits(visits: Sequence[Visit]) -> str:
    eggs = sum(visit.eggs or 0 for visit in visits)
    to_review = [visit for visit in visits if visit.review]
    return f"{len(visits):,} visits, {eggs:,} eggs, {len(to_review):,} to review"
