"""What the routes that give a JPEG have in common."""

from typing import Any

from fastapi import Response

from trapnest_api.refusals import Refusal

JPEG_ROUTE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}
"""The keyword arguments that describe such a route in the OpenAPI document."""


def stored_jpeg_response(content: bytes | None) -> Response:
    """Answers with a picture from the database. It never changes, so the browser may keep it."""
    if content is None:
        raise no_such_picture()
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def no_such_picture() -> Refusal:
    return Refusal(404, "no_picture", "There is no such picture. Old ones are dropped")
