"""Eggs from setting to hatching, by their codes."""

from datetime import date
from typing import Literal

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from trapnest.site import Site
from trapnest_api.collection.codes import EggCode
from trapnest_api.context import AppContextDep
from trapnest_api.database import Connection, Query, Row
from trapnest_api.flock import register
from trapnest_api.flock.bird import Bird, Sex
from trapnest_api.flock.forms import BirdHistory, Day, Form, Label, Naming
from trapnest_api.flock.routes import history
from trapnest_api.hatching import matings
from trapnest_api.hatching.parents import settle_parents
from trapnest_api.listing import Listing
from trapnest_api.records.summaries import fresh
from trapnest_api.refusals import Refusal

Stage = Literal["set", "fertile", "infertile", "hatched", "unhatched"]
OUTCOMES: dict[Stage, tuple[bool | None, bool | None]] = {
    "set": (None, None),
    "fertile": (True, None),
    "infertile": (False, False),
    "hatched": (True, True),
    "unhatched": (True, False),
}
"""Whether the egg is fertile, and whether it hatched."""
SET_EGGS = """SELECT *, CASE WHEN hatched THEN 'hatched' WHEN NOT fertile THEN 'infertile'
    WHEN NOT hatched THEN 'unhatched' WHEN fertile THEN 'fertile' ELSE 'set' END AS stage FROM incubations"""

router = APIRouter(prefix="/hatching", tags=["hatching"], dependencies=[Depends(fresh)])
router.include_router(matings.router)


class Progress(Form):
    codes: list[EggCode] = Field(min_length=1, max_length=5000)
    stage: Stage = Field(description="`unhatched` is a fertile egg that gave no bird. A later word replaces an earlier")
    day: Day | None = Field(None, description="Of setting or hatching. Today, unless given")


class Offspring(Naming):
    code: EggCode
    sex: Sex | None = None
    line: Label | None = Field(None, description="Without it, her parents' where they are of one line")


class SetEggFilter(Form):
    set_on: Day | None = None
    code: EggCode | None = None
    stage: Stage | None = None
    dam: Label | None = None
    sire: Label | None = None


class SetEggRow(BaseModel):
    code: str
    set_on: date
    stage: Stage
    hatched_on: date | None
    dam: str | None = Field(description="Null where the egg is unfit for pedigree, or her band is not enrolled")
    sire: str | None = Field(description="Null unless only one male is possible")
    possible_sires: list[str]
    offspring: str | None


class SettingRow(BaseModel):
    set_on: date
    eggs: int
    fertile: int
    hatched: int
    fertility: float | None
    hatchability: float | None


def _set_eggs(wanted: SetEggFilter, _site: Site) -> Query:
    tests = [f"{name} = %({name})s" for name in SetEggFilter.model_fields if getattr(wanted, name)]
    return Query(f"SELECT * FROM ({SET_EGGS}) staged WHERE {' AND '.join(['true', *tests])}", vars(wanted))


def _settings(_wanted: Form, _site: Site) -> Query:
    return Query(
        """SELECT set_on, count(*) AS eggs, count(*) FILTER (WHERE fertile) AS fertile,
            count(*) FILTER (WHERE hatched) AS hatched,
            count(*) FILTER (WHERE fertile)::float8 / nullif(count(fertile), 0) AS fertility,
            count(*) FILTER (WHERE hatched)::float8 / nullif(count(hatched) FILTER (WHERE fertile), 0) AS hatchability
        FROM incubations GROUP BY set_on""",
        {},
    )


_COLUMNS = [name for name in SetEggRow.model_fields if name != "possible_sires"]
Listing("eggs", "Eggs that were set", SetEggRow, SetEggFilter, _set_eggs, ("set_on", "code"), True, _COLUMNS).add_to(
    router
)
Listing("settings", "Each day's setting", SettingRow, Form, _settings, ("set_on",), True).add_to(router)


@router.post("/eggs", summary="Record eggs as set, candled or hatched", response_model=list[SetEggRow])
def record_progress(progress: Progress, office: AppContextDep) -> list[Row]:
    """All or nothing. Scanning an egg twice changes nothing."""
    fertile, hatched = OUTCOMES[progress.stage]
    given = {"codes": progress.codes, "fertile": fertile, "hatched": hatched, "day": progress.day}
    given["today"] = register.today(office)
    with register.changing(office) as connection:
        _check(connection, progress)
        if progress.stage == "set":
            connection.execute(
                """INSERT INTO incubations AS i (code, set_on)
                SELECT DISTINCT unnest(%(codes)s::text[]), coalesce(%(day)s::date, %(today)s)
                ON CONFLICT (code) DO UPDATE SET set_on = coalesce(%(day)s, i.set_on)""",
                given,
            )
        else:
            connection.execute(
                """UPDATE incubations SET fertile = %(fertile)s, hatched = %(hatched)s,
                hatched_on = CASE WHEN %(hatched)s THEN coalesce(%(day)s::date, hatched_on, %(today)s) END
                WHERE code = ANY(%(codes)s)""",
                given,
            )
        early = connection.execute(
            "SELECT code FROM incubations WHERE code = ANY(%(codes)s) AND hatched_on < set_on", given
        )
        for egg in early:
            raise Refusal(
                409, "hatched_before_set", f"Egg {egg['code']} cannot hatch before it was set", egg=egg["code"]
            )
        settle_parents(connection, office.site, codes=progress.codes)
        return connection.execute(f"{SET_EGGS} WHERE code = ANY(%(codes)s) ORDER BY code".encode(), given).fetchall()


@router.delete("/eggs/{code}", summary="Take back an egg that was set in error", status_code=204)
def take_back_egg(code: EggCode, office: AppContextDep) -> None:
    with register.changing(office) as connection:
        _check(connection, Progress(codes=[code], stage="infertile"))
        connection.execute("DELETE FROM incubations WHERE code = %s", [code])


@router.post("/offspring", summary="Enrol the bird who hatched from an egg, with her parents", status_code=201)
def enrol_offspring(new: Offspring, office: AppContextDep) -> BirdHistory:
    """With neither an id nor a band, she goes by the egg's code."""
    with register.changing(office) as connection:
        _check(connection, Progress(codes=[new.code], stage="unhatched"))
        settle_parents(connection, office.site, codes=[new.code])
        (egg,) = connection.execute(
            """UPDATE incubations SET fertile = true, hatched = true, hatched_on = coalesce(hatched_on, %s)
            WHERE code = %s RETURNING *""",
            [register.today(office), new.code],
        )
        lines = [parent.line for parent in register.load_birds(connection, [egg["sire"] or "", egg["dam"] or ""])]
        line = new.line or (lines[0] if len(lines) == 2 and lines[0] == lines[1] else None)
        name = new.id or new.band or new.code
        bird = Bird(name, new.band, new.sex, egg["hatched_on"], egg["sire"], egg["dam"], line, new.pen)
        register.enrol(connection, bird, office.site.zone)
        connection.execute("UPDATE incubations SET offspring = %s WHERE code = %s", [name, new.code])
        return history(connection, name, office)


def _check(connection: Connection, progress: Progress) -> None:
    for egg in connection.execute(
        """SELECT code, collected, set_on, offspring FROM unnest(%s::text[]) code
        LEFT JOIN eggs USING (code) LEFT JOIN incubations USING (code)""",
        [progress.codes],
    ):
        code, bird = egg["code"], egg["offspring"]
        if egg["collected"] is None:
            raise Refusal(404, "egg_not_collected", f"No collected egg has the code {code}", egg=code)
        if egg["set_on"] is None and progress.stage != "set":
            raise Refusal(409, "egg_not_set", f"Egg {code} has not been set. Record that first", egg=code)
        if bird and progress.stage not in ("set", "hatched"):
            raise Refusal(409, "egg_has_bird", f"{bird} has been enrolled from egg {code}", egg=code, bird=bird)
