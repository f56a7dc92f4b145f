"""The Cypher behind the export. Names only ever travel as parameters, and only one Atlas's nodes are touched."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal, NamedTuple

from neo4j import Driver, GraphDatabase
from neo4j.exceptions import AuthError, DriverError, Neo4jError, ServiceUnavailable

from bridge.common.batching import batched
from bridge.graph.neo4j_shape import Pair, Properties
from bridge.model import BridgeError

ROWS_PER_STATEMENT = 2500
NODE_WRITERS = 3  # Edges are written by one, since those that share a node would deadlock.
CONNECT_SECONDS = 10

Label = Literal["Schema", "Table", "Column"]


class Link(NamedTuple):
    source: Label
    type: Literal["BELONGS_TO", "FEEDS_INTO"]
    target: Label


@contextmanager
def connect(url: str, login: tuple[str, str] | None, database: str | None, atlas: str) -> Iterator["Store"]:
    try:
        with GraphDatabase.driver(
            url, auth=login, connection_timeout=CONNECT_SECONDS, telemetry_disabled=True
        ) as driver:
            driver.verify_connectivity()
            yield Store(driver, database, atlas)
    except AuthError:
        raise BridgeError(f"Neo4j at {url} refused the login. Check neo4j.username and neo4j.password.") from None
    except ServiceUnavailable as error:
        cause = str(error).partition("\n")[0]
        raise BridgeError(f"Neo4j at {url} cannot be reached: {cause}. Check neo4j.url and the server.") from None
    except Neo4jError as error:
        raise BridgeError(f"Neo4j at {url} answered {error.code}: {(error.message or '')[:400]}") from None
    except DriverError as error:
        raise BridgeError(f"Neo4j at {url} cannot be used: {error}") from None


def _node(name: str, label: Label, guid: str) -> str:
    """The pattern for one of our nodes. One key serves all labels, as Community Edition has no node keys."""
    return f"({name}:AtlasBridge {{key: '{label} ' + {guid} + ' ' + $atlas}})"


class Store:
    def __init__(self, driver: Driver, database: str | None, atlas: str) -> None:
        self._driver, self._database, self._atlas = driver, database, atlas

    def prepare(self) -> None:
        """Creating it needs a privilege, so it is looked for first."""
        if not self._run("SHOW INDEXES YIELD name WHERE name = 'atlas_bridge_key' RETURN name"):
            self._run("CREATE CONSTRAINT atlas_bridge_key IF NOT EXISTS FOR (n:AtlasBridge) REQUIRE n.key IS UNIQUE")

    def nodes(self, label: Label) -> dict[str, Properties]:
        rows = self._run(f"MATCH (n:AtlasBridge:{label} {{atlas: $atlas}}) RETURN properties(n)")
        return {properties["guid"]: properties for (properties,) in rows}

    def columns(self, tables: Iterable[str]) -> dict[str, Properties]:
        pattern = f"{_node('', 'Table', 'row')}-[:HAS_COLUMN]->(n:AtlasBridge {{atlas: $atlas}})"
        return {found["guid"]: found for (found,) in self._each(tables, f"MATCH {pattern} RETURN properties(n)")}

    def links(self, link: Link, tables: Iterable[str]) -> dict[Pair, Properties]:
        """Ours, at either end of these tables or of their columns."""
        start = _node("", "Table", "row") + ("-[:HAS_COLUMN]->()" if link.source == "Column" else "")
        rows = self._each(
            tables,
            f"MATCH {start}-[r:{link.type} {{atlas: $atlas}}]-(:AtlasBridge) WITH DISTINCT r "
            "RETURN startNode(r).guid, endNode(r).guid, properties(r)",
        )
        return {(source, target): properties for source, target, properties in rows}

    def put_nodes(self, label: Label, nodes: Iterable[Properties]) -> None:
        """A column is joined to its table in the same statement, so that a killed export strands none."""
        merge = f"MERGE {_node('n', label, 'row.guid')} SET n:{label}, n.atlas = $atlas, n += row"
        if label == "Column":
            merge = f"MATCH {_node('t', 'Table', 'row.tableGuid')} {merge} MERGE (t)-[:HAS_COLUMN]->(n)"
        self._each(nodes, merge, NODE_WRITERS)

    def put_links(self, link: Link, links: Mapping[Pair, Properties]) -> None:
        rows = ([*pair, properties] for pair, properties in links.items())
        self._each(rows, f"{_ends(link)} MERGE (a)-[r:{link.type} {{atlas: $atlas}}]->(b) SET r += row[2]")

    def remove_links(self, link: Link, pairs: Iterable[Pair]) -> None:
        self._each(map(list, pairs), f"{_ends(link)} MATCH (a)-[r:{link.type} {{atlas: $atlas}}]->(b) DELETE r")

    def remove_nodes(self, label: Label, guids: Iterable[str]) -> None:
        self._each(guids, f"MATCH {_node('n', label, 'row')} DETACH DELETE n")

    def unattached(self, label: Label, relationship: str) -> list[str]:
        """The nodes that no scope claims, and that none of our relationships of this type holds on to."""
        rows = self._run(
            f"MATCH (n:AtlasBridge:{label} {{atlas: $atlas}}) WHERE n.scopes IS NULL "
            f"AND NOT EXISTS {{ MATCH (n)-[:{relationship} {{atlas: $atlas}}]-() }} RETURN n.guid"
        )
        return [guid for (guid,) in rows]

    def _each(self, rows: Iterable[Any], statement: str, at_once: int = 1) -> list[Any]:
        batches = batched(rows, ROWS_PER_STATEMENT)
        with ThreadPoolExecutor(at_once, "neo4j") as pool:
            replies = pool.map(partial(self._run, f"UNWIND $rows AS row {statement}"), batches)
            return [record for reply in replies for record in reply]

    def _run(self, statement: str, rows: list[Any] | None = None) -> list[Any]:
        parameters = {"atlas": self._atlas, "rows": rows}
        return list(self._driver.execute_query(statement, parameters, database_=self._database).records)


def _ends(link: Link) -> str:
    return f"MATCH {_node('a', link.source, 'row[0]')} MATCH {_node('b', link.target, 'row[1]')}"
