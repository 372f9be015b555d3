from hashlib import sha256

from trapnest.store.schema import migrations

# For each release: its last migration, and the SHA-256 of all its migrations in order.
RELEASED = {10: "77f3cac2a667d473e592e5548a9fcd37a23ede5052f39bd51f1d65f12e9d614c"}


def test_no_released_migration_has_been_edited():
    for last, digest in RELEASED.items():
        released = b"".join(script for version, script in migrations().items() if version <= last)
        assert sha256(released).hexdigest() == digest
