"""The SQL of a barn's live view."""

from datetime import datetime

from trapnest.site import Site
from trapnest_api.database import Connection, Database, Query, Row
from trapnest_api.filters import NestFilter

SILENT_AFTER_S = 100  # three missed heartbeats
LATEST_VISITS = 10
MAX_REVIEW_COUNT = 1000  # every open page asks every few seconds, so the count must stay cheap


def nest_states(filters: NestFilter, site: Site) -> Query:
    """Selects the state of the site's nests, including those from which nothing has been received."""
    places: dict[str, list[str | None]] = {"barns": [], "cameras": [], "nests": []}
    for barn in site.barns:
        for nest, camera in barn.camera_of.items():
            if filters.barn in (None, barn.id) and filters.nest in (None, nest):
                places["barns"].append(barn.id)
                places["cameras"].append(camera)
                places["nests"].append(nest)
    sql = f"""
        SELECT p.*, s.time, s.occupied, s.tag, s.since, s.eggs,
            {_health_of("c")} AS camera_health, {_health_of("r")} AS reader_health, g.fault AS picture_fault
        FROM unnest(%(barns)s::text[], %(cameras)s::text[], %(nests)s::text[]) p (barn, camera, nest)
        LEFT JOIN nest_states s USING (barn, nest)
        LEFT JOIN (SELECT barn, nest, min(fault) AS fault FROM gaps WHERE "end" IS NULL AND NOT retracted
            GROUP BY barn, nest) g USING (barn, nest)
        LEFT JOIN devices c ON (c.barn, c.kind, c.device) = (p.barn, 'camera', p.camera)
        LEFT JOIN devices r ON (r.barn, r.kind, r.device) = (p.barn, 'reader', p.nest)"""
    return Query(sql, places)


def _health_of(alias: str) -> str:
    """Returns the SQL expression for the health of a row of `devices`."""
    is_alive = f"{alias}.ok AND {alias}.heard > now() - interval '{SILENT_AFTER_S} s'"
    return f"CASE WHEN {alias}.ok IS NULL THEN 'unknown' WHEN {is_alive} THEN 'ok' ELSE 'down' END"


def live_nests(connection: Connection, barn: str, site: Site) -> list[Row]:
    """Returns each nest's state, with its sitting bird and its latest picture, in the site's order."""
    states = nest_states(NestFilter(barn=barn), site)
    sql = f"""
        SELECT n.*, bird_of(tag, coalesce(since, time)) AS bird,
            (SELECT id FROM pictures WHERE barn = n.barn AND nest = n.nest ORDER BY time DESC LIMIT 1) AS picture
        FROM ({states.sql}) n"""
    by_nest = {row["nest"]: row for row in connection.execute(sql, states.parameters)}
    return [by_nest[nest] for nest in site.barn(barn).camera_of]


def totals_since(connection: Connection, barn: str, since: datetime) -> Row:
    sql = """
        SELECT count(*) AS visits,
            coalesce(sum(eggs) FILTER (WHERE basis = 'seen'), 0) AS seen,
            coalesce(sum(eggs) FILTER (WHERE basis = 'inferred'), 0) AS inferred,
            coalesce(sum(eggs) FILTER (WHERE basis = 'confirmed'), 0) AS confirmed
        FROM visits WHERE barn = %(barn)s AND start >= %(since)s AND NOT retracted"""
    (totals,) = connection.execute(sql, {"barn": barn, "since": since})
    return totals


def latest_visits(connection: Connection, barn: str, nests: list[str]) -> list[Row]:
    """Goes nest by nest, so that it can use the index on barn, nest and start."""
    sql = f"""
        SELECT v.*, bird_of(tag, start) AS bird FROM unnest(%(nests)s::text[]) p (nest), LATERAL (
            SELECT * FROM visits WHERE barn = %(barn)s AND nest = p.nest AND NOT retracted
            ORDER BY start DESC LIMIT {LATEST_VISITS}
        ) v ORDER BY start DESC LIMIT {LATEST_VISITS}"""
    return connection.execute(sql, {"barn": barn, "nests": nests}).fetchall()


def devices(connection: Connection, barn: str) -> list[Row]:
    """Returns each device's last heartbeat. The detail is given only where it reports a fault."""
    sql = """
        SELECT kind, device, heard, CASE WHEN ok THEN '' ELSE detail END AS detail,
            CASE WHEN NOT ok THEN detail_coded END AS detail_coded
        FROM devices WHERE barn = %s"""
    return connection.execute(sql, [barn]).fetchall()


def waiting_counts(database: Database) -> Row:
    sql = f"""SELECT
        (SELECT count(*) FROM (SELECT FROM visits WHERE review AND NOT retracted LIMIT {MAX_REVIEW_COUNT}) v) AS review,
        (SELECT count(*) FROM alerts WHERE ended IS NULL AND acknowledged IS NULL) AS alerts,
        (SELECT count(*) FROM counter_post) AS unheard"""
    (counts,) = database.rows(Query(sql, {}))
    return counts
