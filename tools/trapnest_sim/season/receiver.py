"""Runs a webhook's receiver on this machine, so that the demo has deliveries to show."""

import secrets
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from trapnest.atomic_file import atomic_write


class _DiscardingHandler(BaseHTTPRequestHandler):
    """Accepts every POST and throws it away."""

    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(204)
        self.end_headers()


@contextmanager
def simulated_webhook_receiver(site_file: Path) -> Iterator[None]:
    """Adds a webhook to the site file, and answers it until the block ends."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _DiscardingHandler) as server:
        secret = f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"
        webhook = {"url": f"http://127.0.0.1:{server.server_port}/simulated", "secret": secret}
        site = yaml.safe_load(site_file.read_text())
        site["webhooks"] = [webhook]
        with atomic_write(site_file) as file:
            file.write(yaml.safe_dump(site, sort_keys=False).encode())
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
