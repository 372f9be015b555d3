"""The SQL of wild birds' sightings."""

from trapnest.site import Site
from trapnest_api.database import Query
from trapnest_api.filter_sql import select_records
from trapnest_api.wildlife.schemas import SCARED_WITHIN_S, SightingFilter

_HOUR_OF_START = "date_part('hour', start AT TIME ZONE %(timezone)s)::int"
_FIRST_PULSE = "(firings -> 0 ->> 'time')::timestamptz"


def sightings(filters: SightingFilter, site: Site) -> Query:
    return select_records("sightings_now", filters, site.zone)


def sightings_by_hour(filters: SightingFilter, site: Site) -> Query:
    """Selects a row for each of the 24 hours. An hour with no sightings counts 0 only if it was watched."""
    selected = sightings(filters, site)
    coverage = select_records("vigils", filters, site.zone)
    counts = ", ".join(
        f"coalesce({name}, CASE WHEN watched_h > 0 THEN 0 END) AS {name}"
        for name in ("sightings", "fired_at", "scared_off", "stayed")
    )
    sql = f"""
        SELECT hour, coalesce(watched_h, 0) AS watched_h, {counts} FROM generate_series(0, 23) hour
        LEFT JOIN (
            SELECT {_HOUR_OF_START} AS hour, sum(date_part('epoch', "end" - start)) / 3600 AS watched_h
            FROM ({coverage.sql}) v GROUP BY 1
        ) watched USING (hour)
        LEFT JOIN (
            SELECT {_HOUR_OF_START} AS hour, count(*) AS sightings, count(*) FILTER (WHERE fired > 0) AS fired_at,
                count(*) FILTER (WHERE left_after_s <= {SCARED_WITHIN_S}) AS scared_off,
                count(*) FILTER (
                    WHERE left_after_s > {SCARED_WITHIN_S}
                    OR last_seen > {_FIRST_PULSE} + interval '{SCARED_WITHIN_S} s'
                ) AS stayed
            FROM ({selected.sql}) s GROUP BY 1
        ) counted USING (hour)"""
    return Query(sql, {**selected.parameters, "timezone": site.timezone})
