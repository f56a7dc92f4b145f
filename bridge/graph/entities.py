"""Turns entities of any type into the graph's records. Atlas's own definitions say what a column is."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from bridge.atlas.stored import Json, Stored
from bridge.atlas.types import TypeRegistry
from bridge.graph.model import Asset, Attachment, Parent, Process

_COLUMN_LISTS = ("columns", "fields", "partitionKeys")
_DESCRIPTIONS = ("userDescription", "description", "comment")
DATA_TYPES = ("type", "data_type", "dataType")


class _Containment(NamedTuple):
    parent: str
    down: str
    child: str
    up: str
    of_columns: bool


class Links(NamedTuple):
    """The relationship attributes of one type."""

    columns: tuple[str, ...]
    table: tuple[str, ...]
    parent: tuple[str, ...]
    is_process: bool


class Translator:
    def __init__(self, types: TypeRegistry) -> None:
        self._types = types
        definitions = filter(None, map(types.get, types.names("RELATIONSHIP")))
        self._containments = list(filter(None, map(self._containment, definitions)))
        self.links = cache(self._links)

    def column_ends(self, entity: Stored) -> list[Json]:
        return _ends(entity, self.links(entity.type).columns)

    def table_end(self, entity: Stored) -> Json | None:
        """None unless the entity is a column of a live table."""
        return next(iter(_ends(entity, self.links(entity.type).table)), None)

    def asset(self, entity: Stored, columns: Iterable[Stored]) -> Asset:
        """Partition keys come after the columns."""
        ends = _ends(entity, self.links(entity.type).parent)
        parent = Parent(ends[0]["guid"], ends[0]["typeName"], ends[0].get("displayText") or "") if ends else None
        keys = {end["guid"] for end in entity.related("partitionKeys")}
        ordered = sorted(columns, key=lambda column: (column.guid in keys, _position(column), _name(column)))
        every = (end for name in self.links(entity.type).columns for end in entity.related(name, live=False))
        return _described(entity, _label(entity, parent))._replace(
            parent=parent,
            columns=tuple(column.guid for column in ordered),
            dropped_columns=frozenset(end.get("displayText") or "" for end in every).difference(map(_name, ordered)),
            attributes=entity.attributes,
        )

    def _links(self, type_name: str) -> Links:
        ancestry = self._types.ancestry(type_name)
        below = [link for link in self._containments if link.parent in ancestry]
        above = [link for link in self._containments if link.child in ancestry]
        return Links(
            columns=tuple(link.down for link in below if link.of_columns),
            table=tuple(link.up for link in above if link.of_columns),
            parent=tuple(link.up for link in above if not link.of_columns),
            is_process="Process" in ancestry,
        )

    def _containment(self, definition: Json) -> _Containment | None:
        parent, child = sorted(
            (definition["endDef1"], definition["endDef2"]), key=lambda end: not end.get("isContainer")
        )
        if not parent.get("isContainer") or "Process" in self._types.ancestry(parent["type"]):
            return None
        options = (self._types.get(parent["type"]) or {}).get("options") or {}
        of_columns = parent["name"] in (*_COLUMN_LISTS, options.get("schemaElementsAttribute"))
        return _Containment(parent["type"], parent["name"], child["type"], child["name"], of_columns)


def column(entity: Stored, table: Asset) -> Asset:
    described = _described(entity, f"{table.label}.{_name(entity)}")
    return described._replace(table=table.guid, data_type=_text(entity, DATA_TYPES))


def process(entity: Stored) -> Process:
    inputs, outputs = (tuple(end["guid"] for end in _ends(entity, [side])) for side in ("inputs", "outputs"))
    lost = (end for end in entity.related("inputs", live=False) if end.get("entityStatus") == "DELETED")
    return Process(
        entity.guid,
        entity.type,
        _name(entity),
        operation=_text(entity, ("operation", "operationType")),
        owner=_text(entity, ("owner",)),
        sql=_text(entity, ("queryText",)),
        record=_text(entity, ("flow",)),
        masked=entity.attributes.get("masked") is True,
        inputs=inputs,
        outputs=outputs,
        lost_inputs=tuple(end.get("displayText") or end["guid"] for end in lost),
    )


def _described(entity: Stored, label: str) -> Asset:
    direct = entity.classifications
    every = {tag["typeName"]: tag for tag in entity.raw.get("classifications") or ()} | direct
    values = {name: (tag.get("attributes") or {}).get("value") for name, tag in every.items()}
    return Asset(
        entity.guid,
        entity.type,
        entity.qualified_name,
        _name(entity),
        label,
        owner=_text(entity, ("owner",)),
        description=_text(entity, _DESCRIPTIONS),
        classifications=tuple(sorted(direct)),
        propagated=tuple(sorted(every.keys() - direct.keys())),
        tag_values={name: str(value) for name, value in values.items() if value},
        attachments=tuple(map(_attachment, entity.all_classifications)),
        group=entity.group,
        terms=tuple(sorted({end.get("displayText") or "" for end in entity.related("meanings")})),
    )


def _attachment(tag: Json) -> Attachment:
    values = {name: value for name, value in (tag.get("attributes") or {}).items() if value not in (None, "")}
    return Attachment(tag["typeName"], tag.get("entityGuid") or "", values)


def _label(entity: Stored, parent: Parent | None) -> str:
    qualified_name = entity.qualified_name
    if "://" in qualified_name:
        return qualified_name.rpartition("@")[0] or qualified_name
    # A topic is known by its name alone, as its qualified name shows.
    is_prefixed = parent and parent.name and not qualified_name.startswith(f"{_name(entity)}@")
    return f"{parent.name}.{_name(entity)}" if parent and is_prefixed else _name(entity)


def _name(entity: Stored) -> str:
    return _text(entity, ("name",)) or entity.qualified_name


def _position(entity: Stored) -> int:
    position = entity.attributes.get("position")
    return position if isinstance(position, int) else 0


def _text(entity: Stored, attributes: Iterable[str]) -> str | None:
    values = map(entity.attributes.get, attributes)
    return next((value for value in values if isinstance(value, str) and value.strip()), None)


def _ends(entity: Stored, attributes: Iterable[str]) -> list[Json]:
    """Live ones, each once."""
    return list({end["guid"]: end for attribute in attributes for end in entity.related(attribute)}.values())
