"""A Hive entity and its Trino twins, reduced to what a plan compares. It does no I/O."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.atlas.annotations import peoples_work
from bridge.atlas.errors import AtlasError
from bridge.atlas.stored import Json, Stored
from bridge.state.names import true_name
from bridge.state.trino_records import TwinRecord, record_in
from bridge.state.trino_types import EXTRACTED_ATTRIBUTES, HIVE_TYPES, PARENT_LINKS, TWIN_TYPES

Path = tuple[str, ...]  # A database, and perhaps a table and a column, in lower case.

_PART = re.compile(r"`((?:[^`]|``)*)`|([^.]+)")
_as_json = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode


@dataclass(frozen=True)
class Classification:
    """Two are equal if Ranger makes the same tag of them."""

    name: str
    content: str = ""  # Its attributes and validity periods, as JSON.
    raw: Json = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, raw: Json) -> "Classification":
        # Atlas turns a number or a boolean that was left out into 0 or false.
        values = {name: value for name, value in (raw.get("attributes") or {}).items() if value}
        if periods := raw.get("validityPeriods"):
            values["validity periods"] = periods
        return cls(raw["typeName"], _as_json(values) if values else "", raw)


class Original(NamedTuple):
    """A Hive database, table or column."""

    guid: str
    classifications: tuple[Classification, ...] = ()  # Each once, the direct ones first.

    @classmethod
    def of(cls, *namesakes: Stored) -> "Original":
        """Racing writers may have left several entities of one name."""
        attached = [(raw, entity.guid) for entity in namesakes for raw in entity.all_classifications]
        ranked = [(raw.get("entityGuid") != guid, Classification.of(raw)) for raw, guid in attached]
        ranked.sort(key=lambda pair: (pair[0], pair[1].content))
        return cls(min(entity.guid for entity in namesakes), tuple(dict.fromkeys(each for _, each in ranked)))


class Twin(NamedTuple):
    """A Trino schema, table or column."""

    guid: str
    record: TwinRecord | None = None
    direct: Mapping[str, Classification] = {}
    propagated: frozenset[Classification] = frozenset()
    work: Stored | None = None  # What people added, as an entity that holds nothing else.
    is_disposable: bool = False  # We created it, and nothing but its children depends on it.
    link: Json | None = None  # The Hive end of the relationship that Atlas's Trino extractor drew.
    flows_back: bool = False  # The Hive entity may owe a classification to that link.

    @property
    def ours(self) -> frozenset[str]:
        return self.record.classifications if self.record else frozenset()

    @property
    def original(self) -> str | None:
        """The guid of the Hive entity that it stood for when it was last seen."""
        return self.record.original if self.record else self.link["guid"] if self.link else None

    @classmethod
    def of(cls, entity: Stored, namespace: str) -> "Twin":
        record = record_in(entity.group)
        if record and record.namespace != namespace:
            raise AtlasError(
                f"{entity.qualified_name} already follows the namespace {record.namespace}; give this source another "
                "Trino catalog or instance, or run `forget` on the source that has that namespace"
            )
        level = level_of(entity)
        work = _work_on(entity, record.classifications if record else frozenset())
        family = {PARENT_LINKS[level].up, *(link.down for link in PARENT_LINKS[level + 1 :])}
        is_tied = any(entity.related(name) for name in (entity.raw.get("relationshipAttributes") or {}).keys() - family)
        is_shared = is_tied or any(map(entity.attributes.get, EXTRACTED_ATTRIBUTES))
        attached = entity.all_classifications
        link = next(iter(entity.related(HIVE_TYPES[level])), None)
        origins = {raw.get("entityGuid") for raw in attached if raw.get("propagate")} - {link and link["guid"]}
        has_other_inlets = bool(entity.related("outputFromProcesses") or entity.related("meanings"))
        return cls(
            entity.guid,
            record,
            {name: Classification.of(raw) for name, raw in entity.classifications.items()},
            frozenset(Classification.of(raw) for raw in attached if raw.get("entityGuid") != entity.guid),
            work,
            bool(record and record.created and not work and not is_shared),
            link,
            entity.guid in origins or (bool(origins) and has_other_inlets),
        )


def level_of(twin: Stored) -> int:
    """0 for a schema, 1 for a table and 2 for a column. It goes by the name, which also serves a subtype."""
    return min(max(len(path_of(twin)) - 2, 0), len(TWIN_TYPES) - 1)


def path_of(entity: Stored) -> Path:
    """The parts of a qualified name before the namespace. Those of a twin start with its catalog."""
    stem = true_name(entity.qualified_name).rpartition("@")[0].lower()
    if "`" not in stem:
        return tuple(filter(None, stem.split(".")))
    return tuple(plain or quoted.replace("``", "`") for quoted, plain in _PART.findall(stem))


def parents(path: Path) -> Iterable[Path]:
    return (path[:length] for length in range(1, len(path)))


def _work_on(entity: Stored, ours: frozenset[str]) -> Stored | None:
    if not peoples_work(entity, {f"tag:{name}" for name in ours}, (), {}):
        return None
    theirs = [raw for name, raw in entity.classifications.items() if name not in ours]
    terms = {"meanings": entity.related("meanings")}
    return Stored(entity.raw | {"classifications": theirs, "relationshipAttributes": terms})
