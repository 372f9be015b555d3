"""Saves and loads the record with COPY, a file for each table.

It does not use pg_dump, whose version would have to match the server's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zipfile import ZipFile

from psycopg import sql

from trapnest import store
from trapnest.errors import InputError
from trapnest.store.schema import Connection, migrations

_BLOCK_BYTES = 1 << 20  # compressing row by row would be slow
_STORED_COLUMNS = """
    SELECT relname, array_agg(attname::text ORDER BY attnum)
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
    WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' AND relname <> 'schema_versions'
        AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY relname ORDER BY relname"""
_SEQUENCES = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema()"
_FOREIGN_KEYS = """
    SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint
    WHERE contype = 'f' AND connamespace = current_schema()::regnamespace"""
# A sequence never goes backwards, since other systems remember the ids that were given after the backup.
_ADVANCE_SEQUENCE = "SELECT setval(s, greatest(nextval(s), %s)) FROM CAST(quote_ident(%s) AS regclass) AS s"


def begin_snapshot(connection: Connection) -> None:
    """Makes this connection see the database as it is now, whatever is written later."""
    connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    _schema_version(connection)  # Postgres takes the snapshot at the first query, not at BEGIN


def save_tables(connection: Connection, archive: ZipFile) -> dict[str, Any]:
    """Writes every table into the archive, and returns the part of the manifest that `load_tables` needs."""
    tables: dict[str, list[str]] = dict(connection.execute(_STORED_COLUMNS).fetchall())
    for table, columns in tables.items():
        _save_table(connection, archive, table, columns)
    sequences: dict[str, int | None] = dict(connection.execute(_SEQUENCES).fetchall())
    return {"version": _schema_version(connection), "tables": tables, "sequences": sequences}


def require_known_schema(version: int) -> None:
    if version > max(migrations()):
        raise InputError(f"A newer Trapnest made this backup (schema {version}). Upgrade Trapnest to restore it")


def load_tables(connection: Connection, archive: ZipFile, saved: dict[str, Any]) -> None:
    """Replaces the record. Call it within a transaction.

    An older backup is loaded into the schema of its day, and then migrated.
    """
    store.migrate(connection)
    if saved["version"] != _schema_version(connection):
        _recreate_schema(connection, saved["version"])
    with _without_foreign_keys(connection):
        for table, columns in saved["tables"].items():
            _load_table(connection, archive, table, columns)
    for sequence, value in saved["sequences"].items():
        connection.execute(_ADVANCE_SEQUENCE, [value, sequence])
    store.migrate(connection)
    connection.execute("ANALYZE")


def _recreate_schema(connection: Connection, version: int) -> None:
    (name,) = next(connection.execute("SELECT current_schema()"))
    recreate = sql.SQL("DROP SCHEMA IF EXISTS reports, {0} CASCADE; CREATE SCHEMA {0}")
    connection.execute(recreate.format(sql.Identifier(name)))
    store.migrate(connection, last=version)


@contextmanager
def _without_foreign_keys(connection: Connection) -> Iterator[None]:
    """Lets tables be loaded in any order. After an error, the transaction's rollback brings the keys back."""
    foreign_keys = connection.execute(_FOREIGN_KEYS).fetchall()
    for table, name, _ in foreign_keys:
        connection.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}".encode())
    yield
    for table, name, definition in foreign_keys:
        connection.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}".encode())


def _save_table(connection: Connection, archive: ZipFile, table: str, columns: list[str]) -> None:
    with (
        connection.cursor().copy(_copy_statement(table, columns) + sql.SQL("TO STDOUT")) as rows,
        archive.open(f"tables/{table}", "w", force_zip64=True) as file,
    ):
        block = bytearray()
        for row in rows:
            block += row
            if len(block) > _BLOCK_BYTES:
                file.write(block)
                block.clear()
        file.write(block)


def _load_table(connection: Connection, archive: ZipFile, table: str, columns: list[str]) -> None:
    """Replaces a table's rows with its triggers off, since the backup already holds all that they wrote."""
    name = sql.Identifier(table)
    connection.execute(sql.SQL("ALTER TABLE {0} DISABLE TRIGGER USER; TRUNCATE {0}").format(name))
    with (
        connection.cursor().copy(_copy_statement(table, columns) + sql.SQL("FROM STDIN")) as rows,
        archive.open(f"tables/{table}") as file,
    ):
        while block := file.read(_BLOCK_BYTES):
            rows.write(block)
    connection.execute(sql.SQL("ALTER TABLE {} ENABLE TRIGGER USER").format(name))


def _copy_statement(table: str, columns: list[str]) -> sql.Composed:
    column_list = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) ").format(sql.Identifier(table), column_list)


def _schema_version(connection: Connection) -> int:
    (version,) = next(connection.execute("SELECT max(version) FROM schema_versions"))
    return int(version)
