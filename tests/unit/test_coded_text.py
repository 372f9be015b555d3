"""Every sentence that can reach a page has a code, and every code has its Chinese."""

import ast
import json
import re
from collections import defaultdict
from pathlib import Path

import pytest
from pydantic import BaseModel, BeforeValidator, ValidationError

from tests.barnyard import visit
from trapnest import topics
from trapnest.coded_text import CodedText, coded
from trapnest.errors import InputError, coded_error, first_fault
from trapnest.messages import Message

ROOT = Path(__file__).resolve().parents[2]
TRANSLATIONS = ROOT / "services/trapnest_api/static/texts"


def placeholders(template):
    return set(re.findall(r"(?<!{){(\w+)", template))


def calls_of_coded():
    for folder in ("shared", "services", "tools"):
        for path in (ROOT / folder).rglob("*.py"):
            source = path.read_text(encoding="utf-8")
            if "coded(" not in source:
                continue
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "coded":
                    yield path, node


@pytest.fixture(scope="module")
def english():
    """The templates of each code, and the names of the values that every use of it gives."""
    templates, names = defaultdict(set), {}
    for path, call in calls_of_coded():
        assert all(isinstance(each, ast.Constant) for each in call.args), f"{path}:{call.lineno} needs literals"
        code, template = (each.value for each in call.args)
        given = {keyword.arg for keyword in call.keywords}
        assert placeholders(template) <= given, f"{path}:{call.lineno} lacks a value"
        templates[code].add(template)
        names[code] = names.get(code, given) & given
    return templates, names


@pytest.fixture(scope="module")
def chinese():
    pairs = [pair for path in TRANSLATIONS.glob("*.zh.json") for pair in json.loads(path.read_bytes()).items()]
    assert len(dict(pairs)) == len(pairs), "Two files translate one code"
    return dict(pairs)


def test_a_code_has_one_sentence(english):
    templates, _ = english
    assert {code: texts for code, texts in templates.items() if len(texts) > 1} == {}


def test_every_code_has_chinese_that_uses_only_its_values(english, chinese):
    _, names = english
    assert names.keys() - chinese.keys() == set()
    assert [code for code in names if not placeholders(chinese[code]) <= names[code]] == []


def test_a_sentence_within_a_sentence_crosses_the_bus_with_its_code():
    cause = coded("unit", "unit {unit} is silent", unit=7)
    sentence = coded("line", "{path}: {cause} ({tried})", path=Path("/dev/a"), cause=cause, tried=[1, 2])
    received = CodedText.model_validate_json(sentence.model_dump_json())
    assert received.text == "/dev/a: unit 7 is silent (1, 2)"
    assert received.values == {"path": "/dev/a", "cause": cause, "tried": [1, 2]}


def test_an_error_keeps_its_code_and_loses_its_passwords():
    inner = coded("inner", "{url}", url="rtsp://admin:secret@camera")
    error = InputError(coded("outer", "Cannot open {causes}", causes=[inner]))
    assert coded_error(error).code == "outer"
    assert "secret" not in coded_error(error).model_dump_json()
    assert coded_error(OSError("No route")).values == {"text": "No route"}


def test_a_fault_that_pydantic_finds_has_a_code():
    class Nest(BaseModel):
        eggs: int

    with pytest.raises(ValidationError) as raised:
        Nest(eggs="many")
    fault = first_fault(raised.value)
    assert (fault.values["field"], fault.values["reason"].code) == ("eggs", "pydantic.int_parsing")


def sentence_with(value, name="value", code="device.odd"):
    return {"text": "Odd", "code": code, "values": {name: value}}


def nested(levels):
    return sentence_with(nested(levels - 1)) if levels else 1


PAST_THE_LIMITS = {
    "long": sentence_with("x" * 400_000),
    "deep": sentence_with(nested(40)),
    "slow_to_refuse": sentence_with([{}] * 100_000),
    "huge_integer": sentence_with(10**30),
    "huge_float": sentence_with(-1e300),
    "nul_in_a_value": sentence_with(["\0"]),
    "nul_in_a_name": sentence_with(1, name="\0"),
    "nul_in_a_code": sentence_with(1, code="\0"),
}


def received(channel, payload):
    return topics.decode(channel.topic("north", "n01"), json.dumps(payload).encode()).message


@pytest.mark.parametrize("case", PAST_THE_LIMITS)
def test_a_sentence_past_the_limits_is_left_out_and_its_message_arrives_in_english(case):
    sentence = PAST_THE_LIMITS[case]
    payload = {"time": "2026-03-01T06:00:00Z", "detail": "Odd", "detail_coded": sentence}
    heartbeat = received(topics.CAMERA_HEARTBEAT, payload)
    assert (heartbeat.detail, heartbeat.detail_coded) == ("Odd", None)

    payload = json.loads(visit().payload) | {"reasons": ["Odd", "Odd"], "reasons_coded": [nested(1), sentence]}
    record = received(topics.VISIT, payload)
    assert (record.reasons, record.reasons_coded) == (["Odd", "Odd"], [])


def test_a_sentence_of_several_levels_is_within_the_limits():
    payload = {"time": "2026-03-01T06:00:00Z", "detail": "Odd", "detail_coded": nested(10)}
    assert received(topics.CAMERA_HEARTBEAT, payload).detail_coded.model_dump() == nested(10)


def test_every_coded_field_on_the_bus_has_the_limits():
    models = [Message]
    for model in models:
        models += [each for each in model.__subclasses__() if each.__module__.startswith("trapnest.")]
        for name, field in model.model_fields.items():
            if name.endswith("_coded"):
                assert any(isinstance(each, BeforeValidator) for each in field.metadata), f"{model.__name__}.{name}"
