"""A camera that gives one picture for each HTTP request."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import cv2
import httpx
import numpy as np

from trapnest.errors import ServerError
from trapnest.pixels import Image
from trapnest_camera.nest_motion_gate import NestMotionGate
from trapnest_camera.post import Post
from trapnest_camera.views import StillView

TIMEOUT_S = 10
MAX_BYTES = 32 << 20
STILLS_S = 30  # snapshots this far apart are each counted with care, since no other will confirm them


def watch(post: Post) -> None:
    lookout = NestMotionGate(post.camera.nests, post.sentry, stills=post.camera.snapshot_interval_s >= STILLS_S)
    try:
        with _client() as client:
            while not post.stopping.is_set():
                asked_s = time.time()
                view = StillView(asked_s, _snapshot(client, httpx.URL(post.source)))
                post.preview.offer(view)
                post.dispatch.send(lookout.see(view), lookout)
                post.report_picture(asked_s, blank=lookout.blank)
                post.stopping.wait(post.camera.snapshot_interval_s - (time.time() - asked_s))
    finally:
        post.dispatch.send(lookout.part(), lookout)


def fetch_one(source: str) -> Image:
    with _client() as client:
        return _snapshot(client, httpx.URL(source))


@contextmanager
def _client() -> Iterator[httpx.Client]:
    try:
        with httpx.Client(timeout=TIMEOUT_S, trust_env=False) as client:
            yield client
    except httpx.InvalidURL:  # its own text may hold part of the password
        raise ServerError("its address is not valid; write / and # in a password as %2F and %23") from None
    except httpx.HTTPError as error:
        raise ServerError(f"cannot fetch its picture: {error}") from None


def _snapshot(client: httpx.Client, url: httpx.URL) -> Image:
    body, deadline_s = bytearray(), time.monotonic() + TIMEOUT_S
    with client.stream("GET", url) as response:
        if response.headers.get("WWW-Authenticate", "").lower().startswith("digest") and client.auth is None:
            client.auth = httpx.DigestAuth(url.username, url.password)
            return _snapshot(client, url)
        if not response.is_success:
            raise ServerError(f"it answered {response.status_code} {response.reason_phrase}")
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_BYTES or time.monotonic() > deadline_s:
                raise ServerError("its answer does not end; give the address of a snapshot, not of a stream")
    image = cv2.imdecode(np.frombuffer(body, np.uint8), cv2.IMREAD_COLOR) if body else None
    if image is None:
        raise ServerError("its answer is not a picture")
    return cast(Image, image)
