"""One name has one meaning in the whole tree, so that a search for a class finds only that class."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE_FOLDERS = ("shared", "services", "tools", "benchmarks")


def class_definitions():
    """Yields the name and the place of every class, nested and private ones included."""
    for folder in SOURCE_FOLDERS:
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ClassDef):
                    yield node.name, f"{path.relative_to(ROOT)}:{node.lineno}"


def test_no_class_name_is_defined_twice():
    places = defaultdict(list)
    for name, place in class_definitions():
        places[name].append(place)
    assert places, "No source was found"
    repeated = [f"{name}: {', '.join(found)}" for name, found in sorted(places.items()) if len(found) > 1]
    assert not repeated, "\n".join(repeated)
