"""Accounts and API tokens. The site's token makes the first admin, so there is no default password."""

import secrets
from datetime import datetime
from typing import Annotated

import psycopg
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, StringConstraints

from trapnest_api.accounts import keys, passwords, sessions
from trapnest_api.accounts.access import Anyone, Cookie, admin
from trapnest_api.accounts.keys import SITE_TOKEN, Person, Role
from trapnest_api.context import AppContextDep
from trapnest_api.database import Connection, Query, Row, Serial
from trapnest_api.listing import local
from trapnest_api.refusals import Refusal

router = APIRouter(tags=["accounts"])
router.include_router(sessions.router)

SHORTEST_PASSWORD = 10
MAX_TOKENS = 100

AccountName = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=64, pattern=r"^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._@'-]*$")
]
Password = Annotated[str, Field(min_length=SHORTEST_PASSWORD, max_length=256)]


class Account(BaseModel):
    name: str
    role: Role
    created: datetime


class NewAccount(BaseModel):
    name: AccountName
    role: Role
    password: Password


class AccountChange(BaseModel):
    role: Role | None = None
    password: Password | None = Field(None, description="Setting one signs the account out everywhere")


class PasswordChange(BaseModel):
    current: sessions.Typed
    new: Password


class NewToken(BaseModel):
    label: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    role: Role = Field("viewer", description="No higher than your own")


class Token(NewToken):
    id: int
    account: str
    created: datetime


class IssuedToken(Token):
    token: str = Field(description="Shown this once")


@router.get("/accounts", summary="Every account", response_model=list[Account], dependencies=[admin])
def accounts(office: AppContextDep) -> list[Row]:
    return [
        local(row, office.site.zone) for row in office.database.rows(Query("SELECT * FROM accounts ORDER BY name", {}))
    ]


@router.post("/accounts", summary="Add an account", status_code=201, response_model=Account, dependencies=[admin])
def add_account(new: NewAccount, office: AppContextDep) -> Row:
    sql = "INSERT INTO accounts (name, role, password) VALUES (%(name)s, %(role)s, %(password)s) RETURNING *"
    try:
        (added,) = office.database.rows(Query(sql, vars(new) | {"password": passwords.hashed(new.password)}))
    except psycopg.errors.UniqueViolation:
        raise Refusal(409, "account_exists", f"{new.name} has an account already", name=new.name) from None
    return local(added, office.site.zone)


@router.patch("/accounts/{name}", summary="Change a role or reset a password", status_code=204, dependencies=[admin])
def change_account(name: AccountName, change: AccountChange, office: AppContextDep) -> None:
    password = change.password and passwords.hashed(change.password)
    with office.database.transaction() as connection:
        _check_change(connection, name, stays_admin=change.role in (None, "admin"))
        connection.execute(
            "UPDATE accounts SET role = coalesce(%s, role), password = coalesce(%s, password) WHERE name = %s",
            [change.role, password, name],
        )
        if password:
            connection.execute("DELETE FROM sessions WHERE account = %s", [name])


@router.delete("/accounts/{name}", summary="Remove an account and its tokens", status_code=204, dependencies=[admin])
def remove_account(name: AccountName, office: AppContextDep) -> None:
    with office.database.transaction() as connection:
        _check_change(connection, name, stays_admin=False)
        connection.execute("DELETE FROM accounts WHERE name = %s", [name])


def _check_change(connection: Connection, name: str, *, stays_admin: bool) -> None:
    roles = {row["name"]: row["role"] for row in connection.execute("SELECT name, role FROM accounts FOR UPDATE")}
    if name not in roles:
        raise Refusal(404, "no_account", "There is no such account")
    if not stays_admin and [other for other, role in roles.items() if role == "admin"] == [name]:
        raise Refusal(409, "last_admin", "This is the only admin. Make another first")


@router.put("/password", summary="Change your own password, and end your other sessions", status_code=204)
def change_password(
    change: PasswordChange, person: Anyone, cookie: Cookie, request: Request, office: AppContextDep
) -> None:
    sessions.checked_account(request, office, _account_of(person), change.current)
    values = {
        "name": person.name,
        "password": passwords.hashed(change.new),
        **keys.session_digests(office, cookie or ""),
    }
    with office.database.transaction() as connection:
        connection.execute("UPDATE accounts SET password = %(password)s WHERE name = %(name)s", values)
        connection.execute(f"DELETE FROM sessions WHERE account = %(name)s AND NOT {keys.THIS_SESSION}", values)


_WITHIN_REACH = "(%(role)s = 'admin' OR account = %(name)s AND role <= %(role)s::account_role)"


@router.get("/tokens", summary="Your API tokens; an admin sees everyone's", response_model=list[Token])
def tokens(person: Anyone, office: AppContextDep) -> list[Row]:
    found = office.database.rows(Query(f"SELECT * FROM api_tokens WHERE {_WITHIN_REACH} ORDER BY id", person._asdict()))
    return [local(row, office.site.zone) for row in found]


@router.post("/tokens", summary="Make an API token", status_code=201, response_model=IssuedToken)
def add_token(new: NewToken, person: Anyone, office: AppContextDep) -> Row:
    if not person.may(new.role):
        raise Refusal(403, f"needs_{new.role}", "A token's role can be no higher than your own")
    secret, account = f"tn_{secrets.token_urlsafe(32)}", _account_of(person)
    sql = f"""INSERT INTO api_tokens (digest, account, label, role) SELECT %(digest)s, %(account)s, %(label)s, %(role)s
              WHERE (SELECT count(*) FROM api_tokens WHERE account = %(account)s) < {MAX_TOKENS} RETURNING *"""
    values = vars(new) | {"digest": keys.digest(office, secret, account), "account": account}
    if not (added := office.database.one(Query(sql, values))):
        raise Refusal(409, "too_many_tokens", f"An account may have {MAX_TOKENS} tokens. Revoke one", n=MAX_TOKENS)
    return local(added, office.site.zone) | {"token": secret}


@router.delete("/tokens/{id}", summary="Revoke an API token", status_code=204)
def revoke_token(id: Serial, person: Anyone, office: AppContextDep) -> None:
    sql = f"DELETE FROM api_tokens WHERE id = %(id)s AND {_WITHIN_REACH} RETURNING id"
    if not office.database.one(Query(sql, person._asdict() | {"id": id})):
        raise Refusal(404, "no_token", "There is no such token")


def _account_of(person: Person) -> str:
    if person.name == SITE_TOKEN:
        raise Refusal(409, "no_own_account", "The site's token is not an account. Make an account and sign in to it")
    return person.name
