"""Reads format 1, by turning its JSON into that of format 2. An entity is rewritten when a sync next meets it.

Format 1 kept named tuples by position, and used their `repr()` as keys.
"""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bridge.atlas.stored import Json
from bridge.model import Reference
from bridge.state.digests import token

# Its temporary names had their markers after the namespace: one for merges, and the guid for renames.
PARKING = re.compile(r"(?:(@[^@]+)#[0-9a-f-]{36})?(?:~merging[0-9a-f]*)?\Z")

Upgrade = Callable[[Any], Any]


def ownership(values: Json) -> Json:
    owned = [
        {"owned": {"attributes": attributes, "annotations": annotations}, "keys": keys}
        for attributes, annotations, keys in values.get("applied", ())
    ]
    former = [{"database": database, "table": table} for database, table in values.get("former", ())]
    kept = {key: value for key, value in values.items() if key not in ("applied", "lingering", "turn")}
    return kept | {"owned": owned, "former": former, "grace_since": values.get("lingering", {})}


def was_renamed(values: Json) -> bool:
    return bool(values.get("former"))


def schemas_digest(columns: Mapping[Reference, Sequence[str]]) -> str:
    return token(repr(columns))


def flow_record(values: Json) -> Json:
    upgraded = {key: _RECORD.get(key, _same)(value) for key, value in values.items() if value is not None}
    return {_RENAMED.get(key, key): value for key, value in upgraded.items()}


def _same(value: Any) -> Any:
    return value


def _named(**fields: Upgrade) -> Upgrade:
    """The keywords are in the order of the stored values."""

    def upgrade(values: list[Any]) -> Json:
        pairs = zip(fields.items(), values, strict=True)
        return {name: convert(value) for (name, convert), value in pairs if value is not None}

    return upgrade


def _each(item: Upgrade) -> Upgrade:
    return lambda values: list(map(item, values))


def _by_reference(values: Mapping[str, Any]) -> Json:
    keys = map(ast.literal_eval, values)
    return {
        token(system, place, *path): value for (system, place, path), value in zip(keys, values.values(), strict=True)
    }


_REFERENCE = _named(system=_same, place=_same, path=_same)
_REFERENCES = _each(_REFERENCE)
_FIELD = _named(dataset=_REFERENCE, column=_same)
_FLOW = _named(
    key=_same,
    name=_same,
    operation=_same,
    inputs=_REFERENCES,
    outputs=_REFERENCES,
    columns=_each(_named(output=_FIELD, inputs=_each(_FIELD), masked=_same)),
    sql=_same,
    ran_at=_same,
    run=_same,
)
_RECORD: dict[str, Upgrade] = {
    "home": _named(guid=_same, type=_same, qualified_name=_same, source=_same, database=_same, table=_same),
    "location": _REFERENCE,
    "flows": _each(_FLOW),
    "query": _named(
        sql=_same, dialect=_same, home=_REFERENCE, ran_at=_same, destination=_REFERENCE, known_inputs=_REFERENCES
    ),
    "parts": _each(_FLOW),
    "derived": _FLOW,
    "consulted": _REFERENCES,
    "columns_then": _by_reference,
    "ends": _by_reference,
}
_RENAMED = {"stamp": "ends_digest", "watcher": "recheck_key"}
