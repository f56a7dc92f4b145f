"""An entity as Atlas holds it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from bridge.model import Link
from bridge.model.records import NOTHING

GROUP = "atlas_bridge"
# The attributes that lead from a data set to processes, with their relationships.
PROCESS_SIDES = {"inputToProcesses": "dataset_process_inputs", "outputFromProcesses": "process_dataset_outputs"}
Json = dict[str, Any]


class Attached(NamedTuple):
    """What matters most of a classification."""

    propagate: bool
    value: str | None


class Summary(NamedTuple):
    """The little that decides whether an entity needs a closer look."""

    guid: str
    type: str
    qualified_name: str
    active: bool
    group: Mapping[str, Any]  # Our business metadata.
    attached: Mapping[str, Attached] = NOTHING  # Its direct classifications, by name.


@dataclass(frozen=True)
class ProcessEdge:
    """Two are equal if they tie their entities to the same side of the same process."""

    relationship: str
    process: str  # Its guid.
    guid: str = field(compare=False)


class Carried(NamedTuple):
    """A propagating classification."""

    name: str
    origin: str  # The guid of the entity that it is attached to.


@dataclass
class Stored:
    """`members` holds the columns and parts, deleted ones too, when the entity was read with its relationships."""

    raw: Json
    members: dict[str, "Stored"] = field(default_factory=dict)

    @property
    def guid(self) -> str:
        return str(self.raw["guid"])

    @property
    def type(self) -> str:
        return str(self.raw["typeName"])

    @property
    def active(self) -> bool:
        return bool(self.raw["status"] == "ACTIVE")

    @property
    def created(self) -> int:
        return int(self.raw.get("createTime") or 0)

    @property
    def updated(self) -> int:
        return int(self.raw.get("updateTime") or 0)

    @property
    def recency(self) -> tuple[bool, int]:
        """Orders the holders of one name: the deleted by when they went, and then the live."""
        return self.active, self.created if self.active else self.updated

    @property
    def attributes(self) -> Json:
        return self.raw.get("attributes") or {}

    @property
    def qualified_name(self) -> str:
        return str(self.attributes["qualifiedName"])

    @property
    def business_metadata(self) -> Json:
        return self.raw.get("businessAttributes") or {}

    @property
    def group(self) -> Json:
        return self.business_metadata.get(GROUP) or {}

    @property
    def summary(self) -> Summary:
        attached = {
            name: Attached(bool(each.get("propagate")), (each.get("attributes") or {}).get("value"))
            for name, each in self.classifications.items()
        }
        return Summary(self.guid, self.type, self.qualified_name, self.active, self.group, attached or NOTHING)

    @property
    def all_classifications(self) -> list[Json]:
        return self.raw.get("classifications") or []

    @property
    def carried(self) -> set[Carried]:
        """Its own classifications that propagate, and the copies that it has of others' which still exist."""
        attached = (each for each in self.all_classifications if each.get("propagate") and each.get("entityGuid"))
        live = (each for each in attached if each.get("entityStatus") == "ACTIVE" or each["entityGuid"] == self.guid)
        return {Carried(each["typeName"], each["entityGuid"]) for each in live}

    @property
    def passed_on(self) -> set[Carried]:
        """What it carries, and the copies that outlive their deleted origin because whoever attached them asked so."""
        copies = (each for each in self.all_classifications if each.get("propagate") and each.get("entityGuid"))
        lasting = (each for each in copies if each.get("removePropagationsOnEntityDelete") is False)
        return self.carried | {Carried(each["typeName"], each["entityGuid"]) for each in lasting}

    @property
    def pending_tasks(self) -> frozenset[str]:
        return frozenset(self.raw.get("pendingTasks") or ())

    @property
    def classifications(self) -> dict[str, Json]:
        """Those attached directly, not by propagation."""
        return {tag["typeName"]: tag for tag in self.all_classifications if tag.get("entityGuid") == self.guid}

    def process_edges(self, but: Collection[str] = ()) -> set[ProcessEdge]:
        """The live edges to processes, but for those of these types."""
        ends = ((name, end) for side, name in PROCESS_SIDES.items() for end in self.related(side))
        return {
            ProcessEdge(name, end["guid"], end["relationshipGuid"]) for name, end in ends if end["typeName"] not in but
        }

    def related(self, attribute: str, *, live: bool = True) -> list[Json]:
        """The far ends of a relationship. Atlas goes on listing deleted ones."""
        value = (self.raw.get("relationshipAttributes") or {}).get(attribute) or []
        ends: list[Json] = value if isinstance(value, list) else [value]
        return [end for end in ends if is_live(end)] if live else ends

    def restated(self) -> Json:
        """An update that changes nothing. Atlas wants every mandatory attribute, and a composition's parent is one."""
        attributes = {name: value for name, value in self.attributes.items() if isinstance(value, str | int | float)}
        ends = {
            name: {"guid": end["guid"], "relationshipType": end["relationshipType"]}
            for name, end in (self.raw.get("relationshipAttributes") or {}).items()
            if isinstance(end, dict) and self.related(name, live=self.active)
        }
        return {"typeName": self.type, "guid": self.guid, "attributes": attributes, "relationshipAttributes": ends}

    def children(self, link: Link) -> list["Stored"]:
        """The live members under a link, each once."""
        guids = dict.fromkeys(end["guid"] for end in self.related(link.down))
        return [self.members[guid] for guid in guids if guid in self.members]


def is_live(end: Json) -> bool:
    return end.get("entityStatus") != "DELETED" and end.get("relationshipStatus") != "DELETED"


def pointer(guid: str, link: Link | None = None) -> Json:
    """A reference by guid. Without its relationship type, Atlas files a partition key as a column and then drops it."""
    return {"guid": guid, "relationshipType": link.relationship} if link else {"guid": guid}


_placeholders = count(1)


def placeholder() -> str:
    """A guid by which entities in one request refer to each other. Atlas matches it by qualified name, or creates."""
    return f"-{next(_placeholders)}"


def is_placeholder(guid: str) -> bool:
    return guid.startswith("-")
