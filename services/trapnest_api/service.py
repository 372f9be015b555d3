"""The api service: migrates the database, then serves the API and the pages with uvicorn."""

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

MIN_TOKEN_LENGTH = 16
MAX_CONNECTIONS = 400  # with the limit on a body, this bounds the memory that strangers can take
SHUTDOWN_TIMEOUT_S = 3  # how long a running download may delay a shutdown


def run(service: Service[ApiSettings]) -> None:
    settings = service.settings
    if len(settings.token) < MIN_TOKEN_LENGTH:
        raise InputError(f"TRAPNEST_TOKEN is too easy to guess. Use at least {MIN_TOKEN_LENGTH} random characters")
    with store.connect(settings.postgres_url) as connection:
        store.migrate(connection)
        stored = latest_site(connection)
    context = AppContext(
        site=stored.site if stored else service.site,
        database=Database(settings.postgres_url),
        token=settings.token,
        data=settings.data,
        site_file=settings.site,
        mqtt_url=settings.mqtt_url,
        client_name=service.client_name,
        site_key=settings.site_key,
        trainer_on_demand=bool(settings.trainer),
    )
    config = uvicorn.Config(
        create_app(context),
        log_config=None,
        log_level="warning",
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_S,
        limit_concurrency=MAX_CONNECTIONS,
    )
    with _open_listener(settings.api_host, settings.api_port) as listener:
        uvicorn.Server(config).run([listener])


def _open_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise ServerError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another address") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
