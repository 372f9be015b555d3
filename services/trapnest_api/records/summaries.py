"""Keeps the summaries that pages read in step with the record, so that no page reads a season's visits.

Triggers note in `stale` what a change touches. Each step here takes some of that, and works it out again from the
record, so a summary cannot drift.
"""

import time
from collections.abc import Collection
from datetime import date, datetime, tzinfo

from trapnest.site import Site
from trapnest_api.alerts.birds import watch_birds
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Connection, Query
from trapnest_api.flock.register import changing
from trapnest_api.hatching.parents import settle_parents
from trapnest_api.records import places
from trapnest_api.records.layers import load_layers, store_traits
from trapnest_api.records.watch import midnight

RULES_VERSION = 1  # raise it when a trait's definition changes, and every summary is made again
STEP = 60  # birds, and nests: about a tenth of a second, which is how long a change to the flock may have to wait
SMALL_BACKLOG = 120  # a page waits for this much, so that it shows a change that was just made
_PATIENCE_S = 5
_EVERYTHING = 1 << 30


def catch_up(office: AppContext, within_s: float = float("inf")) -> None:
    deadline_s = time.monotonic() + within_s
    while time.monotonic() < deadline_s and backlog(office, 1) and not office.stopping.is_set():
        with changing(office) as connection:
            _step(connection, office.site)


def fresh(office: AppContextDep) -> None:
    """For a route that reads summaries. A small change can turn out large, as a day's first visit does."""
    deadline_s = time.monotonic() + _PATIENCE_S
    while 0 < backlog(office, SMALL_BACKLOG) < SMALL_BACKLOG and time.monotonic() < deadline_s:
        with changing(office) as connection:
            if _backlog(connection, SMALL_BACKLOG) < SMALL_BACKLOG:
                _step(connection, office.site)


def backlog(office: AppContext, at_most: int) -> int:
    with office.database.pool.connection() as connection:
        return _backlog(connection, at_most)


def _backlog(connection: Connection, at_most: int) -> int:
    return connection.execute("SELECT FROM stale LIMIT %s", [at_most]).rowcount


def follow_site(office: AppContext) -> None:
    """Another time zone or species changes every summary."""
    basis = f"{RULES_VERSION} {office.site.timezone} {office.site.species}"
    if office.database.rows(Query("SELECT site FROM summary_basis", {})) != [{"site": basis}]:
        with changing(office) as connection:
            connection.execute("DELETE FROM summary_basis")
            connection.execute("INSERT INTO summary_basis VALUES (%s)", [basis])
            mark_everything(connection, office.site.zone)


def mark_everything(connection: Connection, zone: tzinfo) -> None:
    days = connection.execute(
        """SELECT (start AT TIME ZONE %s)::date AS day FROM visits WHERE NOT retracted
        UNION SELECT day FROM earlier_eggs UNION SELECT day FROM laying_days""",
        [str(zone)],
    )
    mark_days(connection, [row["day"] for row in days], zone)
    connection.execute("INSERT INTO stale SELECT 'gap', quarter_hour(min(start)) FROM gaps HAVING count(*) > 0")
    connection.execute(
        """INSERT INTO stale SELECT 'band', tag FROM (SELECT DISTINCT tag FROM visits WHERE NOT retracted) heard
        WHERE tag IS NOT NULL"""
    )
    connection.execute(
        """INSERT INTO stale SELECT 'nest', barn || '/' || nest
        FROM (SELECT DISTINCT barn, nest FROM visits WHERE NOT retracted) visited"""
    )
    mark_birds(connection)


def mark_birds(connection: Connection) -> None:
    connection.execute("INSERT INTO stale SELECT 'bird', id FROM birds")


def mark_days(connection: Connection, days: Collection[date], zone: tzinfo) -> None:
    keys = [str(int(midnight(day, zone).timestamp())) for day in days]
    connection.execute("INSERT INTO stale SELECT 'time', unnest(%s::text[])", [keys])


def mark_open_gaps(office: AppContext) -> None:
    """They grow with no change to their rows."""
    with office.database.transaction() as connection:
        connection.execute(
            """INSERT INTO stale SELECT 'gap', quarter_hour(min(start)) FROM gaps
            WHERE "end" IS NULL AND NOT retracted HAVING count(*) > 0"""
        )


def _step(connection: Connection, site: Site) -> None:
    days, gap_days = (_days(_take(connection, kind, _EVERYTHING), site.zone) for kind in ("time", "gap"))
    if (days and places.sum_days(connection, days, site)) or gap_days:
        barns = places.watch_barns(connection, min(gap_days, default=date.max), site)
        connection.execute(
            """INSERT INTO stale SELECT 'bird', bird FROM traits WHERE season = 0 AND with_inferred AND %(any)s
            AND (places && %(barns)s::text[]
                OR NOT EXISTS (SELECT FROM unnest(places) p WHERE NOT starts_with(p, %(file)s)))
            AND bird IN (SELECT bird FROM bands)""",
            {"barns": list(barns), "any": bool(barns), "file": places.FILE},
        )
    if tags := _take(connection, "band", STEP):
        _sort_bands(connection, tags)
    places.sum_nests(connection, _take(connection, "nest", STEP), site)
    # While more bands wait, their wearers would only be worked out twice.
    if len(tags) < STEP and (ids := _take(connection, "bird", STEP)):
        settle_parents(connection, site, dams=ids)
        layers = load_layers(connection, ids, site)
        store_traits(connection, layers, site)
        watch_birds(connection, ids, layers, site)


def _take(connection: Connection, kind: str, at_most: int) -> set[str]:
    rows = connection.execute(
        """DELETE FROM stale WHERE kind = %(kind)s
        AND key = ANY(ARRAY(SELECT DISTINCT key FROM stale WHERE kind = %(kind)s ORDER BY key LIMIT %(limit)s))
        RETURNING key""",
        {"kind": kind, "limit": at_most},
    )
    return {row["key"] for row in rows}


def _days(moments_s: Collection[str], zone: tzinfo) -> set[date]:
    return {datetime.fromtimestamp(int(moment), zone).date() for moment in moments_s}


def _sort_bands(connection: Connection, tags: Collection[str]) -> None:
    """A band's visits are its wearers', or else they wait for a bird to be enrolled."""
    given = {"tags": list(tags)}
    connection.execute("INSERT INTO stale SELECT 'bird', bird FROM bands WHERE tag = ANY(%(tags)s)", given)
    connection.execute("DELETE FROM unknown_bands WHERE tag = ANY(%(tags)s)", given)
    connection.execute(
        """INSERT INTO unknown_bands SELECT t, heard.* FROM unnest(%(tags)s::text[]) t, LATERAL (
            SELECT count(*) AS visits, coalesce(sum(eggs), 0), min(start), max(start) FROM visits
            WHERE tag = t AND NOT retracted AND bird_of(tag, start) IS NULL) heard
        WHERE visits > 0
        AND NOT EXISTS (SELECT FROM bands WHERE tag = t AND since = '-infinity' AND until = 'infinity')""",
        given,
    )
