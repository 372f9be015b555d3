"""Serves the web app's static files, and the translations of coded sentences."""

import json
from functools import cache
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

STATIC_FOLDER = Path(__file__).parent / "static"


def add_pages(app: FastAPI) -> None:
    """Call it after the API's routes are added, since the static files take every other path."""
    app.add_route("/texts/zh.json", _serve_chinese_texts, include_in_schema=False)
    app.mount("/", StaticFiles(directory=STATIC_FOLDER, html=True))


def _serve_chinese_texts(_request: Request) -> Response:
    return Response(_chinese_texts(), media_type="application/json")


@cache
def _chinese_texts() -> bytes:
    """Merges all of `static/texts/*.zh.json`, since a browser cannot list a folder."""
    templates: dict[str, str] = {}
    for path in sorted(STATIC_FOLDER.glob("texts/*.zh.json")):
        templates |= json.loads(path.read_bytes())
    return json.dumps(templates, ensure_ascii=False).encode()
