"""The change feed, and the login for the SQL views."""

import secrets
from datetime import datetime
from typing import Annotated, get_args

import fastapi
from fastapi import APIRouter
from psycopg import errors, sql
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from trapnest.site.destinations import Kind
from trapnest.store.changes import number_changes, read_changes
from trapnest_api.accounts.access import admin
from trapnest_api.context import AppContextDep
from trapnest_api.database import Row
from trapnest_api.filters import MAX_PAGE
from trapnest_api.refusals import Refusal

router = APIRouter(tags=["changes"])

_FOLLOWING = """SELECT position, time, kind, key FROM changes
    WHERE position > %(cursor)s AND position <= %(head)s AND kind = ANY(%(kind)s) ORDER BY position LIMIT %(limit)s"""
_HEAD = "SELECT max(position) AS head, EXISTS (SELECT FROM unnumbered_changes) AS more FROM changes"
_READER = """ALTER ROLE {role} LOGIN PASSWORD {password} CONNECTION LIMIT 10;
    ALTER ROLE {role} SET default_transaction_read_only = on;
    ALTER ROLE {role} SET search_path = reports;
    ALTER ROLE {role} SET statement_timeout = '5min';
    ALTER ROLE {role} SET idle_in_transaction_session_timeout = '5min';
    GRANT USAGE ON SCHEMA reports TO {role};
    GRANT SELECT ON ALL TABLES IN SCHEMA reports TO {role};
    ALTER DEFAULT PRIVILEGES IN SCHEMA reports GRANT SELECT ON TABLES TO {role}"""


class Following(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cursor: int = Field(0, ge=0, lt=1 << 62, description="The `next` of the page before; 0 gives the whole record")
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    kind: list[Kind] = Field(list(get_args(Kind)), max_length=10)


class ChangeRow(BaseModel):
    position: int
    type: str = Field(description="Such as visit.recorded; see docs/guides/integrations.md")
    timestamp: datetime
    data: dict[str, JsonValue] = Field(description="The thing as it stands now")


class Changes(BaseModel):
    items: list[ChangeRow]
    next: int = Field(description="Keep it, and pass it as `cursor` next time. It never expires")
    more: bool = Field(description="Whether to ask again at once")


class ReportsLogin(BaseModel):
    host: str = Field(description="As the office reaches it")
    port: int
    database: str
    user: str
    password: str


@router.get("/changes", summary="All that has changed since a cursor", response_model=Changes)
def changes(wanted: Annotated[Following, fastapi.Query()], office: AppContextDep) -> Row:
    """Each thing comes once, as it stands, and again whenever it changes. No change is ever passed over."""
    with office.database.pool.connection() as connection:
        number_changes(connection)
        (feed,) = connection.execute(_HEAD)
        found = read_changes(connection, _FOLLOWING, vars(wanted) | feed, office.site.timezone)
    full = len(found) == wanted.limit
    return {
        "items": [change.body() | {"position": change.position} for change in found],
        "next": found[-1].position if full else feed["head"] or 0,
        "more": full or feed["more"],
    }


@router.post("/reports/login", summary="Issue the Postgres login for the views", dependencies=[admin])
def issue_login(office: AppContextDep) -> ReportsLogin:
    """It can read the schema `reports` and nothing else. Its earlier password stops working."""
    password = secrets.token_hex(16)
    with office.database.transaction() as connection:
        server = connection.info
        user = f"{server.dbname[:50]}_reports"
        hashed = connection.pgconn.encrypt_password(password.encode(), user.encode(), b"scram-sha-256").decode()
        try:
            connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [user])
            if not connection.execute("SELECT FROM pg_roles WHERE rolname = %s", [user]).rowcount:
                connection.execute(sql.SQL("CREATE ROLE {}").format(sql.Identifier(user)))
            connection.execute(sql.SQL(_READER).format(role=sql.Identifier(user), password=hashed))
        except errors.InsufficientPrivilege:
            text = (
                "Trapnest's Postgres user may not create logins. docs/guides/integrations.md has the SQL for its owner"
            )
            raise Refusal(409, "no_roles", text) from None
        return ReportsLogin(host=server.host, port=server.port, database=server.dbname, user=user, password=password)
