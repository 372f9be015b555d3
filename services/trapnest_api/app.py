"""Wires the areas, the office, the guards and the pages together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from trapnest_api import counter_post
from trapnest_api import routes as record
from trapnest_api.accounts import routes as accounts
from trapnest_api.accounts.access import usual_role
from trapnest_api.accounts.attempts import Attempts
from trapnest_api.context import AppContext
from trapnest_api.guards import Guard
from trapnest_api.refusals import Problem, add_error_handlers

AREAS = (
    "setup",
    "pictures",
    "barn",
    "review",
    "collection",
    "flock",
    "hatching",
    "records",
    "alerts",
    "exports",
    "teach",
    "sensors",
    "wildlife",
    "deliveries",
    "changes",
    "operations",
)
"""Each is a package whose `routes` has a `router`, and may have a `start(office)` that runs before any request."""


def create_app(office: AppContext) -> FastAPI:
    areas = [import_module(f"trapnest_api.{area}.routes") for area in AREAS]

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        office, app.state.attempts = app.state.office, Attempts()
        with office.database.pool:
            for area in (*areas, counter_post):
                if hasattr(area, "start"):
                    area.start(office)
            with office.at_work():
                yield

    # FastAPI's own documentation pages load scripts from another host, and barns are offline.
    app = FastAPI(title="Trapnest", version=version("trapnest"), lifespan=lifespan, openapi_url=None)
    app.state.office = office
    refusals: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem}, 503: {"model": Problem}}
    app.include_router(accounts.router, prefix="/api/v1", responses=refusals)
    for router in (_document(app), *(area.router for area in areas), record.router):
        app.include_router(router, prefix="/api/v1", dependencies=[Depends(usual_role)], responses=refusals)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    app.add_middleware(Guard)
    add_error_handlers(app)
    return app


def _document(app: FastAPI) -> APIRouter:
    router = APIRouter(tags=["record"])
    router.get("/openapi.json", summary="This document")(app.openapi)
    return router
