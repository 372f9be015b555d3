"""Reads a site file, and says on which line it is wrong."""

from pathlib import Path

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from trapnest.coded_text import CodedText, coded, verbatim
from trapnest.errors import InputError, redact, validation_reason
from trapnest.os_errors import coded_os_error
from trapnest.site.model import Site

MAX_MB = 4  # a larger file was most likely named by mistake, and YAML is slow to parse
MAX_VALUES = 500_000  # after aliases are expanded, against a "billion laughs"; 10,000 nests need about 200,000
MAX_DEPTH = 20  # far deeper than any site, and it ends an alias that holds itself

_NULL_TAG = "tag:yaml.org,2002:null"
_MERGE_TAG = "tag:yaml.org,2002:merge"


def load_site(path: Path) -> Site:
    """Returns the site in a file, or raises an `InputError` that names the first mistake."""
    root = _parse_yaml(path, _read(path))
    try:
        return Site.model_validate(_NodeConverter(path).convert(root))
    except ValidationError as error:
        fault = _describe(path, root, error.errors(include_input=False)[0])
        raise InputError(fault.map_strings(redact)) from None


def _read(path: Path) -> bytes:
    max_bytes = MAX_MB << 20
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        fault = coded(
            "site_file.unreadable",
            "Cannot read the site file {path}: {cause}. docs/reference/site-file.md shows one",
            path=path,
            cause=coded_os_error(error),
        )
        raise InputError(fault) from None
    if len(content) > max_bytes:
        raise InputError(
            coded("site_file.too_large", "{path} is larger than {mb} MB. Is it the site file?", path=path, mb=MAX_MB)
        )
    return content


def _parse_yaml(path: Path, content: bytes) -> yaml.Node:
    """Returns YAML's tree of nodes, which unlike loaded data knows each value's line."""
    try:
        root: yaml.Node | None = yaml.compose(content, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise InputError(_describe_syntax_error(path, error)) from None
    except yaml.YAMLError:
        raise InputError(coded("site_file.not_utf8", "{path} is not UTF-8 text. Save it as UTF-8", path=path)) from None
    except RecursionError:
        fault = coded(
            "site_file.too_deep",
            "{path} is nested more than {depth} deep. Is it the site file?",
            path=path,
            depth=MAX_DEPTH,
        )
        raise InputError(fault) from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(
            coded(
                "site_file.no_settings",
                "{path} holds no settings. It needs 'timezone' and 'barns'; docs/reference/site-file.md shows how",
                path=path,
            )
        )
    return root


class _NodeConverter:
    """Converts YAML's nodes to plain data, within limits of size and depth.

    Every scalar stays text for the model to convert, since YAML would make nest 010 an 8, and barn `no` false.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._converted = 0

    def convert(self, node: yaml.Node, depth: int = 0) -> object:
        self._converted += 1
        if self._converted > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(
                coded(
                    "site_file.too_many_values",
                    "{path} has over {limit} values, or nests them over {depth} deep",
                    path=self._path,
                    limit=MAX_VALUES,
                    depth=MAX_DEPTH,
                )
            )
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, depth + 1) for item in node.value]
        if node.tag == _NULL_TAG:
            return None
        return node.value

    def _convert_mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, value in node.value:
            content = self.convert(value, depth + 1)
            if key.tag == _MERGE_TAG and isinstance(content, dict):
                merged |= content
            elif str(key.value) in own:
                reason = coded(
                    "site_file.repeated_key",
                    "{key!r} is given twice. Remove one, or start a new list item with '- '",
                    key=str(key.value),
                )
                raise InputError(_at_line(self._path, key.start_mark.line, reason))
            else:
                own[str(key.value)] = content
        return merged | own


def _describe_syntax_error(path: Path, error: yaml.MarkedYAMLError) -> CodedText:
    reason = coded(
        "site_file.bad_yaml",
        "not valid YAML: {problem}. Indent with spaces, close each bracket, and quote text that holds ': ' or '#'",
        problem=verbatim(str(error.problem)),  # the error's whole text quotes the line, which may hold a password
    )
    if error.problem_mark is None:
        return coded("site_file.fault", "{path}: {reason}", path=path, reason=reason)
    return _at_line(path, error.problem_mark.line, reason)


def _describe(path: Path, root: yaml.Node, error: ErrorDetails) -> CodedText:
    steps = list(error["loc"])
    if error["type"] == "unknown_key":
        steps.append(error["ctx"]["key"])
    if error["type"] == "missing":
        reason = coded("site_file.missing_key", "is missing. Add it")
    else:
        reason = validation_reason(error)
    if error["loc"]:
        reason = coded("invalid_field", "{field}: {reason}", field=_dotted(error["loc"]), reason=reason)
    return _at_line(path, _line_index(root, steps), reason)


def _at_line(path: Path, line_index: int, reason: CodedText) -> CodedText:
    return coded(
        "site_file.fault_at_line", "{path}, line {line}: {reason}", path=path, line=line_index + 1, reason=reason
    )


def _line_index(root: yaml.Node, steps: list[int | str]) -> int:
    """Follows keys and indexes as far as the file has them, and returns the line reached, counted from 0."""
    node = root
    line_index = 0
    for step in steps:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line_index = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if str(key.value).lower() == str(step).lower():
                    node = value
                    line_index = key.start_mark.line
    return line_index


def _dotted(location: tuple[int | str, ...]) -> str:
    """Returns a location such as barns[0].cameras[1].id."""
    parts = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in location]
    return "".join(parts).lstrip(".")
