"""Signing in and out."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from trapnest.site.model import Species
from trapnest_api.accounts import keys, passwords
from trapnest_api.accounts.access import COOKIE, Anyone, Cookie, require_our_pages
from trapnest_api.accounts.attempts import Attempts
from trapnest_api.accounts.keys import SESSION_LIFE, SITE_TOKEN, Person, Role
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.refusals import Refusal

router = APIRouter()

Typed = Annotated[str, Field(max_length=256)]


class SignIn(BaseModel):
    name: Typed = ""
    password: Typed = ""
    token: Typed = Field("", description="The site's token, instead of a name and password")


class Session(BaseModel):
    name: str
    role: Role
    has_account: bool = Field(description="False for the site's token")
    needs_admin: bool = Field(description="True until the first admin is made")
    timezone: str
    species: Species
    barns: list[str]
    now: datetime


@router.post("/session", summary="Sign in, for a cookie", dependencies=[Depends(require_our_pages)])
def sign_in(given: SignIn, request: Request, response: Response, office: AppContextDep) -> Session:
    if given.token:
        with counted(request, SITE_TOKEN):
            if not keys.is_site_token(office, given.token.strip()):
                raise Refusal(401, "wrong_token", "That is not this site's token. It is in runtime.json")
        person = Person(SITE_TOKEN, "admin")
    else:
        account = checked_account(request, office, given.name, given.password)
        person = Person(account["name"], account["role"])
    with office.database.transaction() as connection:
        secret = keys.open_session(office, connection, None if given.token else person.name)
    life_s, secure = int(SESSION_LIFE.total_seconds()), request.url.scheme == "https"
    response.set_cookie(COOKIE, secret, life_s, secure=secure, httponly=True, samesite="strict")
    return session(person, office)


@router.get("/session", summary="Who is signed in, and on what farm")
def session(person: Anyone, office: AppContextDep) -> Session:
    site = office.site
    return Session(
        name=person.name,
        role=person.role,
        has_account=person.name != SITE_TOKEN,
        needs_admin=not office.database.one(Query("SELECT 1 FROM accounts WHERE role = 'admin' LIMIT 1", {})),
        timezone=site.timezone,
        species=site.species,
        barns=[barn.id for barn in site.barns],
        now=datetime.now(site.zone),
    )


@router.delete("/session", summary="Sign out", status_code=204)
def sign_out(_: Anyone, cookie: Cookie, response: Response, office: AppContextDep) -> None:
    with office.database.transaction() as connection:
        connection.execute(
            f"DELETE FROM sessions WHERE {keys.THIS_SESSION}", keys.session_digests(office, cookie or "")
        )
    response.delete_cookie(COOKIE)


def checked_account(request: Request, office: AppContext, name: str, password: str) -> Row:
    sql = "SELECT * FROM accounts WHERE lower(name) = lower(%(name)s)"
    account = office.database.one(Query(sql, {"name": name.strip()}))
    with counted(request, (account["name"] if account else name.strip()).lower()):
        if not passwords.matches(password, account["password"] if account else None) or not account:
            raise Refusal(401, "wrong_password", "That name and password do not match")
    return account


@contextmanager
def counted(request: Request, name: str) -> Iterator[None]:
    """Counts an attempt against the limits, unless it ends well."""
    attempts: Attempts = request.app.state.attempts
    address = request.client.host if request.client else ""
    if wait_s := attempts.wait_s(name, address, time.monotonic()):
        minutes = math.ceil(wait_s / 60)
        refusal = Refusal(429, "too_many_attempts", f"Too many wrong attempts. Wait {minutes} min", minutes=minutes)
        raise refusal.with_headers({"Retry-After": str(math.ceil(wait_s))})
    yield
    attempts.succeeded(name, address)
