"""Reads a site file, and says on which line it is wrong."""

from pathlib import Path

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from trapnest.errors import InputError, redact
from trapnest.site.model import Site

MAX_BYTES = 4 << 20
MAX_VALUES = 500_000  # after aliases are expanded; 10,000 nests need about 200,000
MAX_DEPTH = 20
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


def load_site(path: Path) -> Site:
    root = _compose(path)
    try:
        return Site.model_validate(_Reader(path).plain(root))
    except ValidationError as error:
        raise InputError(_explain(path, root, error.errors(include_input=False)[0])) from None


def _compose(path: Path) -> yaml.Node:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB. Is it the site file?")
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except OSError as error:
        raise InputError(
            f"Cannot read the site file {path}: {error.strerror}. docs/reference/site-file.md shows one"
        ) from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a password
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cure = "Indent with spaces, close each bracket, and quote text that holds ': ' or '#'"
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}. {cure}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path} is nested more than {MAX_DEPTH} deep. Is it the site file?") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(
            f"{path} holds no settings. It needs 'timezone' and 'barns'; docs/reference/site-file.md shows how"
        )
    return root


class _Reader:
    """Keeps every scalar as text for the model to convert, since YAML would make nest 010 an 8 and barn `no` false."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = 0

    def plain(self, node: yaml.Node, depth: int = 0) -> object:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(f"{self._path} has over {MAX_VALUES} values, or nests them over {MAX_DEPTH} deep")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(item, depth + 1) for item in node.value]
        return None if node.tag == _NULL else node.value

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, object]:
        inherited: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, value in node.value:
            content = self.plain(value, depth + 1)
            if key.tag == _MERGE and isinstance(content, dict):
                inherited |= content
            elif str(key.value) in own:
                raise InputError(
                    f"{self._path}, line {key.start_mark.line + 1}: {key.value!r} is given twice. "
                    "Remove one, or start a new list item with '- '"
                )
            else:
                own[str(key.value)] = content
        return inherited | own


def _explain(path: Path, root: yaml.Node, fault: ErrorDetails) -> str:
    steps = [*fault["loc"], *([fault["ctx"]["key"]] if fault["type"] == "unknown_key" else [])]
    node, line = root, 0
    for step in steps:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if str(key.value).lower() == str(step).lower():
                    node, line = value, key.start_mark.line
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"]).lstrip(".")
    reason = "is missing. Add it" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
    return redact(f"{path}, line {line + 1}: {place + ': ' if place else ''}{reason}")
