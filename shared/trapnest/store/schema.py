"""Connects to Postgres and migrates it. A released migration is never edited: add a file with the next number."""

from importlib.resources import files

import psycopg
from psycopg.rows import TupleRow

from trapnest.errors import ServerError, redact

Connection = psycopg.Connection[TupleRow]

CONNECT_TIMEOUT_S = 5  # callers try again, or tell the user
_MIGRATION_LOCK = 0x7472_6170  # any number that no other program on this database uses


def connect(url: str) -> Connection:
    """Returns a connection in autocommit mode, or raises an error that hides the password."""
    try:
        return psycopg.connect(url, autocommit=True, connect_timeout=CONNECT_TIMEOUT_S)
    except psycopg.ProgrammingError:  # its words are left out, since they may quote the password
        advice = "Write postgresql://user:password@host/database, with % in a password as %25"
        raise ServerError(f"Cannot use Postgres at {redact(url)}: the address is not valid. {advice}") from None
    except psycopg.Error as error:
        cause = str(error).splitlines()[0]
        raise ServerError(redact(f"Cannot use Postgres at {url}: {cause}")) from None


def migrations() -> dict[int, bytes]:
    """Returns each migration's SQL by its version, in order."""
    scripts = {}
    for file in (files("trapnest.store") / "migrations").iterdir():
        version = int(file.name.partition("_")[0])
        scripts[version] = file.read_bytes()
    return dict(sorted(scripts.items()))


def migrate(connection: Connection, last: int | None = None) -> None:
    """Applies the missing migrations, all or none, up to the version `last`. Several services may call it at once."""
    scripts = migrations()
    last = last or max(scripts)
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
        applied = _applied_versions(connection)
        unknown = applied - scripts.keys()
        if unknown:
            raise ServerError(
                f"A newer Trapnest wrote this database (schema {max(unknown)}). Upgrade Trapnest to open it"
            )
        for version, script in scripts.items():
            if version not in applied and version <= last:
                connection.execute(script)
                connection.execute("INSERT INTO schema_versions (version) VALUES (%s)", [version])


def _applied_versions(connection: Connection) -> set[int]:
    connection.execute(
        "CREATE TABLE IF NOT EXISTS schema_versions (version int PRIMARY KEY, applied timestamptz DEFAULT now())"
    )
    return {version for (version,) in connection.execute("SELECT version FROM schema_versions")}
