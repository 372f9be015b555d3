"""Sessions and API tokens. Only their digests are stored, so that a copy of the database lets nobody in."""

import hashlib
import hmac
import secrets
from datetime import timedelta
from typing import Literal, NamedTuple

from trapnest_api.context import AppContext
from trapnest_api.database import Connection, Query

Role = Literal["viewer", "worker", "admin"]
ROLES: tuple[Role, ...] = ("viewer", "worker", "admin")
SITE_TOKEN = "(site token)"
"""Stands for a name in the record. No account's name may hold a bracket."""
SESSION_LIFE = timedelta(days=30)


class Person(NamedTuple):
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def digest(office: AppContext, secret: str, account: str | None) -> bytes:
    """A session opened with the site's token is bound to that token, so that changing it ends the session."""
    return hmac.digest(b"" if account else office.token.encode(), secret.encode(), hashlib.sha256)


def is_site_token(office: AppContext, secret: str) -> bool:
    return secrets.compare_digest(secret.encode(), office.token.encode())


def open_session(office: AppContext, connection: Connection, account: str | None) -> str:
    secret = secrets.token_urlsafe(32)
    connection.execute("DELETE FROM sessions WHERE expires < now()")
    connection.execute(
        "INSERT INTO sessions (digest, account, expires) VALUES (%s, %s, now() + %s)",
        [digest(office, secret, account), account, SESSION_LIFE],
    )
    return secret


def session_digests(office: AppContext, secret: str) -> dict[str, bytes]:
    return {"own": digest(office, secret, "anyone"), "site": digest(office, secret, None)}


THIS_SESSION = "(digest = %(own)s AND account IS NOT NULL OR digest = %(site)s)"


def session_holder(office: AppContext, secret: str) -> Person | None:
    sql = (
        f"SELECT name, role FROM sessions LEFT JOIN accounts ON name = account WHERE {THIS_SESSION} AND expires > now()"
    )
    found = office.database.one(Query(sql, session_digests(office, secret)))
    if found is None:
        return None
    return Person(**found) if found["name"] else Person(SITE_TOKEN, "admin")


def token_holder(office: AppContext, secret: str) -> Person | None:
    """A token has its own role or its owner's, whichever is lower."""
    if is_site_token(office, secret):
        return Person(SITE_TOKEN, "admin")
    sql = """SELECT name, least(t.role, a.role) AS role FROM api_tokens t JOIN accounts a ON name = account
             WHERE digest = %(own)s"""
    found = office.database.one(Query(sql, session_digests(office, secret)))
    return Person(**found) if found else None
