"""Reads the YAML that people write: the config and declared assets."""

from pathlib import Path
from typing import Any

import yaml

from bridge.common.errors import ConfigError

MAX_BYTES = 16 * 1024 * 1024
MAX_NODES = 1_000_000
MAX_DEPTH = 64
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the settings to convert, so `012345670123`, `no` and `1.10` stay as written."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def load_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from error
    return parse_yaml(content, str(path))


def parse_yaml(content: bytes, origin: str) -> Any:
    """None for an empty document. Errors give a line but never quote it, since it may hold a secret."""
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{origin}: is larger than the limit of {MAX_BYTES // 2**20} MiB")
    try:
        loader = _TextLoader(content)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_structure(root, origin)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = " ".join(filter(None, (error.context, error.problem)))
        hint = _no_break_hint(content, error.problem_mark) or _hint(problem)
        raise ConfigError(f"{origin}{line}: is not valid YAML: {problem}{hint}") from None
    except yaml.YAMLError:
        raise ConfigError(f"{origin}: is not text in UTF-8 or UTF-16. Save it as UTF-8.") from None
    except RecursionError:
        raise ConfigError(f"{origin}: is nested deeper than the limit of {MAX_DEPTH} levels") from None


def _no_break_hint(content: bytes, mark: yaml.Mark | None) -> str:
    """Text pasted from a web page often has such spaces. YAML stumbles on that line or the next."""
    near = list(enumerate(content.splitlines(), 1))[: mark.line + 1][-2:] if mark else []
    number = next((number for number, line in near if "\N{NO-BREAK SPACE}".encode() in line), None)
    return f". Line {number} has a no-break space; retype it as a plain one." if number else ""


def _hint(problem: str) -> str:
    if "'\\t'" in problem:
        return ". Indent with spaces, not tabs."
    if "alias" in problem or "flow mapping" in problem or "flow sequence" in problem:
        return ". Put quotes around a value that starts with * or holds ${...}."
    return ""


def _check_structure(root: yaml.Node, origin: str) -> None:
    """Refuse a repeated key, which would silently replace the first, and aliases that expand without end."""
    pending = [(root, 0)]
    for _ in range(MAX_NODES):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(node, yaml.SequenceNode):
            pending.extend((item, depth + 1) for item in node.value)
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    place = f"{origin}, line {key.start_mark.line + 1}"
                    raise ConfigError(f"{place}: the key {key.value!r} appears twice. Merge the two, or rename one.")
                seen.add(str(key.value))
                pending.append((value, depth + 1))
    raise ConfigError(f"{origin}: has more than the limit of {MAX_NODES:,} values")
