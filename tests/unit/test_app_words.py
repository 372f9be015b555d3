"""The pages' language files cover every word, refusal and alert."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
from pydantic_core import ErrorType

import trapnest_api
from trapnest.breeding.species import SPECIES_FACTS
from trapnest.messages import AdviceCode, FaultCode, Visit
from trapnest.picture_faults import WORDING
from trapnest_api.alerts import rules
from trapnest_counter.counter import METHODS, Counter
from trapnest_host.services import SERVICES
from trapnest_sim.flock import SCENARIOS, SimulatedSeason

PACKAGE = Path(trapnest_api.__file__).parent
AREAS = sorted(path.parent.name for path in PACKAGE.glob("static/*/en.json"))
ALERT_KINDS = [kind for name, kinds in vars(rules).items() if name.endswith("_KINDS") for kind in kinds]
CHINESE_TEXTS = dict(
    pair for path in PACKAGE.glob("static/texts/*.zh.json") for pair in json.loads(path.read_bytes()).items()
)


def words(language, area="*"):
    files = PACKAGE.glob(f"static/{area}/{language}.json")
    return [pair for path in files for pair in json.loads(path.read_text(encoding="utf-8")).items()]


@pytest.mark.parametrize("area", AREAS)
def test_chinese_says_all_that_english_says(area):
    english, chinese = (
        {key: set(re.findall(r"{\w+}", text)) for key, text in words(code, area)} for code in ("en", "zh")
    )
    assert chinese == english


def test_no_two_areas_give_one_key_different_words():
    assert sorted(set(words("en"))) == sorted(dict(words("en")).items())


def test_every_word_that_a_page_names_and_every_refusal_has_a_text():
    def found(pattern, files):
        return {key for path in PACKAGE.rglob(files) for key in re.findall(pattern, path.read_text(encoding="utf-8"))}

    named = found(r'\bt\("([\w.]+)"', "*.js") | {
        f"error.{code}" for code in found(r'Refusal\(\s*\d+,\s*"(\w+)"', "*.py")
    }
    assert named - dict(words("en")).keys() == set()


@pytest.mark.parametrize("kind", ALERT_KINDS)
def test_every_kind_of_alert_has_a_label_and_a_sentence(kind):
    assert {f"alerts.{kind}", f"alert.{kind}"} <= dict(words("en")).keys()


def test_every_alert_that_the_rules_make_is_among_the_kinds_that_jobs_end():
    source = Path(rules.__file__).read_text(encoding="utf-8")
    assert set(re.findall(r'Alert\(\s*"(\w+)"', source)) <= set(ALERT_KINDS)


def test_every_service_and_species_has_a_chinese_name():
    codes = {f"service.{name}" for name in SERVICES} | {f"species.{name}" for name in SPECIES_FACTS}
    assert codes <= CHINESE_TEXTS.keys()


def test_every_translated_check_of_pydantic_exists():
    checks = {code.removeprefix("pydantic.") for code in CHINESE_TEXTS if code.startswith("pydantic.")}
    assert {"missing", "string_too_short", "extra_forbidden"} <= checks <= set(get_args(ErrorType))


@pytest.mark.parametrize("method", METHODS)
def test_every_reason_that_the_counter_gives_can_be_translated(method):
    hard = replace(SCENARIOS["poor sensors"], days=4, birds=15, nests=3, buries=0.3, tallies=True, moving_look_s=2)
    season = SimulatedSeason(hard, seed=3)
    counter = Counter(season.site, method)
    messages = [result.message for event in season.events() for result in counter.handle(event)]
    visits = [message for message in messages if isinstance(message, Visit)]
    assert all(visit.reasons == [reason.text for reason in visit.reasons_coded] for visit in visits)
    codes = {reason.code for visit in visits for reason in visit.reasons_coded}
    assert codes
    assert codes <= CHINESE_TEXTS.keys() - {"verbatim"}


def test_the_pages_give_the_same_advice_about_pictures_as_the_commands():
    english = dict(words("en"))
    assert WORDING.keys() == {*get_args(FaultCode), *get_args(AdviceCode)}
    assert all(f"barn.fault.{code}" in english for code in get_args(FaultCode))
    for code, (problem, cure) in WORDING.items():
        assert code == "moved" or english[f"picture.{code}"] == f"The picture {problem}. {cure}."
