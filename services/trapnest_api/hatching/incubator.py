"""Records eggs from setting to hatching, by their codes, and enrols the birds who hatch."""

from datetime import date

from trapnest.breeding.bird import Bird
from trapnest.breeding.incubation import OUTCOME_OF_STAGE, EggOutcome, IncubationStage, hatch_results
from trapnest.breeding.pedigree import inherited_line
from trapnest.site import Site
from trapnest_api.database import Connection, Row
from trapnest_api.flock import register
from trapnest_api.flock.queries import load_birds
from trapnest_api.hatching import queries
from trapnest_api.hatching.parents import update_parents
from trapnest_api.hatching.schemas import IncubationProgress, NewOffspring
from trapnest_api.refusals import Refusal


def record_progress(connection: Connection, site: Site, progress: IncubationProgress, today: date) -> None:
    codes = progress.codes
    _check_may_reach(connection, codes, progress.stage)
    if progress.stage == "set":
        queries.store_setting(connection, codes, progress.day, today)
    else:
        queries.store_outcome(connection, codes, OUTCOME_OF_STAGE[progress.stage], progress.day, today)
    if code := queries.code_hatched_before_set(connection, codes):
        raise Refusal(409, "hatched_before_set", f"Egg {code} cannot hatch before it was set", egg=code)
    update_parents(connection, site, codes=codes)


def take_back_egg(connection: Connection, code: str) -> None:
    _check_eggs(connection, [code], must_be_set=True, must_have_no_bird=True)
    queries.delete_set_egg(connection, code)


def enrol_offspring(connection: Connection, site: Site, new: NewOffspring, today: date) -> Bird:
    """Records the egg as hatched, and enrols a bird with the egg's parents."""
    codes = [new.code]
    _check_eggs(connection, codes, must_be_set=True, must_have_no_bird=True)
    update_parents(connection, site, codes=codes)
    queries.store_outcome(connection, codes, OUTCOME_OF_STAGE["hatched"], None, today)
    (egg,) = queries.set_eggs_by_code(connection, codes)
    parents = load_birds(connection, [parent for parent in (egg["sire"], egg["dam"]) if parent])
    bird = Bird(
        id=new.bird_id(default=new.code),
        band=new.band,
        sex=new.sex,
        hatched=egg["hatched_on"],
        sire=egg["sire"],
        dam=egg["dam"],
        line=new.line or inherited_line(parents),
        pen=new.pen,
    )
    register.enrol(connection, bird, site.zone)
    queries.store_offspring(connection, new.code, bird.id)
    return bird


def with_hatch_results(setting: Row) -> Row:
    """Completes a row of `queries.settings` with its totals, its fertility and its hatchability."""
    eggs_by_outcome = {EggOutcome(fertile, hatched): eggs for fertile, hatched, eggs in setting["outcomes"]}
    return setting | hatch_results(eggs_by_outcome)._asdict()


def _check_may_reach(connection: Connection, codes: list[str], stage: IncubationStage) -> None:
    denies_hatching = stage not in ("set", "hatched")
    _check_eggs(connection, codes, must_be_set=stage != "set", must_have_no_bird=denies_hatching)


def _check_eggs(connection: Connection, codes: list[str], *, must_be_set: bool, must_have_no_bird: bool) -> None:
    for egg in queries.egg_states(connection, codes):
        code = egg["code"]
        bird = egg["offspring"]
        if egg["collected"] is None:
            raise Refusal(404, "egg_not_collected", f"No collected egg has the code {code}", egg=code)
        if must_be_set and egg["set_on"] is None:
            raise Refusal(409, "egg_not_set", f"Egg {code} has not been set. Record that first", egg=code)
        if must_have_no_bird and bird:
            raise Refusal(409, "egg_has_bird", f"{bird} has been enrolled from egg {code}", egg=code, bird=bird)
