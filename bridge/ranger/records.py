"""What Atlas and Ranger each hold, as plain records."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from bridge.model.records import NOTHING


class Tag(NamedTuple):
    """A classification in Atlas, whose values are of any type, or a tag in Ranger, whose values are text."""

    name: str
    attributes: Mapping[str, Any] = NOTHING


class Entity(NamedTuple):
    """An entity in Atlas. Its tags are those that tagsync is told of: direct and propagated, with their supertypes."""

    guid: str  # Empty if Atlas has no live entity of this name.
    type: str
    qualified_name: str
    tags: tuple[Tag, ...] = ()


class Subject(NamedTuple):
    """An entity whose classifications one of Ranger's services should hold."""

    entity: Entity
    service: str
    stock_type: str  # The type that tagsync has a mapper for: the carrier's own, or a supertype of it.
    twin: Entity | None = None  # For a Trino service, the trino_* entity that stands for it.

    @property
    def carrier(self) -> Entity:
        """The entity from which tagsync takes the name and the tags."""
        return self.twin or self.entity


class Tagged(NamedTuple):
    """A resource in Ranger."""

    guid: str  # That of the Atlas entity which tagsync made it from.
    values: tuple[tuple[str, str], ...]  # As in `Resource`.
    tags: tuple[Tag, ...]


class Service(NamedTuple):
    name: str
    type: str  # Such as "hive".
    enabled: bool = True
    tag_service: str | None = None  # Where its tag-based policies are.
    resources: tuple[Tagged, ...] = ()


class Holdings(NamedTuple):
    """What was read from Ranger."""

    services: Mapping[str, Service]  # By the name that was asked for. One that Ranger lacks is left out.
    names: tuple[str, ...] = ()  # Those of its other services, for suggestions.


class Cause(StrEnum):
    SERVICE = "service"  # The service is missing, or cannot apply tags.
    NAME = "name"  # Tagsync cannot map the name.
    TYPE = "type"  # Tagsync has no mapper for the subtype.
    TWIN = "twin"  # The trino_* entity is missing, or classified differently.
    TAGSYNC = "tagsync"  # Tagsync is behind, or dropped an update.


class Gap(NamedTuple):
    subject: Subject
    cause: Cause
    difference: str  # What follows the entity's name in a sentence.
    reason: str  # The likely cause, as a clause.
    lacking: tuple[str, ...] = ()  # The classifications that do not take effect in Ranger.
