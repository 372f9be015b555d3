"""Gathers what is recorded of birds, for the rules of `traits`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date

from psycopg.rows import tuple_row

from trapnest.site import Site
from trapnest_api.database import Connection
from trapnest_api.flock.bird import Bird
from trapnest_api.flock.register import load_birds
from trapnest_api.records.places import Places
from trapnest_api.records.species import BIOLOGY
from trapnest_api.records.traits import Laying, Season, SetEgg, Traits, places_watching, traits_of, visit_laying
from trapnest_api.records.watch import ObservedTime

HER_VISITS = """unnest(%(birds)s::text[]) b (bird) JOIN bands w USING (bird), LATERAL (
    SELECT * FROM visits WHERE tag = w.tag AND start >= w.since AND start < w.until AND NOT retracted OFFSET 0) v"""
"""OFFSET keeps the planner to the index of each band's visits."""
_TRAITS = ", ".join(Traits.model_fields)


@dataclass
class Layer:
    bird: Bird
    layings: list[Laying] = field(default_factory=list)
    set_eggs: list[SetEgg] = field(default_factory=list)
    places: frozenset[str] = frozenset()
    watch: ObservedTime = field(default_factory=lambda: ObservedTime([]))

    def traits(self, site: Site, season: Season, with_inferred: bool) -> Traits:
        return traits_of(
            self.bird,
            self.layings,
            self.watch,
            BIOLOGY[site.species],
            set_eggs=self.set_eggs,
            season=season,
            with_inferred=with_inferred,
        )


def load_layers(connection: Connection, ids: Collection[str], site: Site) -> list[Layer]:
    layers = {bird.id: Layer(bird) for bird in load_birds(connection, ids)}
    own: dict[str, set[str]] = {name: set() for name in layers}
    cursor, zone = connection.cursor(row_factory=tuple_row, binary=True), site.zone
    given = {"birds": list(layers), "zone": site.timezone}
    for name, start_s, end_s, eggs, basis, nest in cursor.execute(
        f"""SELECT bird, date_part('epoch', start), date_part('epoch', "end"), eggs, basis, barn || '/' || nest
        FROM {HER_VISITS} WHERE eggs > 0""".encode(),
        given,
    ).fetchall():
        layers[name].layings.append(visit_laying(start_s, end_s, eggs, basis, nest, zone))
    for name, barn in cursor.execute(f"SELECT DISTINCT bird, barn FROM {HER_VISITS}".encode(), given):
        own[name].add(barn)
    for name, place, day, time, *rest in cursor.execute(
        "SELECT bird, place, day, time, eggs, basis, nest, sat_s FROM earlier_eggs WHERE bird = ANY(%(birds)s)", given
    ).fetchall():
        own[name].add(place)
        layers[name].layings.append(Laying(day, time and time.astimezone(zone), *rest))
    for dam, sire, *egg in cursor.execute(
        """SELECT dam, sire, (coalesce(laid, collected) AT TIME ZONE %(zone)s)::date, fertile, hatched
        FROM incubations JOIN eggs USING (code) WHERE dam = ANY(%(birds)s) OR sire = ANY(%(birds)s)""",
        given,
    ).fetchall():
        for parent in layers.keys() & {dam, sire}:
            layers[parent].set_eggs.append(SetEgg(*egg))
    places = Places(connection)
    for name, layer in layers.items():
        layer.places = places_watching(layer.bird, own[name], places.barns, places.files)
        layer.watch = places.watch(layer.places)
    return list(layers.values())


def load_seasons(connection: Connection) -> dict[int, Season]:
    rows = connection.execute("SELECT * FROM seasons")
    return {row["id"]: Season(row["first_day"] or date.min, row["last_day"] or date.max) for row in rows}


def store_traits(connection: Connection, layers: Collection[Layer], site: Site) -> None:
    seasons = load_seasons(connection)
    connection.execute("DELETE FROM traits WHERE bird = ANY(%s)", [[layer.bird.id for layer in layers]])
    statement = f"COPY traits (season, with_inferred, bird, places, {_TRAITS}) FROM STDIN"
    with connection.cursor().copy(statement.encode()) as copy:
        for layer in layers:
            for number, season in seasons.items():
                traits = layer.traits(site, season, with_inferred=False)
                copy.write_row((number, False, layer.bird.id, sorted(layer.places), *vars(traits).values()))
                if any(laying.basis == "inferred" for laying in layer.layings):
                    traits = layer.traits(site, season, with_inferred=True)
                copy.write_row((number, True, layer.bird.id, sorted(layer.places), *vars(traits).values()))
