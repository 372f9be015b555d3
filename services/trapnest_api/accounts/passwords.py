"""Hashes and verifies passwords with Argon2id. Each hash carries its own parameters."""

import secrets
import threading
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)  # OWASP's minimum, to suit a small box
_HASHING_SLOTS = threading.Semaphore(2)  # bounds the memory and cores that a flood of sign-ins can take


def hash_password(password: str) -> str:
    with _HASHING_SLOTS:
        return _HASHER.hash(password)


def verify_password(password: str, password_hash: str | None) -> bool:
    """Returns whether the password is right. With no hash it takes as long, so that the time gives no name away."""
    if not password_hash:
        password_hash = _dummy_hash()
    try:
        with _HASHING_SLOTS:
            return _HASHER.verify(password_hash, password)
    except VerificationError:
        return False


@cache
def _dummy_hash() -> str:
    return hash_password(secrets.token_urlsafe())
