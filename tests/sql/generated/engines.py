"""Real engines that store a query as a view, and run it."""

from pathlib import Path
from typing import NamedTuple

import psycopg
from trino.exceptions import TrinoQueryError

from bridge.model import Query, Reference
from bridge.sources.base import Context
from bridge.sources.sql import SqlSettings
from tests.sql.generated.tables import create_statements
from tests.support.trino import FEDERATED

MOST_ROWS = 2000


class Stored(NamedTuple):
    query: Query  # As the engine has rewritten it.
    rows: list


class Rejected(Exception):
    """The engine does not support this query."""


class TrinoViews:
    dialect = "trino"

    def __init__(self, trino, schema):
        self._trino, self._schema = trino, schema
        for statement in (f"CREATE SCHEMA {schema}", *create_statements(self.dialect)):
            self._run(statement)

    def store(self, query):
        try:
            self._run(f"CREATE OR REPLACE VIEW v AS {query}")
            rows = self._run(f"SELECT * FROM v LIMIT {MOST_ROWS}")
        except TrinoQueryError as error:
            raise Rejected(error.message) from None
        ((sql,),) = self._run(
            f"SELECT view_definition FROM information_schema.views WHERE table_schema = '{self._schema}'"
        )
        return Stored(Query(sql, "trino", Reference("trino", "", (FEDERATED, self._schema))), rows)

    def _run(self, sql):
        return self._trino.run(sql, FEDERATED, self._schema)[1]


class PostgresViews:
    dialect = "postgres"

    def __init__(self, connection, url):
        """The definition is read as a sync reads it, by a user without grants."""
        self._run = connection.execute
        (self._source,) = SqlSettings(type="sql", url=url, namespace="shop").open(Context("shop", Path(), "primary"))
        for statement in ("SET jit = off", *create_statements(self.dialect)):
            self._run(statement)

    def store(self, query):
        try:
            self._run(f"DROP VIEW IF EXISTS v; CREATE VIEW v AS {query}")
            rows = self._run(f"SELECT * FROM v LIMIT {MOST_ROWS}").fetchall()
        except psycopg.DatabaseError as error:
            raise Rejected(str(error)) from None
        (view,) = self._source.tables_named("public", ["v"])
        return Stored(view.query, rows)
