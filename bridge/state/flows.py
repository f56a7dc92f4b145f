"""The records behind the processes: what a flow refers to, resolved or not, and what was drawn for it."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.atlas.stored import Json, Stored, placeholder
from bridge.model import BridgeError, ColumnEdge, Field, Flow, Query, Reference, Scope, Untraced, Use
from bridge.model.flows import Layout
from bridge.model.spelling import first_spelling
from bridge.state import codec, format_1
from bridge.state.digests import token
from bridge.state.group import FORMAT, check_format
from bridge.state.types import RECORD, marker

MOST_MENTIONS = 1000  # This keeps the indexed text short. A run of the whole source still finds the rest.
HAS_GAPS = token("gaps")  # Among the mentions of each record that has any.


class Home(NamedTuple):
    """The table whose definition a record holds."""

    guid: str
    type: str
    qualified_name: str
    source: str
    database: str
    table: str


class Built(NamedTuple):
    """The build whose query a record holds, with its table as its source names that."""

    name: str
    database: str
    table: str


class Gap(NamedTuple):
    """A place where data may flow, though no classification follows it."""

    kind: str
    target: str  # The guid of the table or path that may lack classifications.
    sources: tuple[str, ...]  # The guids of what may feed it, as far as that is known.
    cause: str


@dataclass(frozen=True)
class FlowRecord:
    """A table's definition or build, a job, a past statement, a job's open runs, a name's moves, or a cursor."""

    name: str
    source: str = ""
    namespace: str = ""
    # What the source said.
    home: Home | None = None
    built: Built | None = None
    is_view: bool = False  # Its table holds no data of its own. A materialized view does.
    location: Reference | None = None
    flows: tuple[Flow, ...] = ()
    query: Query | None = None  # Its literals are masked.
    query_digest: str = ""  # Of a view's query before masking.
    with_columns: bool = True
    cursor: str | None = None
    parts: tuple[Flow, ...] = ()  # Of the runs that wait for more events, or the last moves from and to a name.
    moved: Flow | None = None  # The last step that took what the run wrote to a table of another name.
    # If it stands for several statements with the same edges: when the latest ran, by the record name that each would
    # have alone; and those, besides `query`, whose tables may still turn out to have had other columns.
    folded: dict[str, float] = field(default_factory=dict)
    alike: tuple[Query, ...] = ()
    # What came of parsing `query`.
    derived: Flow | None = None
    problem: str | None = None
    consulted: tuple[Reference, ...] | None = None  # The tables that the SQL names. It is None until that is parsed.
    schemas: str = ""  # A digest of their columns at the time. It is empty if the SQL is to be parsed again.
    # For a statement, the guids of those columns by name and in order, as they were when it ran.
    columns_then: dict[str, dict[str, str]] = field(default_factory=dict)
    # What is in Atlas.
    ends: dict[str, str] = field(default_factory=dict)  # The guid of each reference, which outlasts a rename.
    ends_as_of: float | None = None  # The time of the run for which the ends were found.
    heard_at: float = 0  # When they were first looked for, for that run.
    undrawn_since: float = 0  # Since when that run has had no process, or a name no new move.
    drawn: dict[str, str] = field(default_factory=dict)  # Each process's digest by name, or "" if it may be missing.
    retiring: tuple[str, ...] = ()  # The guids of the processes that are being removed.
    ends_digest: str = ""  # A digest of the state of all its ends. It is empty while there is work left.
    gaps: tuple[Gap, ...] = ()
    # The keys by which the search index finds the record.
    recheck_key: str = ""  # A hash of the owning source. It is set when this lineage depends on other tables.
    rests: bool = False  # Only a change to this config's tables can affect it, so not every sync has to read it.
    mentions: tuple[str, ...] = ()
    stored_at: str = ""
    # These describe the entity that holds the record, and are not stored in it.
    guid: str = field(default="", compare=False)
    written: float = field(default=0, compare=False)
    is_format_1: bool = field(default=False, compare=False)
    unreadable: str = ""  # Why its content cannot be read. Such a record is never written.

    @property
    def all_flows(self) -> tuple[Flow, ...]:
        """What is traced from a job's SQL stands in for what its events say."""
        return (*(self.flows if self.home else ()), self.derived) if self.derived else self.flows

    @property
    def is_definition(self) -> bool:
        """Whether it says how its table is made, rather than what one run did."""
        return bool(self.home or self.built)

    @property
    def follows(self) -> bool:
        """Whether its table shows only its present inputs, and those are known."""
        return self.is_view and not self.problem

    @property
    def ran_at(self) -> float | None:
        return max((flow.ran_at.timestamp() for flow in self.all_flows if flow.ran_at), default=None)

    @property
    def scope(self) -> Scope:
        place = self.home or self.built
        database, table = (place.database, place.table) if place else (None, None)
        return Scope(self.source, database, table, exact=True)


_TEXTS = codec.many(codec.TEXT)
REFERENCE = codec.record(Reference, system=codec.TEXT, place=codec.TEXT, path=_TEXTS)
_REFERENCES = codec.many(REFERENCE)
_FIELD = codec.record(Field, dataset=REFERENCE, column=codec.TEXT)
_FLOW = codec.record(
    Flow,
    key=codec.TEXT,
    name=codec.TEXT,
    operation=codec.TEXT,
    inputs=_REFERENCES,
    outputs=_REFERENCES,
    columns=codec.many(codec.record(ColumnEdge, output=_FIELD, inputs=codec.many(_FIELD), masked=codec.FLAG)),
    sql=codec.TEXT,
    ran_at=codec.TIME,
    run=codec.TEXT,
    untraced=codec.many(codec.record(Untraced, column=codec.TEXT, cause=codec.TEXT)),
    uses=codec.many(codec.record(Use, field=_FIELD, clause=codec.TEXT)),
    absent=_TEXTS,
    overwrites=codec.FLAG,
    possible_inputs=_REFERENCES,
    dialect=codec.TEXT,
    parent=codec.TEXT,
)
FLOWS = codec.many(_FLOW)
QUERY = codec.record(
    Query,
    sql=codec.TEXT,
    dialect=codec.TEXT,
    home=REFERENCE,
    ran_at=codec.TIME,
    destination=REFERENCE,
    known_inputs=_REFERENCES,
    layouts=codec.many(codec.record(Layout, schema=codec.TEXT, name=codec.TEXT, columns=_TEXTS)),
    variables=_TEXTS,
    catalogs=codec.Codec(
        lambda pairs: codec.by_key(REFERENCE).encode(dict(pairs)),
        lambda values: tuple(codec.by_key(REFERENCE).decode(values).items()),
    ),
)
_HOME = codec.record(
    Home,
    guid=codec.TEXT,
    type=codec.TEXT,
    qualified_name=codec.TEXT,
    source=codec.TEXT,
    database=codec.TEXT,
    table=codec.TEXT,
)
_RECORD = codec.record(
    FlowRecord,
    name=codec.TEXT,
    source=codec.TEXT,
    namespace=codec.TEXT,
    home=_HOME,
    built=codec.record(Built, name=codec.TEXT, database=codec.TEXT, table=codec.TEXT),
    is_view=codec.FLAG,
    location=REFERENCE,
    flows=FLOWS,
    query=QUERY,
    query_digest=codec.TEXT,
    with_columns=codec.FLAG,
    cursor=codec.TEXT,
    parts=FLOWS,
    moved=_FLOW,
    folded=codec.by_key(codec.NUMBER),
    alike=codec.many(QUERY),
    derived=_FLOW,
    problem=codec.TEXT,
    consulted=_REFERENCES,
    schemas=codec.TEXT,
    columns_then=codec.by_key(codec.by_key(codec.TEXT)),
    ends=codec.by_key(codec.TEXT),
    ends_as_of=codec.NUMBER,
    heard_at=codec.NUMBER,
    undrawn_since=codec.NUMBER,
    drawn=codec.by_key(codec.TEXT),
    retiring=_TEXTS,
    ends_digest=codec.TEXT,
    gaps=codec.many(codec.record(Gap, kind=codec.TEXT, target=codec.TEXT, sources=_TEXTS, cause=codec.TEXT)),
    recheck_key=codec.TEXT,
    rests=codec.FLAG,
    mentions=_TEXTS,
    stored_at=codec.TEXT,
)


def end_key(reference: Reference) -> str:
    """The key under which a record keeps what it knows of a reference."""
    return token(reference.system, reference.place, *reference.path)


def table_record_name(type_name: str, qualified_name: str) -> str:
    return token("table", type_name, first_spelling(type_name, qualified_name))


def build_record_name(qualified_name: str) -> str:
    return token("build", qualified_name)


def cursor_name(recheck_key: str, source: str) -> str:
    return token("cursor", recheck_key, source)


def resting_key(recheck_key: str) -> str:
    """It takes the place of the `recheck_key` in the search index while a record is at rest."""
    return token("resting", recheck_key)


def entity_of(record: FlowRecord) -> Json:
    is_at_rest = record.rests and bool(record.ends_digest or record.parts)
    key = resting_key(record.recheck_key) if is_at_rest else record.recheck_key
    attributes = {
        "qualifiedName": record.name,
        "content": f"{FORMAT}:{codec.pack(_RECORD.encode(record))}",
        "watcher": key or None,  # Atlas cannot rename an attribute, so this one keeps its first name.
        "mentions": " ".join([*record.mentions[:MOST_MENTIONS], *([HAS_GAPS] if record.gaps else ())]) or None,
        "storedAt": record.stored_at or None,
    }
    return {"typeName": RECORD, "guid": placeholder(), "attributes": attributes, **marker(record.namespace)}


def record_of(entity: Stored) -> FlowRecord:
    version, _, packed = (entity.attributes.get("content") or "").partition(":")
    name = entity.qualified_name
    try:
        check_format(version)
        values = codec.unpack(packed)
        record: FlowRecord = _RECORD.decode(format_1.flow_record(values) if version == "1" else values)
    except BridgeError as error:
        record = FlowRecord(name, unreadable=f"the {RECORD} {name} cannot be read: {error}")
    except codec.DAMAGE:
        record = FlowRecord(
            name, unreadable=f"the {RECORD} {name} was edited in Atlas and cannot be read. Delete that entity."
        )
    return replace(record, guid=entity.guid, written=entity.updated / 1000, is_format_1=version == "1")
