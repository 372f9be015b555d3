"""Checks the picture of each nest: from one frame, and by what the running site has recorded of it."""

from collections.abc import Iterator

from trapnest import store
from trapnest.picture_faults import WORDING
from trapnest.site import Camera
from trapnest_camera.quality.inspector import PictureInspector
from trapnest_camera.views import PictureView
from trapnest_cli.checkup import CheckResult

_OPEN_NEST_GAPS = """
    SELECT barn, nest, fault FROM gaps WHERE "end" IS NULL AND NOT retracted AND nest IS NOT NULL
    ORDER BY barn, nest"""


def rate_nests(barn: str, camera: Camera, view: PictureView) -> Iterator[CheckResult]:
    """Yields the fault and the advice for each of a camera's nests, or else that its picture is good."""
    inspector = PictureInspector(camera.nests)
    for nest in camera.nests:
        subject = f"nest {barn}/{nest.id}"
        rating = inspector.rate(nest.id, view)
        if rating.fault:
            problem, cure = WORDING[rating.fault.code]
            observation = f"cannot be counted, unless a bird fills it: the picture {problem}"
            yield CheckResult("FAIL", subject, observation, cure)
        elif not rating.advice:
            yield CheckResult("ok", subject, "the picture is good")
        for advice in rating.advice:
            problem, cure = WORDING[advice.code]
            yield CheckResult("warn", subject, f"the picture {problem.format(value=advice.value)}", cure)


def recorded_faults(postgres_url: str) -> dict[str, CheckResult]:
    """Returns the faults that last, by subject.

    The running camera knows its usual view, so it also notices a knock or a partial cover, which one frame cannot show.
    """
    results = {}
    with store.connect(postgres_url) as connection:
        for barn, nest, fault in connection.execute(_OPEN_NEST_GAPS):
            subject = f"nest {barn}/{nest}"
            problem, cure = WORDING[fault]
            results[subject] = CheckResult("FAIL", subject, f"is not being counted: the picture {problem}", cure)
    return results
