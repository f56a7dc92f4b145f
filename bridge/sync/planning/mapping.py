"""Turns model records into the entities that Atlas should hold. It does no I/O."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple, Protocol

from bridge.atlas.limits import MAX_QUALIFIED_NAME, MAX_TEXT, URL_BUDGET, is_findable, is_storable, storable, trimmed
from bridge.atlas.stored import Json
from bridge.model import BridgeError, Column, Container, Level, Naming, Part, Scope, Shape, Table, Tag, Target
from bridge.model.annotations import Annotation
from bridge.model.naming import enclosing
from bridge.model.records import NOTHING
from bridge.state.digests import digest
from bridge.state.names import is_parked
from bridge.state.origins import origin_of
from bridge.sync.planning.conditions import Match, PlacedConditions
from bridge.sync.planning.nesting import fields_in
from bridge.sync.planning.rules import TagRules

MAX_MEMBERS = 50_000
COLUMN_KEYS_KEPT = 8192  # Most column names recur across tables.
UNKNOWN_TYPE = "unknown"  # Atlas insists on a column type.


class Pointer(NamedTuple):
    """A member of the same table by its key, or any other entity by its guid."""

    key: str | None = None
    guid: str | None = None


class Node(NamedTuple):
    """One entity as it should be."""

    level: Level
    key: str  # Tells it from the table's other members; "" for the table itself.
    label: str
    attributes: Json
    annotations: Mapping[str, Annotation] = NOTHING
    stable_id: str | None = None
    points_to: Mapping[str, Pointer | list[Pointer]] = NOTHING
    tags: tuple[Tag, ...] = ()  # As the source has them, whatever the rules make of them.
    comment: str | None = None  # Likewise, for a column.


@dataclass(frozen=True)
class Asset:
    """A container, or a table with its members: the unit that is fingerprinted and written."""

    database: str | None
    table: str | None
    kind: str
    head: Node
    members: tuple[Node, ...] = ()
    initial: Mapping[str, Any] = field(default_factory=dict)
    measures: Mapping[str, Any] = field(default_factory=dict)
    all_columns: bool = True
    all_tags: bool = True
    incarnation: str | None = None
    revision: str | None = None
    incomplete: bool = False  # A part points to something that is not in Atlas yet.
    lineage: str = ""  # A digest of the lineage that its definition states.
    inherited: tuple[str, ...] = ()  # The origins of the tags that it has only from its database.
    fingerprint: str = ""
    sections: tuple[str, ...] = ()  # For a wide table that is being planned, the hashes of its sections.
    whole: "Asset | None" = None  # If this is an excerpt, the asset with all its members.

    @property
    def qualified_name(self) -> str:
        return str(self.head.attributes["qualifiedName"])

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return (self.head, *self.members)

    @cached_property
    def unread(self) -> dict[str, Node]:
        """By key, the members that an excerpt leaves out."""
        compared = {node.key for node in self.members} if self.whole else set()
        return {node.key: node for node in self.whole.members if node.key not in compared} if self.whole else {}


def classifications_of(node: Node) -> list[Annotation]:
    return [each for each in node.annotations.values() if each.kind == "tag"]


def with_classifications(node: Node, more: Iterable[Annotation]) -> Node:
    """Of two of one name, the values of the first count."""
    annotations = dict(node.annotations)
    for each in more:
        first = annotations.get(each.id, each)
        origins = tuple(sorted({*first.origins, *each.origins}))
        annotations[each.id] = first._replace(propagate=first.propagate or each.propagate, origins=origins)
    return node._replace(annotations=annotations)


def folded(members: Sequence[Node], fields: Collection[str]) -> tuple[Node, ...]:
    """Without the fields of these keys. The member around each takes its classifications, as it does its lineage."""
    staying = {node.key: node for node in members if node.key not in fields}
    for node in members:
        if node.annotations and node.key in fields:
            outer = enclosing(node.key, staying)[-1]
            staying[outer] = with_classifications(staying[outer], classifications_of(node))
    return tuple(staying.values())


class Mapper:
    def __init__(self, shape: Shape, naming: Naming, rules: TagRules, source: str = "") -> None:
        self._shape = shape
        self._naming = naming
        self._rules = rules
        self._source = source
        self._place = lru_cache(COLUMN_KEYS_KEPT)(self._place_of)

    def container(self, level: Level, database: str | None, container: Container) -> Asset:
        name = self._naming.qualified_name(database)
        head = self._head(level, name, container.name, container, self._conditions(database))
        kind = "server" if database is None else "database"
        return _fingerprinted(Asset(database, None, kind, head, all_tags=container.tags_error is None))

    def table(self, database: str, table: Table, guids: Mapping[Target, str] = NOTHING, lineage: str = "") -> Asset:
        """`guids` holds those of `foreign_targets` that are in Atlas."""
        name = self._naming.qualified_name(database, table.name)
        level = self._shape.table_level(table.name)
        conditions = self._conditions(database, table.name)
        head = self._head(level, name, self._shape.label(table.name), table, conditions)
        members = self._columns(self._naming.stem(database, table.name), table, conditions)
        for part in table.parts:
            node = self._part(database, table.name, name, part, guids)
            members.setdefault(node.key, node)
        asset = Asset(
            database,
            table.name,
            table.kind,
            head._replace(stable_id=table.stable_id),
            tuple(members.values()),
            {**dict.fromkeys(level.unique_keys, name), **table.initial},
            table.measures,
            table.all_columns,
            table.all_tags,
            table.incarnation,
            table.revision,
            incomplete=any(target not in guids for target in self.foreign_targets(database, table)),
            lineage=lineage,
            inherited=tuple(sorted(origin_of(tag) for tag in table.inherited)),
        )
        return _fingerprinted(asset)

    def foreign_targets(self, database: str, table: Table) -> Iterator[Target]:
        for part in table.parts:
            for targets in part.points_to.values():
                for target in [targets] if isinstance(targets, Target) else targets:
                    if target[:2] != (database, table.name):
                        yield target

    def target_name(self, target: Target) -> str:
        path = (*target.parents, target.column) if target.column else ()
        return self._naming.qualified_name(target.database, target.table, path)

    def _conditions(self, database: str | None, table: str | None = None) -> PlacedConditions:
        return self._rules.conditions.at(Scope(self._source, database, table), annotates=self._shape.annotates)

    def _head(
        self, level: Level, qualified_name: str, name: str, record: Table | Container, conditions: PlacedConditions
    ) -> Node:
        if not is_findable(qualified_name):
            raise BridgeError(
                f"its qualified name is not valid Unicode, or longer than the limit of {MAX_QUALIFIED_NAME:,} "
                f"characters ({URL_BUDGET:,} in a URL)"
            )
        effects = self._rules.effects(record.tags, record.terms, conditions.of_itself)
        attributes = {
            "name": name,
            "owner": record.owner,
            **dict.fromkeys(level.description, record.description),
            **record.attributes,
            **effects.attributes,
            "qualifiedName": qualified_name,
        }
        return Node(level, "", name, attributes, effects.annotations, tags=record.tags)

    def _columns(self, stem: str, table: Table, conditions: PlacedConditions) -> dict[str, Node]:
        """By key, with their nested fields."""
        fields = list(islice(fields_in(table.columns, self._shape), MAX_MEMBERS))
        if len(table.columns) + len(fields) + len(table.parts) > MAX_MEMBERS:
            raise BridgeError(f"it has more than the limit of {MAX_MEMBERS:,} columns, nested fields and indexes")
        # Atlas would merge two columns of one name. The first wins, unless the other is a partition key.
        members: dict[str, Node] = {}
        for position, column in enumerate(table.columns):
            node = self._column(stem, column, position, conditions.of(column, table.name))
            if column.partition_key or node.key not in members:
                members[node.key] = node
        if not fields:
            return members
        labels, nameless = {node.label for node in members.values()}, set[str]()
        for ordinal, column in fields:
            node = self._column(stem, column, ordinal, conditions.of(column, table.name))
            name = node.attributes["qualifiedName"]
            outer = self._naming.column_key(column.parents)
            is_ambiguous = "." in column.name or node.label in labels or outer in nameless
            if is_ambiguous or not is_findable(name) or is_parked(name):
                nameless.add(node.key)
            members.setdefault(node.key, node)
        return {node.key: node for node in folded(list(members.values()), nameless)}

    def _column(self, stem: str, column: Column, position: int, held: tuple[Match, ...]) -> Node:
        level, key, label, ending = self._place(column.parents, column.name, column.partition_key)
        effects, comment = self._rules.effects(column.tags, column.terms, held), column.description
        attributes: Json = dict.fromkeys(level.description, comment) if comment else {}
        attributes["name"], attributes[level.data_type] = label, column.type or UNKNOWN_TYPE
        if column.attributes or effects.attributes:
            attributes |= {**column.attributes, **effects.attributes}
        attributes["qualifiedName"] = stem + ending
        if level.position:
            attributes[level.position] = position
        return Node(level, key, label, attributes, effects.annotations, column.stable_id, NOTHING, column.tags, comment)

    def _place_of(self, parents: tuple[str, ...], name: str, is_key: bool) -> tuple[Level, str, str, str]:
        """A column's level, its key, its label, and what its qualified name adds to the table's stem."""
        level = (is_key and self._shape.partition_key) or self._shape.column
        label, key = ".".join((*parents, name)), self._naming.column_key((*parents, name))
        if parents and self._shape.field:  # Glue keeps the case of a field's name, and Athena does not.
            level, label = self._shape.field, self._naming.fold(label)
        if level is None:
            raise BridgeError("its source gives columns, but declares no type for them")
        return level, key, label, self._naming.spelled(key) + self._naming.suffix

    def _part(self, database: str, table: str, head_name: str, part: Part, guids: Mapping[Target, str]) -> Node:
        def pointers(*targets: Target) -> Iterator[Pointer]:
            for target in targets:
                if target[:2] == (database, table):
                    yield Pointer(key=self._naming.member_key(head_name, self.target_name(target)))
                elif target in guids:
                    yield Pointer(guid=guids[target])

        points_to: dict[str, Pointer | list[Pointer]] = {}
        for attribute, targets in part.points_to.items():
            if isinstance(targets, Target):
                points_to.update((attribute, pointer) for pointer in pointers(targets))
            else:
                points_to[attribute] = list(pointers(*targets))
        name = part.level.part_name.format(
            stem=self._naming.stem(database, table),
            type=part.level.type,
            name=self._naming.quote(part.name),
            suffix=self._naming.suffix,
        )
        attributes = {"name": part.name, **part.attributes, "qualifiedName": name}
        return Node(part.level, self._naming.member_key(head_name, name), part.name, attributes, points_to=points_to)


def _fingerprinted(asset: Asset) -> Asset:
    """It is taken after the rules, so an ignored tag causes no write and a changed rule does."""
    facts = [asset.all_columns, asset.all_tags, asset.incarnation, asset.lineage, *asset.inherited]
    return replace(asset, fingerprint=digest([contents(asset.nodes), *facts]))


def contents(nodes: Sequence[Node]) -> list[list[Any]]:
    """All that is written for each, as JSON values."""
    # Columns that inherit their tags share one mapping of annotations, which is then encoded once.
    shared = {id(node.annotations): node.annotations for node in nodes}
    encoded = {key: digest([each.content for each in some.values()]) if some else "" for key, some in shared.items()}
    return [
        [
            node.level.type,
            node.level.link and node.level.link.down,
            node.attributes,
            node.stable_id,
            encoded[id(node.annotations)],
            _encoded_pointers(node) if node.points_to else None,
        ]
        for node in nodes
    ]


def _encoded_pointers(node: Node) -> Json:
    listed = {name: [value] if isinstance(value, Pointer) else value for name, value in node.points_to.items()}
    return {name: [{"key": each.key, "guid": each.guid} for each in pointers] for name, pointers in listed.items()}


class Types(Protocol):
    """What Atlas's type definitions allow."""

    def attributes(self, name: str) -> frozenset[str]: ...

    def metadata_fits(self, full_name: str, entity_type: str) -> bool: ...


def fitted(asset: Asset, types: Types) -> Asset:
    """The asset as this Atlas can store it: without the attributes and business metadata that its types lack."""

    def fit(node: Node) -> Node:
        if not is_storable(node.attributes["qualifiedName"]):
            raise BridgeError(f"the name {node.label[:80]!a} is not valid Unicode, or is over {MAX_TEXT:,} bytes long")
        if is_parked(node.attributes["qualifiedName"]):
            raise BridgeError(f"the name {node.label[-80:]!a} ends like the temporary names that atlas-bridge gives")
        known, verbatim = types.attributes(node.level.type), ("qualifiedName", "name", node.level.data_type)
        attributes = {
            name: trimmed(value) if name in verbatim and isinstance(value, str) else storable(value)
            for name, value in node.attributes.items()
            if name in known
        }
        annotations = {
            annotation_id: annotation
            for annotation_id, annotation in node.annotations.items()
            if annotation.kind != "metadata" or types.metadata_fits(annotation.name, node.level.type)
        }
        return node._replace(attributes=attributes, annotations=annotations)

    return replace(asset, head=fit(asset.head), members=tuple(map(fit, asset.members)))
