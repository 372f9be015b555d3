import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.barnyard import SITE
from trapnest.errors import InputError, coded_error
from trapnest.site import load_site


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "site.yaml"

    def load(text, encoding="utf-8"):
        path.write_text(text, encoding)
        return load_site(path)

    return load


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("Asia/Shanghai", "Beijing time", "line 1: timezone: 'Beijing time' is not a time zone"),
        ("species: goose", "species: ostrich", "line 2: species: .*'quail'"),
        ("polygon: [[0.03", "poligon: [[0.03", "line 9: .*Did you mean 'polygon'"),
        ("[0.33, 0.2], [0.33, 0.8]", "[330, 200], [330, 800]", r"line 9: .*nests\[0\].polygon: .*Divide pixels"),
        ("[0.33, 0.8], [0.03, 0.8]", "[0.03, 0.8], [0.33, 0.8]", "line 9: .*in order around"),
        ("id: n02", "id: n01", "are both 'n01'"),
        ("id: n02", "id: n/2", "line 10: .*cannot be an id"),
        ("  - id: north", "\t- id: north", "line 4: not valid YAML"),
        ("species: goose", "timezone: UTC", "line 2: 'timezone' is given twice"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_its_cure(load, right, wrong, message):
    with pytest.raises(InputError, match=message) as raised:
        load(SITE.replace(right, wrong))
    assert coded_error(raised.value).code == "site_file.fault_at_line"


def test_a_misspelt_key_keeps_its_code_inside_the_line_and_the_field_that_it_is_in(load):
    with pytest.raises(InputError) as raised:
        load(SITE.replace("polygon", "poligon"))
    reason = coded_error(raised.value).values["reason"].values["reason"]
    assert (reason.code, reason.values) == ("site.misspelt_key", {"key": "poligon", "similar": "polygon"})


def test_a_site_typed_loosely_is_the_same_site(load):
    loose = SITE.replace("goose", "Geese").replace("Asia/Shanghai", "asia/shanghai").replace("barns:", "Barns:")
    assert load(loose.replace("\n", "\r\n"), "utf-8-sig") == load(SITE)


def test_ids_that_yaml_would_take_for_numbers_stay_as_typed(load):
    site = load(SITE.replace("n01", "010").replace("north", "no"))
    assert (site.barns[0].id, site.barns[0].nests[0].id) == ("no", "010")


def test_a_broken_line_is_not_quoted_with_its_password(load):
    with pytest.raises(InputError) as refusal:
        load(SITE.replace("id: cam1", "id: cam1\n        source: 'rtsp://admin:hunter2@cam"))
    assert "hunter2" not in str(refusal.value)


def test_aliases_that_multiply_without_end_are_refused(load):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    with pytest.raises(InputError, match="values"):
        load(bomb)


@given(st.integers(0, len(SITE)), st.integers(0, 12), st.text(" \n:-[]{}&*!?#'a0.,", max_size=4))
def test_a_slip_of_the_hand_gives_a_site_or_a_message(load, at, lost, typed):
    try:
        assert load(SITE[:at] + typed + SITE[at + lost :]).zone
    except InputError as refusal:
        assert "site.yaml" in str(refusal)
