"""What a source knows about its databases and tables.

`attributes` are Atlas attributes by name; times among them are epoch milliseconds. Leave out, or set to None, what
the source has no value for: an attribute is cleared in Atlas only if this same source once set it. Leave out values
that churn without meaning too, since every value is part of the fingerprint. An attribute that the Atlas type
lacks is left out, since the stock types differ between versions.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from bridge.common.errors import NotGranted, SourceError, UnreadableTarget, describe
from bridge.model.flows import Flow, Query
from bridge.model.shape import Level

NOTHING: Mapping[Any, Any] = MappingProxyType({})
NOBODY = "owner"  # What Glue's crawlers give as a table's owner.
PARAMETER, DBT = "parameter", "dbt"
GLOSSARY = "glossary"  # A source's own term counts as a tag of this kind, with its glossary as the key.
BY_RULE_ONLY = (PARAMETER, DBT)  # Tags of these kinds count only where a rule names them.


class Unmasked(str):
    """A tag's value before it was masked. Rules match it; nothing may write or show it."""

    def __repr__(self) -> str:
        return "Unmasked()"


class Tag(NamedTuple):
    """A cloud tag, or anything else that a rule's `key` can match."""

    key: str
    value: str = ""
    kind: str = "tag"  # Such as "tag", "lf-tag", "label", "policy-tag" or "aspect": what a rule's `from` matches.
    fields: tuple[tuple[str, str], ...] = ()  # Further attributes of its classification.
    unmasked: Unmasked = Unmasked()


class Column(NamedTuple):
    name: str
    type: str | None = None
    description: str | None = None
    tags: tuple[Tag, ...] = ()  # The effective ones, after any inheritance.
    partition_key: bool = False
    parents: tuple[str, ...] = ()  # For a nested field, the fields around it, outermost first.
    stable_id: str | None = None  # Survives a rename, within one `Table.incarnation`.
    attributes: Mapping[str, Any] = NOTHING
    terms: tuple[tuple[str, str], ...] = ()  # (glossary, term)

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.parents, self.name)


class Target(NamedTuple):
    """A table or column of the same source that a part points to."""

    database: str
    table: str
    column: str | None = None
    parents: tuple[str, ...] = ()  # As on a nested Column.


class Part(NamedTuple):
    """An entity that belongs to a table and is no column: its storage, an index, a foreign key."""

    level: Level
    name: str
    attributes: Mapping[str, Any] = NOTHING
    # Relationship attributes. A target that is not in Atlas is left out until it arrives.
    points_to: Mapping[str, Target | tuple[Target, ...]] = NOTHING


class Table(NamedTuple):
    """Anything with a name inside a database: a table, view, topic, collection or storage key."""

    name: str
    columns: tuple[Column, ...] = ()
    kind: Literal["table", "view", "materialized_view", "link"] = "table"
    description: str | None = None
    owner: str | None = None
    tags: tuple[Tag, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()
    attributes: Mapping[str, Any] = NOTHING
    initial: Mapping[str, Any] = NOTHING  # Guesses, sent only on creation so that a better-informed source wins.
    measures: Mapping[str, Any] = NOTHING  # Figures that drift: sent along with any other change, never alone.
    parts: tuple[Part, ...] = ()
    all_columns: bool = True  # False when they are unknown or sampled: then no column is dropped.
    all_tags: bool = True  # False when some could not be read: then no tag is removed.
    incarnation: str | None = None  # Changes when the table is dropped and created again, such as its creation time.
    # Changes with every edit of the definition. A column that vanishes without one is hidden from us, not dropped.
    revision: str | None = None
    stable_id: str | None = None  # Survives a rename of the table.
    location: str | None = None  # Where its data lives; a storage path gets an edge to the table.
    query: Query | None = None  # A view's definition.
    flows: tuple[Flow, ...] | None = ()  # Lineage that the definition states outright. None: unknown, keep it.
    warnings: tuple[str, ...] = ()  # Oddities that are worth telling but are no failure.
    existed_at: int | None = None  # For a system that has no `createTime`: the earliest time that it knows it from.
    inherited: tuple[Tag, ...] = ()  # Those of `tags` that it has only from its database.


class Container(NamedTuple):
    """A database, data set, schema or bucket, or the server that holds them."""

    name: str
    description: str | None = None
    owner: str | None = None
    tags: tuple[Tag, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()
    attributes: Mapping[str, Any] = NOTHING
    tags_error: str | None = None  # Why its tags could not be read: a failure, and none is removed.


class Gone(NamedTuple):
    """The source, asked by name, says that this does not exist. Nothing else leads to a delete."""

    name: str


class Unreadable(NamedTuple):
    """This item could not be read, so it stays as it is in Atlas, and the run fails."""

    name: str
    cause: str
    kind: type[SourceError] = SourceError  # For a table: NotGranted and UnreadableTarget count as if they were raised.

    @classmethod
    def because(cls, name: str, error: Exception) -> "Unreadable":
        kind = type(error) if isinstance(error, NotGranted | UnreadableTarget) else SourceError
        return cls(name, describe(error), kind)


class Term(NamedTuple):
    """A glossary term that a source defines."""

    glossary: str
    name: str
    description: str | None = None
    category: tuple[str, ...] = ()  # Outermost first.
    synonyms: tuple[tuple[str, str], ...] = ()  # (glossary, term)
    related: tuple[tuple[str, str], ...] = ()
