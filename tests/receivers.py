"""Stand-ins for the systems that the connector feeds, on loopback."""

import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from standardwebhooks import Webhook

SECRET = "whsec_" + "c3RyYXcgYW5kIGZlYXRoZXJzIGFuZCBlZ2dz"


@contextmanager
def serving(answer):
    """Runs an HTTP server and yields its address. `answer(request, body)` returns a status, a document and headers."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle_request(self):
            status, document, *headers = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            content = json.dumps(document).encode() if document else b""
            self.send_response(status)
            for header in (("Content-Length", len(content)), *headers):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PATCH = do_DELETE = handle_request

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Receiver:
    """Verifies each delivery with the official library, and answers with `status`."""

    def __init__(self, status=204):
        self.status = status
        self.attempts = []
        self.taken = []
        self.awake = threading.Event()
        self.awake.set()

    def __call__(self, request, body):
        self.awake.wait()
        message = Webhook(SECRET).verify(body, dict(request.headers))
        status = self.status(message) if callable(self.status) else self.status
        self.attempts.append((request.headers["webhook-id"], time.monotonic()))
        if status < 300:
            self.taken.append(message)
        return status, None

    def latest(self, kind="visit"):
        return {message["data"]["id"]: message for message in self.taken if message["type"].startswith(kind)}


class FarmOS:
    """A farmOS server. It refuses what farmOS's documents and Drupal's JSON:API say that they refuse."""

    FIELDS = {  # noqa: RUF012
        "asset--animal": {"name", "sex", "birthdate", "id_tag", "animal_type", "parent"},
        "log--harvest": {"name", "timestamp", "status", "flag", "notes", "asset", "quantity"},
        "quantity--standard": {"measure", "value", "label", "units"},
        "taxonomy_term--animal_type": {"name"},
        "taxonomy_term--unit": {"name"},
    }

    def __init__(self, version):
        self.version = version
        self.token = "first"
        self.resources = {}
        self.revisions = {}
        self.loses_answers = 0

    def all(self, kind):
        return [stored for (known, _), stored in self.resources.items() if known == kind]

    def harvests(self):
        """Each log's animal and count, by the revision of its quantity that it refers to."""
        return sorted(
            (
                "".join(self.resources[link["type"], link["id"]]["name"] for link in log["asset"]),
                self.revisions[log["quantity"][0]["meta"]["target_revision_id"]]["value"]["numerator"],
            )
            for log in self.all("log--harvest")
        )

    def __call__(self, request, body):
        url = urlsplit(request.path)
        if url.path == "/oauth/token":
            form = parse_qs(body.decode())
            known = form["grant_type"] == ["client_credentials"] and form["client_secret"] == ["open sesame"]
            return (200, {"access_token": self.token}) if known else (401, {"error": "invalid_client"})
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, None
        if url.path == "/api":
            return 200, {"meta": {"farm": {"version": self.version}}}
        _, _, entity, bundle, *identity = url.path.split("/")
        kind = f"{entity}--{bundle}"
        if request.command == "GET" and not identity:
            named = parse_qs(url.query)["filter[name]"]
            return 200, {"data": [stored for stored in self.all(kind) if [stored["name"]] == named]}
        if identity and (kind, *identity) not in self.resources:
            return 404, None
        if request.command == "GET":
            return 200, {"data": self.resources[kind, *identity]}
        if request.command == "DELETE":
            del self.resources[kind, *identity]
            return 204, None
        if request.headers["Content-Type"] != "application/vnd.api+json":
            return 415, None
        return self._save(kind, json.loads(body)["data"], new=request.command == "POST")

    def _save(self, kind, resource, *, new):
        key = (kind, resource["id"])
        links = {k: v["data"] for k, v in resource.get("relationships", {}).items()}
        if new and key in self.resources:
            return 409, {"errors": [{"detail": "It exists already"}]}
        stored = self.resources.get(key, {}) | resource["attributes"] | links
        targets = [link for value in links.values() for link in (value if isinstance(value, list) else [value])]
        if any((link["type"], link["id"]) not in self.resources for link in targets):
            return 404, {"errors": [{"detail": "A related resource was not found"}]}
        if fault := self._fault(kind, stored):
            return 422, {"errors": [{"detail": fault}]}
        self.resources[key] = self.revisions[len(self.revisions) + 1] = stored | {"id": resource["id"]}
        if new and kind == "log--harvest" and self.loses_answers:
            self.loses_answers -= 1
            return 500, None
        attributes = {"drupal_internal__revision_id": len(self.revisions)}
        return 201 if new else 200, {"data": {"id": resource["id"], "attributes": attributes}}

    def _fault(self, kind, stored):
        archival = {"status" if self.version.startswith("3") else "archived"} if kind == "asset--animal" else set()
        if unknown := stored.keys() - self.FIELDS[kind] - archival - {"id"}:
            return f"There is no attribute {unknown}"
        if kind == "asset--animal" and not (stored.get("animal_type") and stored.get("sex") in (None, "F", "M")):
            return "An animal needs a type, and its sex is F or M"
        times = filter(None, (stored.get("timestamp"), stored.get("birthdate")))
        if not all(re.fullmatch(r"[\d-]{10}T[\d:]{8}[+-]\d\d:\d\d", time) for time in times):
            return "A bad time"
        return None
