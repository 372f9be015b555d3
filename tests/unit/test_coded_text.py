"""Every sentence that can reach a page has a code, and every code has its Chinese."""

import ast
import json
import re
from collections import defaultdict
from pathlib import Path

import pytest
from pydantic import BaseModel, ValidationError

from trapnest.coded_text import CodedText, coded
from trapnest.errors import InputError, coded_error, first_fault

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
