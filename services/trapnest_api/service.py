"""Serve the API and the pages."""

import socket

import uvicorn

from trapnest import store
from trapnest.errors import InputError, ServerError
from trapnest.service import Service
from trapnest.settings import ApiSettings
from trapnest.store.sites import latest_site
from trapnest_api.app import create_app
from trapnest_api.context import AppContext
from trapnest_api.database import Database

SHORTEST_TOKEN = 16
MAX_CONNECTIONS = 400  # with the limit on a body, this bounds the memory that strangers can take


def run(service: Service[ApiSettings]) -> None:
    token, postgres_url = service.settings.token, service.settings.postgres_url
    if len(token) < SHORTEST_TOKEN:
        raise InputError(f"TRAPNEST_TOKEN is too easy to guess. Use at least {SHORTEST_TOKEN} random characters")
    with store.connect(postgres_url) as connection:
        store.migrate(connection)
        site = edition.site if (edition := latest_site(connection)) else service.site
    data, site_file = service.settings.data, service.settings.site
    office = AppContext(
        site, Database(postgres_url), token, data, site_file, service.settings.mqtt_url, service.client_name
    )
    office.site_key, office.trainer_on_demand = service.settings.site_key, bool(service.settings.trainer)
    app = create_app(office)
    config = uvicorn.Config(
        app, log_config=None, log_level="warning", timeout_graceful_shutdown=3, limit_concurrency=MAX_CONNECTIONS
    )
    with _listen(service) as listener:
        uvicorn.Server(config).run([listener])


def _listen(service: Service[ApiSettings]) -> socket.socket:
    host, port = service.settings.api_host, service.settings.api_port
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise ServerError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another address") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
