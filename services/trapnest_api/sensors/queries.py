"""The SQL of sensors' readings, and of rejected messages."""

from collections.abc import Sequence

from trapnest.messages import Rejection
from trapnest.site import Site
from trapnest_api.database import Database, Query, Row, coded_column
from trapnest_api.filter_sql import and_equal
from trapnest_api.sensors.schemas import ReadingFilter, SeriesFilter, SummaryFilter

MAX_INTERVALS = 2000  # of each series in a summary
KEPT_REJECTIONS = 100

_UPSERT_REJECTION = """
    INSERT INTO rejections AS old (topic, time, service, reason, reason_coded, excerpt)
    VALUES (%(topic)s, %(time)s, %(service)s, %(reason)s, %(reason_coded)s, %(excerpt)s)
    ON CONFLICT (topic) DO UPDATE SET time = excluded.time, service = excluded.service, reason = excluded.reason,
        reason_coded = excluded.reason_coded, excerpt = excluded.excerpt
    WHERE excluded.time > old.time"""
_DROP_OLD_REJECTIONS = f"""
    DELETE FROM rejections WHERE topic IN (SELECT topic FROM rejections ORDER BY time DESC OFFSET {KEPT_REJECTIONS})"""


def latest_readings(database: Database, filters: SeriesFilter) -> list[Row]:
    """Returns each series with its latest reading."""
    sql = f"{_series_sql(filters)} ORDER BY barn, nest NULLS FIRST, sensor, name"
    return database.rows(Query(sql, vars(filters)))


def readings(filters: ReadingFilter, site: Site) -> Query:
    sql = f"""
        SELECT r.series, barn, nest, sensor, name, unit, r.time, r.value
        FROM ({_series_sql(filters)}) s JOIN readings r USING (series) WHERE {_is_in_period("r.time")}"""
    return Query(sql, vars(filters) | filters.bounds(site.zone))


def summaries(database: Database, filters: SummaryFilter, site: Site) -> list[Row]:
    """Adds up the stored quarter hours into the intervals that were asked for."""
    interval_start = "start" if filters.by == "quarter_hour" else "date_trunc(%(by)s, start, %(zone)s)"
    sql = f"""
        SELECT s AS series, spans.* FROM unnest(%(series)s::int[]) s, LATERAL (
            SELECT {interval_start} AS start, sum(readings) AS readings, sum(total) / sum(readings) AS mean,
                min(lowest) AS lowest, max(highest) AS highest
            FROM reading_quarters WHERE series = s AND {_is_in_period("start")}
            GROUP BY 1 ORDER BY 1 DESC LIMIT {MAX_INTERVALS}
        ) spans ORDER BY series, start"""
    parameters = vars(filters) | filters.bounds(site.zone) | {"zone": site.zone.key}
    return database.rows(Query(sql, parameters))


def store_rejections(database: Database, service: str, rejections: Sequence[Rejection]) -> None:
    """Keeps the latest rejection on each of the most recent topics."""
    rows = [
        vars(rejection) | {"service": service, "reason_coded": coded_column(rejection.reason_coded)}
        for rejection in rejections
    ]
    with database.transaction() as connection, connection.cursor() as cursor:
        cursor.executemany(_UPSERT_REJECTION, rows)
        cursor.execute(_DROP_OLD_REJECTIONS)


def recent_rejections(database: Database) -> list[Row]:
    sql = "SELECT * FROM rejections WHERE time > now() - interval '7 days' ORDER BY time DESC"
    return database.rows(Query(sql, {}))


def _series_sql(filters: SeriesFilter) -> str:
    return f"""
        SELECT id AS series, barn, nullif(nest, '') AS nest, sensor, name, unit, time, value
        FROM series WHERE time IS NOT NULL{and_equal(filters, SeriesFilter.model_fields)}"""


def _is_in_period(column: str) -> str:
    return f"""{column} >= coalesce(%(since)s::timestamptz, '-infinity')
        AND {column} < coalesce(%(until)s::timestamptz, 'infinity')"""
