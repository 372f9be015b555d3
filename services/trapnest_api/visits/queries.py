"""The SQL of the record's lists."""

from trapnest.site import Site
from trapnest_api.database import Connection, Query, Row
from trapnest_api.filter_sql import select_records
from trapnest_api.records.queries import EGGS_BY_BASIS
from trapnest_api.refusals import Refusal
from trapnest_api.visits.schemas import GapFilter, VisitFilter


def visits(filters: VisitFilter, site: Site) -> Query:
    return select_records("visits", filters, site.zone)


def eggs(filters: VisitFilter, site: Site) -> Query:
    """Selects one row for each egg of each visit."""
    selected = visits(filters, site)
    sql = f"SELECT id AS visit, * FROM ({selected.sql}) v, generate_series(1, v.eggs) number WHERE eggs > 0"
    return Query(sql, selected.parameters)


def band_totals(filters: VisitFilter, site: Site) -> Query:
    selected = visits(filters, site)
    sql = f"""
        SELECT tag, count(*) AS visits, coalesce(sum(eggs), 0) AS eggs, {EGGS_BY_BASIS},
            max(start) AS last_visit, max(start) FILTER (WHERE eggs > 0) AS last_egg
        FROM ({selected.sql}) v WHERE tag IS NOT NULL GROUP BY tag"""
    return Query(sql, selected.parameters)


def gaps(filters: GapFilter, site: Site) -> Query:
    """Selects the gaps that overlap the period, wherever they began."""
    return select_records("gaps", filters, site.zone, since_condition='("end" IS NULL OR "end" > %(since)s)')


def require_visit(connection: Connection, visit_id: str, *, for_update: bool = False) -> Row:
    """Returns a visit, or refuses if there is none or it was retracted."""
    lock = "FOR UPDATE" if for_update else ""
    visit = connection.execute(f"SELECT * FROM visits WHERE id = %s {lock}", [visit_id]).fetchone()
    if not visit:
        raise no_such_visit()
    if visit["retracted"]:
        raise Refusal(410, "visit_retracted", "This visit was retracted")
    return visit


def no_such_visit() -> Refusal:
    return Refusal(404, "no_visit", "There is no such visit")
