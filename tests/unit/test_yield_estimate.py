import pytest

from benchmarks.orchards import simulate
from trapnest.errors import InputError
from trapnest_cli.counting.input_tables import read_hand_counts, read_locations
from trapnest_cli.counting.locations import TreeLocation, location_from_path
from trapnest_cli.counting.yield_estimate import estimate_yield, student_t

PAIRS = [(100, 260), (200, 470), (150, 395)]
LOCATIONS = {
    f"row {row}/Tree {tree:02}/a.jpg": TreeLocation(f"row {row}", f"Tree {tree:02}")
    for row in (1, 2)
    for tree in (7, 8)
}


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.706), (2, 4.303), (9, 2.262), (120, 1.980), (20_000, 1.960)])
def test_students_t_agrees_with_printed_tables(freedom, t):
    assert student_t(freedom) == pytest.approx(t, abs=0.002)


@pytest.mark.parametrize("survey", [(30, 30, 5), (500, 10, 10), (500, 100, 10)])
@pytest.mark.parametrize("hiding", [0, 0.3])
def test_the_interval_holds_a_simulated_orchards_yield_about_nineteen_times_in_twenty(survey, hiding):
    covered, _, bias = simulate(*survey, hiding, orchards=600)
    assert 0.92 <= covered <= 0.99
    assert abs(bias) < 0.02


def test_trees_with_no_photos_add_to_the_yield_and_to_its_uncertainty():
    some, orchard = (estimate_yield(PAIRS, [50, 250, 150], trees) for trees in (6, 600))
    assert (some.ratio, some.fruit, orchard.fruit) == (2.5, 2250, 225_000)
    assert orchard.interval[1] / orchard.fruit > 1.2 * some.interval[1] / some.fruit


def test_too_few_hand_counts_leave_the_interval_or_the_yield_unknown():
    assert estimate_yield(PAIRS[:2], [150], 3).interval is None
    assert estimate_yield([], [150], 1) is estimate_yield([(0, 10)] * 3, [150], 4) is None
    assert estimate_yield(PAIRS, [], 3).interval == (1125, 1125)


@pytest.mark.parametrize(
    ("photo", "location"),
    [
        ("a.jpg", ("", "")),
        ("7/a.jpg", ("", "7")),
        ("north/2/7/a.jpg", ("north/2", "7")),
        ("Row 2/a.jpg", ("Row 2", "")),
        ("2/tree7/east/a.jpg", ("2", "tree7")),
        ("row2-tree7/a.jpg", ("", "row2-tree7")),
        ("第2行/a.jpg", ("第2行", "")),
    ],
)
def test_folders_name_rows_and_trees(photo, location):
    assert location_from_path(photo) == location


def table(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    return tmp_path / "table.csv"


def test_hand_counts_are_read_as_growers_type_them(tmp_path):
    text = (
        "Counts in June\n\nRow;Tree no.;Hand count\n1;7;1 204\nROW 2;tree 7;412,5\n2;8;n/a\n1;7.0;1,204\nTotal;;1616\n"
    )
    counts = read_hand_counts(table(tmp_path, text), LOCATIONS)
    assert counts == {TreeLocation("row 1", "Tree 07"): 1204, TreeLocation("row 2", "Tree 07"): 412.5}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (",7,400", "line 2: '7' may be row 1/Tree 07 or row 2/Tree 07"),
        ("1,9,400", "line 2: no photo shows the tree '1/9'"),
        ("1,7,400\n1,7,300", "line 3: row 1/Tree 07 has another count"),
        ("1,7,1.204", "line 2: '1.204' may be thousands"),
        ("1,7,-3", "line 2: '-3' is not a count"),
    ],
)
def test_a_doubtful_hand_count_is_refused_by_its_line(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause):
        read_hand_counts(table(tmp_path, f"row,tree,count\n{lines}\n"), LOCATIONS)


def test_a_photo_is_named_with_as_much_of_its_path_as_tells_it_apart(tmp_path):
    photos = ["a.jpg", "card 1/a.jpg", "card 1/b.JPG", "card 2/b.JPG", "card 2/c.jpg"]
    text = "File,Tree\na.jpg,1\ncard 1/a.jpg,2\nD:\\June\\Card 2\\b.jpg,3\nC,4\nlost.jpg,4\n"
    trees = {photo: location.tree for photo, location in read_locations(table(tmp_path, text), photos).items()}
    assert trees == dict(zip([*photos, "lost.jpg"], ["1", "2", "", "3", "4", "4"], strict=True))
    with pytest.raises(InputError, match="line 2: 'b' may be card 1/b"):
        read_locations(table(tmp_path, "photo,tree\nb,1\n"), photos)
