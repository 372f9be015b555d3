"""The read queries. Users' values reach them only as parameters."""

from datetime import tzinfo

from trapnest.site import Site
from trapnest_api.database import Query
from trapnest_api.filters import GapFilter, NestFilter, Paging, Period, VisitFilter
from trapnest_api.records.places import BY_BASIS

SILENT_AFTER_S = 100  # three missed heartbeats


def visits(wanted: VisitFilter, site: Site) -> Query:
    return select("visits", wanted, site.zone, since="start >= %(since)s")


def eggs(wanted: VisitFilter, site: Site) -> Query:
    inner, parameters = visits(wanted, site)
    return Query(
        f"SELECT id AS visit, * FROM ({inner}) v, generate_series(1, v.eggs) number WHERE eggs > 0", parameters
    )


def birds(wanted: VisitFilter, site: Site) -> Query:
    inner, parameters = visits(wanted, site)
    return Query(
        f"""SELECT tag, count(*) AS visits, coalesce(sum(eggs), 0) AS eggs, {BY_BASIS},
            max(start) AS last_visit, max(start) FILTER (WHERE eggs > 0) AS last_egg
            FROM ({inner}) v WHERE tag IS NOT NULL GROUP BY tag""",
        parameters,
    )


def gaps(wanted: GapFilter, site: Site) -> Query:
    return select("gaps", wanted, site.zone, since='("end" IS NULL OR "end" > %(since)s)')


def nests(wanted: NestFilter, site: Site) -> Query:
    """Every nest of the site, heard from or not."""
    places = [
        (barn.id, camera, nest)
        for barn in site.barns
        for nest, camera in barn.camera_of.items()
        if wanted.barn in (None, barn.id) and wanted.nest in (None, nest)
    ]
    return Query(
        f"""SELECT p.*, s.time, s.occupied, s.tag, s.since, s.eggs,
            {_health("c")} AS camera_health, {_health("r")} AS reader_health, g.fault AS picture_fault
            FROM unnest(%(barns)s::text[], %(cameras)s::text[], %(nests)s::text[]) p (barn, camera, nest)
            LEFT JOIN nest_states s USING (barn, nest)
            LEFT JOIN (SELECT barn, nest, min(fault) AS fault FROM gaps WHERE "end" IS NULL AND NOT retracted
                GROUP BY barn, nest) g USING (barn, nest)
            LEFT JOIN devices c ON (c.barn, c.kind, c.device) = (p.barn, 'camera', p.camera)
            LEFT JOIN devices r ON (r.barn, r.kind, r.device) = (p.barn, 'reader', p.nest)""",
        {name: [place[at] for place in places] for at, name in enumerate(("barns", "cameras", "nests"))},
    )


def _health(device: str) -> str:
    alive = f"{device}.ok AND {device}.heard > now() - interval '{SILENT_AFTER_S} s'"
    return f"CASE WHEN {device}.ok IS NULL THEN 'unknown' WHEN {alive} THEN 'ok' ELSE 'down' END"


def select(table: str, wanted: Period, zone: tzinfo, since: str) -> Query:
    parameters = {name: value for name, value in wanted if name not in Paging.model_fields} | wanted.bounds(zone)
    tests = {"since": since, "until": "start < %(until)s"}
    conditions = [tests.get(name, f"{name} = %({name})s") for name, value in parameters.items() if value is not None]
    return Query(f"SELECT * FROM {table} WHERE {' AND '.join(['NOT retracted', *conditions])}", parameters)
