"""Reads the site as the office keeps it. The api writes it; any of the office's services may read it."""

from typing import Any, NamedTuple

import psycopg
from psycopg.rows import tuple_row

from trapnest.site import Site


class SiteVersion(NamedTuple):
    """One version of the site. The highest is in force."""

    version: int
    site: Site


def latest_site(connection: psycopg.Connection[Any], *, agreed: bool = False) -> SiteVersion | None:
    """Returns the latest version, or with `agreed`, the latest on which the site file and the office agreed."""
    with connection.cursor(row_factory=tuple_row) as cursor:
        query = "SELECT version, site FROM site_versions WHERE agreed OR NOT %s ORDER BY version DESC LIMIT 1"
        row = cursor.execute(query, [agreed]).fetchone()
    if row is None:
        return None
    version, document = row
    return SiteVersion(version, Site.model_validate(document))
