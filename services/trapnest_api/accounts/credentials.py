"""Issues and checks the secrets of sessions and API tokens.

Only their HMAC digests are stored, so that a copy of the database lets nobody in.
"""

import hashlib
import hmac
import secrets
from datetime import timedelta

from trapnest_api.accounts import queries
from trapnest_api.accounts.queries import SessionDigests
from trapnest_api.accounts.roles import SITE_TOKEN_HOLDER, Principal
from trapnest_api.context import AppContext

SESSION_LIFETIME = timedelta(days=30)
SECRET_BYTES = 32


def account_digest(secret: str) -> bytes:
    """Returns the digest of an API token, or of a session that belongs to an account."""
    return hmac.digest(b"", secret.encode(), hashlib.sha256)


def session_digests(context: AppContext, secret: str) -> SessionDigests:
    """A session opened with the site's token is keyed with that token, so that changing the token ends the session."""
    site_digest = hmac.digest(context.token.encode(), secret.encode(), hashlib.sha256)
    return SessionDigests(account_digest(secret), site_digest)


def is_site_token(context: AppContext, secret: str) -> bool:
    return secrets.compare_digest(secret.encode(), context.token.encode())


def new_api_token() -> str:
    return f"tn_{secrets.token_urlsafe(SECRET_BYTES)}"


def open_session(context: AppContext, principal: Principal) -> str:
    """Stores a new session, and returns the secret for its cookie."""
    secret = secrets.token_urlsafe(SECRET_BYTES)
    digests = session_digests(context, secret)
    if principal.has_account:
        queries.insert_session(context.database, digests.account_digest, principal.name, SESSION_LIFETIME)
    else:
        queries.insert_session(context.database, digests.site_digest, None, SESSION_LIFETIME)
    return secret


def authenticate_session(context: AppContext, secret: str) -> Principal | None:
    owner = queries.session_owner(context.database, session_digests(context, secret))
    if owner is None:
        return None
    if not owner["name"]:
        return SITE_TOKEN_HOLDER
    return Principal(**owner)


def authenticate_token(context: AppContext, secret: str) -> Principal | None:
    if is_site_token(context, secret):
        return SITE_TOKEN_HOLDER
    owner = queries.token_owner(context.database, account_digest(secret))
    if owner is None:
        return None
    return Principal(**owner)
