"""The picture of each nest: rated from one frame, and by what the running site has recorded of it."""

from collections.abc import Iterator

from trapnest import store
from trapnest.picture_faults import WORDING
from trapnest.site import Camera
from trapnest_camera.quality.inspector import PictureInspector
from trapnest_camera.views import PictureView
from trapnest_cli.checkup import Finding


def rate_nests(barn: str, camera: Camera, view: PictureView) -> Iterator[Finding]:
    inspector = PictureInspector(camera.nests)
    for nest in camera.nests:
        subject, rating = f"nest {barn}/{nest.id}", inspector.rate(nest.id, view)
        if rating.fault:
            problem, cure = WORDING[rating.fault.code]
            seen = f"cannot be counted, unless a bird fills it: the picture {problem}"
            yield Finding("FAIL", subject, seen, cure)
        elif not rating.advice:
            yield Finding("ok", subject, "the picture is good")
        for advice in rating.advice:
            problem, cure = WORDING[advice.code]
            yield Finding("warn", subject, f"the picture {problem.format(value=advice.value)}", cure)


def recorded_faults(postgres_url: str) -> dict[str, Finding]:
    """By subject. The running camera knows the usual view, so it also notices a knock or a partial cover."""
    query = """SELECT barn, nest, fault FROM gaps WHERE "end" IS NULL AND NOT retracted AND nest IS NOT NULL
        ORDER BY barn, nest"""
    findings = {}
    with store.connect(postgres_url) as connection:
        for barn, nest, fault in connection.execute(query):
            subject, (problem, cure) = f"nest {barn}/{nest}", WORDING[fault]
            findings[subject] = Finding("FAIL", subject, f"is not being counted: the picture {problem}", cure)
    return findings
