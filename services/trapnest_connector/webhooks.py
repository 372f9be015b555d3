"""Posts changes as the Standard Webhooks specification says."""

import hashlib
import hmac
import time
from base64 import b64encode

import orjson

from trapnest.site.destinations import Webhook
from trapnest.store.changes import RecordChange
from trapnest_connector.retries import Undelivered
from trapnest_connector.web import Web

GONE = 410


def signed_headers(key: bytes, body: bytes, now_s: float) -> dict[str, str]:
    """The id follows from the body, so it is the same for each attempt, and never the same for other news."""
    identity, stamp = f"msg_{hashlib.sha256(body).hexdigest()[:32]}", str(int(now_s))
    signature = hmac.digest(key, f"{identity}.{stamp}.".encode() + body, "sha256")
    return {
        "webhook-id": identity,
        "webhook-timestamp": stamp,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }


class WebhookSender:
    def __init__(self, webhook: Webhook) -> None:
        self._key, self._web = webhook.key, Web(webhook.url)

    def send(self, change: RecordChange) -> None:
        body = orjson.dumps(change.body())
        headers = signed_headers(self._key, body, time.time()) | {"Content-Type": "application/json"}
        answer = self._web.ask("POST", (self._web.path or "/") + self._web.query, body, headers)
        if answer.status == GONE:
            raise Undelivered("It answered 410 Gone, which asks for no more", gone=True)
        if not answer.ok:
            raise answer.refusal()

    def close(self) -> None:
        self._web.close()
