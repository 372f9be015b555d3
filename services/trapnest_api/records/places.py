"""Keeps what is summed by day and by nest, and how much of each day was observed."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from functools import cache

from trapnest.site import Site
from trapnest_api.database import Connection
from trapnest_api.records.watch import ObservedTime, Outage, days_on_record, midnight, observed_shares

FILE = "file:"
"""Begins the name of a place that is an imported file. No barn's name has a colon."""
BY_BASIS = ", ".join(
    f"coalesce(sum(eggs) FILTER (WHERE basis = '{basis}'), 0) AS {basis}" for basis in ("seen", "inferred", "confirmed")
)


class Places:
    """The observed share of each day, in every barn and file."""

    def __init__(self, connection: Connection) -> None:
        rows = connection.execute(
            "SELECT place, array_agg(day) AS days, array_agg(observed) AS shares FROM watched_days GROUP BY place",
            binary=True,
        )
        self.shares = {row["place"]: dict(zip(row["days"], row["shares"], strict=True)) for row in rows}
        self.files = {place for place in self.shares if place.startswith(FILE)}
        self.barns = self.shares.keys() - self.files
        self.watch = cache(self._watch)

    def _watch(self, places: frozenset[str]) -> ObservedTime:
        return ObservedTime(self.shares.get(place, {}) for place in places)


def sum_days(connection: Connection, days: Collection[date], site: Site) -> bool:
    """Tells whether a place gained or lost a day."""
    given = {"days": list(days), "zone": site.timezone}
    before = connection.execute("DELETE FROM laying_days WHERE day = ANY(%(days)s) RETURNING day, place", given)
    known = {tuple(row.values()) for row in before}
    after = connection.execute(
        f"""INSERT INTO laying_days SELECT d, sums.* FROM unnest(%(days)s::date[]) d, LATERAL (
            SELECT barn, count(*), {BY_BASIS}, coalesce(sum(eggs) FILTER (WHERE tag IS NULL), 0) FROM visits
            WHERE start >= d::timestamp AT TIME ZONE %(zone)s AND start < (d + 1)::timestamp AT TIME ZONE %(zone)s
            AND NOT retracted GROUP BY barn
            UNION ALL SELECT place, 0, {BY_BASIS}, 0 FROM earlier_eggs WHERE day = d GROUP BY place) sums
        RETURNING day, place""".encode(),
        given,
    )
    return known != {tuple(row.values()) for row in after}


def watch_barns(connection: Connection, gaps_since: date, site: Site) -> set[str]:
    """Brings the barns' observed shares up to date, and gives the barns whose shares have changed."""
    places, changed = Places(connection), set()
    rows = connection.execute("SELECT place, array_agg(day) AS days FROM laying_days WHERE visits > 0 GROUP BY place")
    on_record = {row["place"]: days_on_record(row["days"]) for row in rows}
    barns = {barn.id: barn for barn in site.barns}
    for name in on_record.keys() | places.barns:
        known, days = places.shares.get(name, {}), on_record.get(name, set())
        due = [day for day in days if day >= gaps_since or day not in known]
        shares = {day: known.get(day) for day in days}
        if due:
            shares |= observed_shares(barns.get(name), _outages(connection, name, min(due), site), due, site.zone)
        if shares != known:
            changed.add(name)
            connection.execute("DELETE FROM watched_days WHERE place = %s", [name])
            connection.execute(
                "INSERT INTO watched_days SELECT %s, * FROM unnest(%s::date[], %s::float8[])",
                [name, list(shares), list(shares.values())],
            )
    return changed


def sum_nests(connection: Connection, keys: Collection[str], site: Site) -> None:
    nests = defaultdict(list)
    for barn, _, nest in (key.partition("/") for key in keys):
        nests[barn].append(nest)
    for barn, names in nests.items():
        given = {"barn": barn, "nests": names, "zone": site.timezone}
        connection.execute("DELETE FROM nest_use WHERE barn = %(barn)s AND nest = ANY(%(nests)s)", given)
        connection.execute(
            f"""INSERT INTO nest_use SELECT s.id, %(barn)s, n, sums.* FROM seasons s, unnest(%(nests)s::text[]) n,
            LATERAL (SELECT count(*) AS visits, count(DISTINCT tag COLLATE "C"), {BY_BASIS},
                coalesce(sum(date_part('epoch', "end" - start)), 0) / 3600
                FROM visits WHERE barn = %(barn)s AND nest = n AND NOT retracted
                AND start >= coalesce(s.first_day::timestamp AT TIME ZONE %(zone)s, '-infinity')
                AND start < coalesce((s.last_day + 1)::timestamp AT TIME ZONE %(zone)s, 'infinity')) sums
            WHERE visits > 0""".encode(),
            given,
        )


def _outages(connection: Connection, barn: str, since: date, site: Site) -> list[Outage]:
    rows = connection.execute(
        """SELECT kind, device, nest, date_part('epoch', start) AS start_s,
            date_part('epoch', coalesce("end", now())) AS end_s
        FROM gaps WHERE barn = %s AND ("end" IS NULL OR "end" > %s) AND NOT retracted""",
        [barn, midnight(since, site.zone)],
    )
    return [Outage(**row) for row in rows]
