"""Reads lineage from Atlas in bulk, a whole level of the graph at a time.

Atlas's own lineage call also draws deleted processes and edges, so the edges are taken from the entities themselves.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, product

from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasDenied, AtlasError
from bridge.atlas.reading import UNREADABLE, Depth, by_guid
from bridge.atlas.stored import Stored
from bridge.atlas.types import TypeRegistry
from bridge.common.batching import batched
from bridge.graph import entities
from bridge.graph.model import Asset, Edge, Graph, Process, Way, spread
from bridge.state.flow_store import FlowStore
from bridge.state.flows import FlowRecord
from bridge.state.types import COLUMN_PROCESS

Typed = Mapping[str, str]  # Type names by guid.

READERS = 4
PER_REQUEST = {Depth.WHOLE: (10, 40), Depth.LINKS: (50, 140)}  # Between these, a level is shared among the readers.
RECORDS_PER_REQUEST = 80
# Each step costs two rounds of requests, so in a deep graph Atlas is asked which entities lie ahead.
STEPS_BEFORE_LOOKING_AHEAD = 3
MOST_VIEWPOINTS = 4  # Each costs a request.
STEPS_AHEAD = 100

_PROCESSES = {Way.DOWNSTREAM: "inputToProcesses", Way.UPSTREAM: "outputFromProcesses"}


class GraphReader:
    """Remembers what it has read, so it serves one question, in one thread. A table is read with its columns."""

    def __init__(self, client: AtlasClient, types: TypeRegistry) -> None:
        self.client, self.types = client, types
        self._translator = entities.Translator(types)
        self._nodes: dict[str, Asset] = {}
        self._processes: dict[str, Process] = {}
        self._touching: dict[Way, dict[str, list[Process]]] = {way: {} for way in Way}
        self._type_of: dict[str, str] = {}
        self._asked: set[str] = set()
        self.store = FlowStore(client, types)
        self._records: dict[str, FlowRecord | None] = {}
        self._looked: set[tuple[str, Way, int]] = set()  # From where, which way and how far.

    def __getitem__(self, guid: str) -> Asset:
        return self._nodes[guid]

    def __contains__(self, guid: str) -> bool:
        return guid in self._nodes

    def load(self, wanted: Typed) -> list[Asset]:
        """Those of these assets and columns that are live. A column brings its table."""
        self._type_of.update(wanted)
        self._read(wanted)
        return [self._nodes[guid] for guid in wanted if guid in self._nodes]

    def load_unknown(self, guids: Iterable[str]) -> list[Asset]:
        """As `load`, for entities whose types are not known."""
        unread = (guid for guid in guids if guid not in self._nodes)
        return self.load({entity.guid: entity.type for entity in by_guid(self.client, unread) if entity.active})

    def walk(
        self, starts: Iterable[str], way: Way, depth: int | None = None, *, by_column: bool = False
    ) -> dict[str, int]:
        """Read all that is within reach of loaded nodes, and return the distances, as `Graph.walk` would."""
        starts, steps = list(starts), count()

        def step(level: Collection[str]) -> list[str]:
            taken = next(steps)
            if taken >= STEPS_BEFORE_LOOKING_AHEAD and (unread := self._leading_on(level, way)):
                if len(level) <= MOST_VIEWPOINTS:
                    self._look_ahead(unread, way, depth and depth - taken)
                elif len(starts) <= MOST_VIEWPOINTS:
                    self._look_ahead(starts, way, depth)
            return self.step(level, way, by_column=by_column)

        return spread(starts, step, depth)

    def step(self, level: Collection[str], way: Way, *, by_column: bool = False) -> list[str]:
        """Read the neighbours of loaded nodes. Without `by_column`, a column stands for its table."""
        guids = self._leading_from(level, way, by_column)
        self._read(guids)
        processes = filter(None, map(self._processes.get, guids))
        ends = [guid for item in processes for guid in (item.outputs if way is Way.DOWNSTREAM else item.inputs)]
        self._read(ends)
        found = (self._nodes[guid] for guid in ends if guid in self._nodes)
        return [node.guid if by_column else node.whole for node in found]

    def around(self, starts: Iterable[str], *, column_processes: bool = False) -> Graph:
        """Loaded assets and their direct neighbours. `column_processes` reads what tells a masked column edge."""
        assets = [self._nodes[guid].whole for guid in starts]
        neighbours = [guid for way in Way for guid in self.step(assets, way)]
        if column_processes:
            columns = [guid for asset in assets for guid in self._nodes[asset].columns]
            self._read([guid for way in Way for guid in self._leading_from(columns, way, by_column=True)])
        return self.graph([*assets, *neighbours])

    def processes_at(self, guid: str, way: Way) -> list[str]:
        """The guids of those that lead on from a loaded node. It makes no request."""
        return [process.guid for process in self._touching[way][guid]]

    def leading_out_of(self, graph: Graph, way: Way) -> set[str]:
        """The graph's assets that have a neighbour outside it. It reads their processes, and not the neighbours."""
        leading = {guid: self._leading_from([guid], way, by_column=False) for guid in graph.assets}
        # The user may lack permission for a process outside the graph, which must not cost them the graph.
        with suppress(AtlasDenied):
            self._read([guid for guids in leading.values() for guid in guids])
        joining = {edge.process for edge in (*graph.edges, *graph.column_edges)}

        def leads_out(guid: str) -> bool:
            if not (process := self._processes.get(guid)):
                return guid not in joining
            ends = process.outputs if way is Way.DOWNSTREAM else process.inputs
            return any(end not in graph.assets and end not in graph.columns for end in ends)

        return {guid for guid, processes in leading.items() if any(map(leads_out, processes))}

    def records(self, names: Iterable[str]) -> dict[str, FlowRecord]:
        """The flow records that Atlas has by these names."""
        wanted = dict.fromkeys(names)
        unread = [name for name in wanted if name not in self._records]
        self._records.update(dict.fromkeys(unread))
        with ThreadPoolExecutor(READERS, "atlas-reader") as pool:
            for found in pool.map(self.store.named, batched(unread, RECORDS_PER_REQUEST)):
                self._records.update(found)
        return {name: record for name in wanted if (record := self._records[name])}

    def definitions(self, tables: Iterable[str]) -> dict[str, FlowRecord]:
        """By guid, the records that hold the definitions of loaded tables, such as a view's SQL."""
        assets = map(self._nodes.__getitem__, tables)
        homes = {name: a.guid for a in assets for name in self.store.names_for(a.type, a.qualified_name)}
        return {homes[name]: record for name, record in self.records(homes).items()}

    def graph(self, guids: Iterable[str]) -> Graph:
        """These loaded nodes as whole tables, with every edge between them. It makes no request."""
        tables = {self._nodes[guid].whole for guid in guids}
        ordered = sorted(map(self._nodes.__getitem__, tables), key=lambda a: (a.label, a.qualified_name, a.guid))
        assets = {asset.guid: asset for asset in ordered}
        columns = {guid: self._nodes[guid] for asset in ordered for guid in asset.columns}
        processes: dict[str, Process] = {}
        sides: dict[Way, defaultdict[str, list[str]]] = {way: defaultdict(list) for way in Way}
        for way, guid in product(Way, (*assets, *columns)):
            for named in self._touching[way][guid]:
                processes[named.guid] = self._processes.get(named.guid, named)
                sides[way][named.guid].append(guid)
        edges: list[Edge] = []
        column_edges: list[Edge] = []
        for guid, inputs in sides[Way.DOWNSTREAM].items():
            for source, target in product(inputs, sides[Way.UPSTREAM].get(guid, ())):
                is_whole = source in assets and target in assets
                (edges if is_whole else column_edges).append(Edge(source, target, guid))
        return Graph(assets, columns, processes, [*edges, *self._implied(column_edges, edges)], column_edges)

    def _implied(self, column_edges: Iterable[Edge], edges: Iterable[Edge]) -> Iterator[Edge]:
        """An edge for each two tables that are joined by their columns alone."""
        joined = {edge[:2] for edge in edges}
        for edge in column_edges:
            source, target = (self._nodes[guid].whole for guid in edge[:2])
            if source != target and (source, target) not in joined:
                joined.add((source, target))
                yield Edge(source, target, edge.process, implied=True)

    def _leading_from(self, level: Iterable[str], way: Way, by_column: bool) -> list[str]:
        touching = self._touching[way]
        found = []
        for guid in level:
            found += touching[guid]
            # Our column processes always run beside one between the tables, so they lead nowhere new.
            for column in () if by_column else self._nodes[guid].columns:
                found += [process for process in touching[column] if process.type != COLUMN_PROCESS]
        self._type_of.update({process.guid: process.type for process in found})
        return list(dict.fromkeys(process.guid for process in found))

    def _leading_on(self, level: Iterable[str], way: Way) -> list[str]:
        """Those that have a process which has not been read."""
        return [guid for guid in level if any(item.guid not in self._asked for item in self._touching[way][guid])]

    def _look_ahead(self, viewpoints: Iterable[str], way: Way, depth: int | None) -> None:
        """Only a hint of what to read: the walk still decides what is live."""
        steps = min(depth or STEPS_AHEAD, STEPS_AHEAD)
        query = {"direction": "OUTPUT" if way is Way.DOWNSTREAM else "INPUT", "depth": steps}
        ahead: dict[str, str] = {}
        for guid in viewpoints:
            if (guid, way, steps) not in self._looked:
                self._looked.add((guid, way, steps))
                with suppress(AtlasError):
                    headers = self.client.get(f"v2/lineage/{guid}", query)["guidEntityMap"].values()
                    live = (
                        header for header in headers if header["status"] == "ACTIVE" and header["guid"] != UNREADABLE
                    )
                    ahead.update({header["guid"]: header["typeName"] for header in live})
        self.load(ahead)

    def _read(self, guids: Iterable[str]) -> None:
        fresh = self._fetch(guid for guid in guids if guid not in self._nodes)
        tables = []
        for entity in fresh:
            if self._translator.links(entity.type).is_process:
                self._add_process(entity)
            elif end := self._translator.table_end(entity):
                self._type_of[end["guid"]] = end["typeName"]
                tables.append(end["guid"])
            else:
                self._add_asset(entity)
        if tables:
            self._read(tables)

    def _add_process(self, entity: Stored) -> None:
        self._processes[entity.guid] = entities.process(entity)
        ends = (*entity.related("inputs"), *entity.related("outputs"))
        self._type_of.update({end["guid"]: end["typeName"] for end in ends})

    def _add_asset(self, entity: Stored) -> None:
        columns = [entity.members.get(end["guid"]) for end in self._translator.column_ends(entity)]
        live = [column for column in columns if column and column.active]
        asset = self._translator.asset(entity, live)
        self._add_node(asset, entity)
        for column in live:
            self._add_node(entities.column(column, asset), column)

    def _add_node(self, node: Asset, entity: Stored) -> None:
        self._nodes[node.guid] = node
        for way, attribute in _PROCESSES.items():
            ends = {end["guid"]: end for end in entity.related(attribute)}
            named = [Process(guid, end["typeName"], end.get("displayText") or "") for guid, end in ends.items()]
            self._touching[way][node.guid] = named

    def _fetch(self, guids: Iterable[str]) -> list[Stored]:
        """The live ones among those not asked for before, with their columns."""
        by_depth: defaultdict[Depth, list[str]] = defaultdict(list)
        for guid in guids:
            if guid not in self._asked:
                self._asked.add(guid)
                # A folder owns its whole tree, so only what has columns is read in full.
                has_columns = self._translator.links(self._type_of[guid]).columns
                by_depth[Depth.WHOLE if has_columns else Depth.LINKS].append(guid)
        found = [entity for depth, run in by_depth.items() for entity in self._bulk(run, depth) if entity.active]
        # Atlas sends along only the columns that a table owns.
        ends = ((entity, end["guid"]) for entity in found for end in self._translator.column_ends(entity))
        absent = {guid: entity for entity, guid in ends if guid not in entity.members}
        for column in self._bulk(list(absent), Depth.LINKS):
            absent[column.guid].members[column.guid] = column
        return found

    def _bulk(self, guids: list[str], depth: Depth) -> list[Stored]:
        fewest, most = PER_REQUEST[depth]
        size = min(most, max(fewest, math.ceil(len(guids) / READERS)))
        with ThreadPoolExecutor(READERS, "atlas-reader") as pool:
            replies = pool.map(lambda run: list(by_guid(self.client, run, depth)), batched(guids, size))
            return [entity for reply in replies for entity in reply]
