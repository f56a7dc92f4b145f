"""The records behind the processes: what a flow refers to, resolved or not, and what was drawn for it."""

import base64
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter

from bridge.atlas.claims import FORMAT, token
from bridge.atlas.client import AtlasClient
from bridge.atlas.process_types import RECORD, marker
from bridge.atlas.reading import by_name, search_any
from bridge.atlas.stored import Json, Stored
from bridge.atlas.types import TypeRegistry
from bridge.atlas.writing import placeholder
from bridge.model import BridgeError, Flow, Query, Reference, Scope
from bridge.model.spelling import first_spelling

MOST_MENTIONS = 1000  # Keeps the indexed text short. The rest are still found by a run of the whole source.


class Home(NamedTuple):
    """The table whose definition a record holds."""

    guid: str
    type: str
    qualified_name: str
    source: str
    database: str
    table: str


@dataclass(frozen=True)
class Record:
    """One table's definition, one job, one statement from history, one job's open runs, or one source's cursor."""

    name: str
    source: str = ""
    namespace: str = ""
    # What the source said.
    home: Home | None = None
    location: Reference | None = None
    flows: tuple[Flow, ...] = ()
    query: Query | None = None  # With its literals masked.
    query_digest: str = ""  # Of a view's query before masking.
    with_columns: bool = True
    cursor: str | None = None
    parts: tuple[Flow, ...] = ()  # Of runs that wait for more events.
    # What came of parsing `query`.
    derived: Flow | None = None
    problem: str | None = None
    consulted: tuple[Reference, ...] | None = None  # The tables that the SQL names. None: not parsed yet.
    schemas: str = ""  # A digest of their columns at the time. Empty: to be parsed.
    # For a statement, the guids of those columns by name and in order, as they were when it ran.
    columns_then: dict[str, dict[str, str]] = field(default_factory=dict)
    # What is in Atlas.
    ends: dict[str, str] = field(default_factory=dict)  # Each reference's guid, which outlasts a rename.
    ends_as_of: float | None = None  # The time of the run for which they were found.
    heard_at: float = 0  # When they were first looked for, for that run.
    drawn: dict[str, str] = field(default_factory=dict)  # Each process's digest by name; empty if it may be missing.
    retiring: tuple[str, ...] = ()  # The guids of processes on their way out.
    stamp: str = ""  # A digest of the state of all its ends; empty while there is work left.
    # By what the search index finds it.
    watcher: str = ""  # Its source, if other tables can change what it draws.
    mentions: tuple[str, ...] = ()
    stored_at: str = ""
    # Of the entity that holds it.
    guid: str = field(default="", compare=False)
    written: float = field(default=0, compare=False)

    @property
    def all_flows(self) -> tuple[Flow, ...]:
        return (*self.flows, self.derived) if self.derived else self.flows

    @property
    def ran_at(self) -> float | None:
        return max((flow.ran_at.timestamp() for flow in self.all_flows if flow.ran_at), default=None)

    @property
    def scope(self) -> Scope:
        database, table = (self.home.database, self.home.table) if self.home else (None, None)
        return Scope(self.source, database, table, exact=True)


def end_key(reference: Reference) -> str:
    """Under which `Record.ends` keeps a reference's guid."""
    return repr(tuple(reference))


def table_record_name(type_name: str, qualified_name: str) -> str:
    return token("table", type_name, first_spelling(type_name, qualified_name))


@cache
def _codec() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def entity_of(record: Record) -> Json:
    """The content is packed, which also keeps records out of people's full-text searches."""
    values = _codec().dump_python(replace(record, guid="", written=0), exclude_defaults=True)
    content = json.dumps(values, default=datetime.isoformat).encode()  # Unlike pydantic's, it takes any text.
    attributes = {
        "qualifiedName": record.name,
        "content": f"{FORMAT}:{base64.b64encode(zlib.compress(content)).decode()}",
        "watcher": record.watcher or None,
        "mentions": " ".join(record.mentions[:MOST_MENTIONS]) or None,
        "storedAt": record.stored_at or None,
    }
    return {"typeName": RECORD, "guid": placeholder(), "attributes": attributes, **marker(record.namespace)}


def record_of(entity: Stored) -> Record:
    """A damaged record counts as empty, so that its source writes it anew."""
    version, _, packed = (entity.attributes.get("content") or "").partition(":")
    if version.isdecimal() and int(version) > FORMAT:
        raise BridgeError(f"its lineage was written in format {version} by a newer atlas-bridge; upgrade this one")
    try:
        record = _codec().validate_python(json.loads(zlib.decompress(base64.b64decode(packed))))
    except (ValueError, zlib.error):
        record = Record(entity.qualified_name)
    return replace(record, guid=entity.guid, written=(entity.raw.get("updateTime") or 0) / 1000)


class Records:
    def __init__(self, client: AtlasClient, types: TypeRegistry) -> None:
        self._client = client
        self._types = types

    def named(self, names: Iterable[str]) -> dict[str, Record]:
        found = by_name(self._client, RECORD, names) if self._types.exists(RECORD) else {}
        return {name: record_of(entity) for name, entity in found.items()}

    def names_for(self, type_name: str, qualified_name: str) -> list[str]:
        """The names that a stored table's record may have. It goes by the source's type, which may be a supertype."""
        types = self._types.ancestry(type_name) - self._types.ancestry("DataSet")
        return [table_record_name(each, qualified_name) for each in sorted(types)]

    def find(self, attribute: str, tokens: Sequence[str]) -> Iterator[str]:
        """The names of the records that hold one of the tokens. It goes through the search index, which may lag."""
        if not self._types.exists(RECORD):
            return
        operator = "contains" if attribute == "mentions" else "eq"
        for header in search_any(self._client, RECORD, attribute, tokens, operator):
            if name := (header.get("attributes") or {}).get("qualifiedName"):
                yield name
