"""Each bird's record, and the flock's."""

from collections import Counter
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi import Query as InQuery

from trapnest_api.accounts.access import admin
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.flock import register
from trapnest_api.flock.forms import Who
from trapnest_api.records import forms, queries, summaries
from trapnest_api.records.layers import load_layers
from trapnest_api.records.watch import days_from
from trapnest_api.refusals import Refusal

CATCH_UP_EVERY_S = 2
OPEN_GAPS_EVERY_S = 300
MAX_SEASONS = 30  # each is worked out again whenever a bird's record changes

router = APIRouter(prefix="/records", tags=["records"], dependencies=[Depends(summaries.fresh)])
Scope = Annotated[forms.Scope, InQuery()]


def start(office: AppContext) -> None:
    office.every(CATCH_UP_EVERY_S, partial(_keep_up, office))
    office.every(OPEN_GAPS_EVERY_S, partial(summaries.mark_open_gaps, office))


def _keep_up(office: AppContext) -> None:
    summaries.follow_site(office)
    summaries.catch_up(office, CATCH_UP_EVERY_S * 30)


@router.get("/flock", summary="Each day's eggs, with hen-day and hen-housed rates")
def flock_record(scope: Scope, office: AppContextDep) -> forms.FlockRecord:
    with office.database.transaction() as connection:
        days = queries.flock_days(connection, scope, office.site)
    return forms.FlockRecord(days=days, pending=_pending(office))


@router.get("/nests", summary="How much each nest is used", response_model=list[forms.NestUse])
def nest_use(scope: Scope, office: AppContextDep) -> list[Row]:
    """A nest of the site that nobody visited is listed too."""
    used = office.database.rows(Query("SELECT * FROM nest_use WHERE season = %(season)s", vars(scope)))
    unused = dict.fromkeys(forms.NestUse.model_fields, 0)
    nests = {(b.id, nest.id): unused | {"barn": b.id, "nest": nest.id} for b in office.site.barns for nest in b.nests}
    return list((nests | {(row["barn"], row["nest"]): row for row in used}).values())


@router.get("/ranking", summary="Birds by a trait, best first", response_model=forms.Ranking)
def ranking(wanted: Annotated[forms.RankingFilter, InQuery()], office: AppContextDep) -> Row:
    return _ranked(office, queries.ranking(wanted))


@router.get("/families", summary="Families by their mean for a trait, best first", response_model=forms.FamilyRanking)
def families(wanted: Annotated[forms.FamilyFilter, InQuery()], office: AppContextDep) -> Row:
    return _ranked(office, queries.families(wanted))


@router.get("/birds/{bird:path}", summary="A bird's traits and laying calendar")
def bird_record(bird: Who, scope: Scope, office: AppContextDep) -> forms.BirdRecord:
    with office.database.transaction() as connection:
        season = queries.season_of(connection, scope)
        (layer,) = load_layers(connection, [register.find(connection, bird).id], office.site)
    traits, shares = layer.traits(office.site, season, scope.inferred), layer.watch.shares
    days = days_from(traits.first_day, traits.last_day) if traits.first_day and traits.last_day else ()
    calendar = {day: forms.CalendarDay(day=day, observed=shares[day]) for day in days if day in shares}
    nests: Counter[str] = Counter()
    for laying in layer.layings:
        if entry := calendar.get(laying.day):
            setattr(entry, laying.basis, getattr(entry, laying.basis) + laying.eggs)
            if laying.nest and (scope.inferred or laying.basis != "inferred"):
                nests[laying.nest] += laying.eggs
    return forms.BirdRecord(bird=layer.bird.id, traits=traits, calendar=list(calendar.values()), nests=dict(nests))


@router.get("/seasons", summary="The seasons, newest first", response_model=list[forms.SeasonRow])
def seasons(office: AppContextDep) -> list[Row]:
    return office.database.rows(Query("SELECT * FROM seasons WHERE id > 0 ORDER BY first_day DESC", {}))


@router.post("/seasons", summary="Name a season", status_code=201, dependencies=[admin])
def add_season(season: forms.NewSeason, office: AppContextDep) -> forms.SeasonRow:
    with register.changing(office) as connection:
        added = connection.execute(
            """INSERT INTO seasons (name, first_day, last_day) SELECT %(name)s, %(first_day)s, %(last_day)s
            WHERE (SELECT count(*) FROM seasons) <= %(most)s ON CONFLICT DO NOTHING RETURNING *""",
            vars(season) | {"most": MAX_SEASONS},
        ).fetchone()
        if added is None:
            reason = f"A season has that name, or there are {MAX_SEASONS} already. Remove one first"
            raise Refusal(409, "season_exists", reason, limit=MAX_SEASONS)
        summaries.mark_birds(connection)
        connection.execute("INSERT INTO stale SELECT 'nest', barn || '/' || nest FROM nest_use WHERE season = 0")
    summaries.catch_up(office, CATCH_UP_EVERY_S)
    return forms.SeasonRow(**added)


@router.delete("/seasons/{season}", summary="Remove a season; its records stay", status_code=204, dependencies=[admin])
def remove_season(season: forms.SeasonId, office: AppContextDep) -> None:
    with register.changing(office) as connection:
        connection.execute("DELETE FROM seasons WHERE id = %s AND id > 0", [season])


def _ranked(office: AppContext, query: Query) -> Row:
    rows = office.database.rows(query)
    return {"items": rows, "total": rows[0]["total"] if rows else 0, "pending": _pending(office)}


def _pending(office: AppContext) -> bool:
    return summaries.backlog(office, summaries.SMALL_BACKLOG) == summaries.SMALL_BACKLOG
