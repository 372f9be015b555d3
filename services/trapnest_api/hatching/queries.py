"""The SQL of hatching: matings, and eggs in the incubator."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

from trapnest.breeding.incubation import EggOutcome
from trapnest.breeding.sires import Mating
from trapnest.site import Site
from trapnest_api.database import Connection, Query, Row
from trapnest_api.flock.schemas import Form
from trapnest_api.hatching.schemas import MatingFilter, NewMating, SetEggFilter

SET_EGGS = """SELECT *, CASE WHEN hatched THEN 'hatched' WHEN NOT fertile THEN 'infertile'
    WHEN NOT hatched THEN 'unhatched' WHEN fertile THEN 'fertile' ELSE 'set' END AS stage FROM incubations"""
"""Every set egg with its `stage`, which is `OUTCOME_OF_STAGE` read backwards."""

# Lists


def matings(wanted: MatingFilter, _site: Site) -> Query:
    return Query("SELECT * FROM matings WHERE pen = coalesce(%(pen)s, pen)", {"pen": wanted.pen})


def set_eggs(wanted: SetEggFilter, _site: Site) -> Query:
    conditions = [f"{name} = %({name})s" for name in SetEggFilter.model_fields if getattr(wanted, name)]
    return Query(f"SELECT * FROM ({SET_EGGS}) staged WHERE {' AND '.join(['true', *conditions])}", vars(wanted))


def settings(_wanted: Form, _site: Site) -> Query:
    """Gives each day of setting with its `outcomes`: a list of `[fertile, hatched, eggs]`."""
    return Query(
        """SELECT set_on, json_agg(json_build_array(fertile, hatched, eggs)) AS outcomes
        FROM (SELECT set_on, fertile, hatched, count(*) AS eggs FROM incubations GROUP BY 1, 2, 3) counted
        GROUP BY set_on""",
        {},
    )


# Matings


def insert_mating(connection: Connection, new: NewMating, sire_id: str) -> Row | None:
    return connection.execute(
        "INSERT INTO matings (pen, sire, first_day, last_day) VALUES (%s, %s, %s, %s) RETURNING *",
        [new.pen, sire_id, new.first_day, new.last_day],
    ).fetchone()


def update_mating_end(connection: Connection, mating_id: int, last_day: date | None) -> Row | None:
    return connection.execute(
        "UPDATE matings SET last_day = %s WHERE id = %s RETURNING *", [last_day, mating_id]
    ).fetchone()


def delete_mating(connection: Connection, mating_id: int) -> Row | None:
    return connection.execute("DELETE FROM matings WHERE id = %s RETURNING *", [mating_id]).fetchone()


def birds_ever_in_pen(connection: Connection, pen: str) -> list[str]:
    return [row["bird"] for row in connection.execute("SELECT DISTINCT bird FROM moves WHERE pen = %s", [pen])]


def moves_by_bird(connection: Connection, ids: Collection[str]) -> dict[str, list[tuple[date, str]]]:
    """Returns each bird's moves as day and pen, oldest first."""
    moves = defaultdict(list)
    for row in connection.execute("SELECT * FROM moves WHERE bird = ANY(%s) ORDER BY day", [list(ids)]):
        moves[row["bird"]].append((row["day"], row["pen"]))
    return moves


def matings_by_pen(connection: Connection, pens: Collection[str]) -> dict[str, list[Mating]]:
    """Returns each pen's matings. One ends no later than the male's departure from the flock."""
    rows = connection.execute(
        """SELECT pen, m.sire, first_day, least(last_day, departed, '9999-12-31') AS last_day
        FROM matings m JOIN birds b ON b.id = m.sire WHERE pen = ANY(%s)""",
        [list(pens)],
    )
    found = defaultdict(list)
    for row in rows:
        found[row["pen"]].append(Mating(**row))
    return found


# Eggs


def egg_states(connection: Connection, codes: list[str]) -> list[Row]:
    """Returns, for each code, when its egg was `collected` and `set_on`, and its `offspring`. Each may be null."""
    return connection.execute(
        """SELECT code, collected, set_on, offspring FROM unnest(%s::text[]) code
        LEFT JOIN eggs USING (code) LEFT JOIN incubations USING (code)""",
        [codes],
    ).fetchall()


def set_eggs_by_code(connection: Connection, codes: list[str]) -> list[Row]:
    return connection.execute(f"{SET_EGGS} WHERE code = ANY(%s) ORDER BY code", [codes]).fetchall()


def store_setting(connection: Connection, codes: list[str], day: date | None, today: date) -> None:
    """Records eggs as set. With no day given, one that is already set keeps its day."""
    connection.execute(
        """INSERT INTO incubations AS i (code, set_on)
        SELECT DISTINCT unnest(%(codes)s::text[]), coalesce(%(day)s::date, %(today)s)
        ON CONFLICT (code) DO UPDATE SET set_on = coalesce(%(day)s, i.set_on)""",
        {"codes": codes, "day": day, "today": today},
    )


def store_outcome(connection: Connection, codes: list[str], outcome: EggOutcome, day: date | None, today: date) -> None:
    """Records what became of eggs. With no day given, one that has already hatched keeps its day."""
    connection.execute(
        """UPDATE incubations SET fertile = %(fertile)s, hatched = %(hatched)s,
        hatched_on = CASE WHEN %(hatched)s THEN coalesce(%(day)s::date, hatched_on, %(today)s) END
        WHERE code = ANY(%(codes)s)""",
        {"codes": codes, "fertile": outcome.fertile, "hatched": outcome.hatched, "day": day, "today": today},
    )


def code_hatched_before_set(connection: Connection, codes: list[str]) -> str | None:
    row = connection.execute(
        "SELECT code FROM incubations WHERE code = ANY(%s) AND hatched_on < set_on", [codes]
    ).fetchone()
    return row["code"] if row else None


def store_offspring(connection: Connection, code: str, bird_id: str) -> None:
    connection.execute("UPDATE incubations SET offspring = %s WHERE code = %s", [bird_id, code])


def delete_set_egg(connection: Connection, code: str) -> None:
    connection.execute("DELETE FROM incubations WHERE code = %s", [code])


# Parents


def eggs_with_layers(connection: Connection, codes: Collection[str], dams: Collection[str], site: Site) -> list[Row]:
    """Returns the set eggs that have these codes, or that are or were these dams'.

    Beside its stored parents, each has the `layer` whom the record names, and its `earliest` and `latest` day of lay.
    """
    return connection.execute(
        """SELECT i.*, bird_of(tag, laid) AS layer, (laid AT TIME ZONE %(zone)s)::date AS earliest,
            (collected AT TIME ZONE %(zone)s)::date AS latest
        FROM incubations i JOIN eggs USING (code) WHERE code = ANY(%(codes)s::text[]
            || ARRAY(SELECT code FROM incubations WHERE dam = ANY(%(dams)s))
            || ARRAY(SELECT code FROM eggs JOIN bands USING (tag) WHERE bird = ANY(%(dams)s)))""",
        {"codes": list(codes), "dams": list(dams), "zone": site.timezone},
    ).fetchall()


def store_parents(connection: Connection, egg: Row, dam: str | None, sire: str | None, possible: list[str]) -> None:
    """Gives an egg new parents, and likewise the bird who hatched from it, if she still has the egg's old ones."""
    parameters = egg | {"new_dam": dam, "new_sire": sire, "new_possible_sires": possible}
    connection.execute(
        """UPDATE incubations SET dam = %(new_dam)s, sire = %(new_sire)s, possible_sires = %(new_possible_sires)s
        WHERE code = %(code)s""",
        parameters,
    )
    connection.execute(
        """UPDATE birds SET dam = %(new_dam)s, sire = %(new_sire)s WHERE id = %(offspring)s
        AND (dam, sire) IS NOT DISTINCT FROM (%(dam)s::text, %(sire)s::text)""",
        parameters,
    )
