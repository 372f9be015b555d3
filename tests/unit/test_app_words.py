import json
import re
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest

import trapnest_api
from trapnest.messages import AdviceCode, FaultCode, Visit
from trapnest.picture_faults import WORDING
from trapnest_api.review.reasons import SENTENCES, read_reason
from trapnest_counter.counter import METHODS, Counter
from trapnest_sim.flock import SCENARIOS, SimulatedSeason

PACKAGE = Path(trapnest_api.__file__).parent
AREAS = sorted(path.parent.name for path in PACKAGE.glob("static/*/en.json"))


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


def test_the_pages_have_words_for_each_of_the_counters_sentences():
    assert {code: dict(words("en"))[f"reason.{code}"] for code in SENTENCES} == SENTENCES


@pytest.mark.parametrize("method", METHODS)
def test_every_reason_that_the_counter_gives_can_be_translated(method):
    hard = replace(SCENARIOS["poor sensors"], days=4, birds=15, nests=3, buries=0.3, tallies=True, moving_look_s=2)
    season = SimulatedSeason(hard, seed=3)
    counter = Counter(season.site, method)
    told = [result.message for event in season.events() for result in counter.handle(event)]
    reasons = {reason for visit in told if isinstance(visit, Visit) for reason in visit.reasons}
    assert reasons
    assert [reason for reason in reasons if read_reason(reason).code is None] == []


def test_a_reason_gives_its_lengths_of_time_in_seconds():
    reason = read_reason("She sat for about 35 minutes; a laying visit usually takes 2 hours.")
    assert (reason.code, reason.values) == ("sat_about", {"sat_s": 2100, "usual_s": 7200})


def test_the_pages_give_the_same_advice_about_pictures_as_the_commands():
    english = dict(words("en"))
    assert WORDING.keys() == {*get_args(FaultCode), *get_args(AdviceCode)}
    assert all(f"barn.fault.{code}" in english for code in get_args(FaultCode))
    for code, (problem, cure) in WORDING.items():
        assert code == "moved" or english[f"picture.{code}"] == f"The picture {problem}. {cure}."
