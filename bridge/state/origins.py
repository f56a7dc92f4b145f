"""How an ownership record names what is behind an annotation.

| Origin | Stands for |
|---|---|
| KIND=HASH:KEY | A cloud tag, with a hash of its value. Format 1 has KIND:KEY |
| rule:CONDITIONS | A rule on names and types, with the patterns that matched |
| rule=HASH:CONDITIONS | A rule on a comment, with a hash of that comment |
| column:NAME | The column or field around a nested field, which inherits from it |
| field:PATH | The nested field from which it was raised to its column |
"""

from collections.abc import Collection, Iterable

from bridge.model import Tag
from bridge.state.digests import token

_RULE, _INHERITED, _RAISED = "rule", "column:", "field:"


def origin_of(tag: Tag) -> str:
    return f"{tag.kind}={_short(tag.value)}:{tag.key}"


def rule_origin(conditions: str, comment: str | None = None) -> str:
    """`comment` is given if the rule has read it."""
    return f"{_RULE}={_short(comment)}:{conditions}" if comment else f"{_RULE}:{conditions}"


def inherited_from(column: str) -> str:
    return _INHERITED + column


def raised_from(field: str) -> str:
    return _RAISED + field


def is_secondhand(origins: Collection[str]) -> bool:
    """Whether an annotation only follows that of a column or field in the same table."""
    return bool(origins) and all(origin.startswith((_INHERITED, _RAISED)) for origin in origins)


def kind_and_key(origin: str) -> tuple[str, str]:
    kind, _, key = origin.partition(":")
    return kind.partition("=")[0], key


def contradicts(origins: Collection[str], value: str) -> bool:
    """Whether this cannot be the value of the one cloud tag behind a classification."""
    hashes = [origin.partition(":")[0].partition("=")[2] for origin in origins]
    return len(hashes) == 1 and hashes[0] not in ("", _short(value))


def explain(origin: str) -> str:
    """For people, such as `lf-tag sensitivity` or `rule column=*email*`."""
    return " ".join(kind_and_key(origin))


def still_stands(origin: str, tags: Iterable[Tag], comment: str | None) -> bool:
    """Whether the source still says what led to an annotation.

    Only a tag or a comment can be withdrawn. A column that is renamed, retyped or moved holds the same data.
    """
    kind, key = kind_and_key(origin)
    if kind == _RULE and origin in (rule_origin(key), rule_origin(key, comment)):
        return True
    return any(origin in (origin_of(tag), f"{tag.kind}:{tag.key}") for tag in tags)


def _short(text: str) -> str:
    return token(text)[-8:]
