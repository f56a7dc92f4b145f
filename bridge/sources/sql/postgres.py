"""PostgreSQL, and Redshift through its PostgreSQL port.

Both show their whole catalog to every user. The queries keep to what PostgreSQL 8.0 had, which is what Redshift has;
reflection there fails, and here it would lose column numbers and the types of extensions.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import URL, Connection, Engine, inspect

from bridge.model import ConfigError, Container
from bridge.model.flows import Layout
from bridge.sources.sql.catalog import CONNECT_SECONDS, LOCK_SECONDS, Catalog, Definitions, select
from bridge.sources.sql.definitions import MATERIALIZED_VIEW, TABLE, VIEW, ColumnDefinition, Definition, ForeignKey
from bridge.sources.sql.settings import BaseSqlSettings

_TYPES = {"r": TABLE, "p": "PARTITIONED TABLE", "f": "FOREIGN TABLE", "v": VIEW, "m": MATERIALIZED_VIEW}
_PRIMARY_STARTED = "SELECT EXTRACT(EPOCH FROM pg_postmaster_start_time()) WHERE NOT pg_is_in_recovery()"
_SCHEMAS = "SELECT nspname, obj_description(oid, 'pg_namespace'), pg_get_userbyid(nspowner) FROM pg_namespace"
_IN_SCHEMA = """
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = :schema AND c.relkind IN ('r', 'p', 'f', 'v', 'm')"""
_LISTING = f"SELECT c.relname, c.relkind {_IN_SCHEMA}"
_TABLES = f"""
    SELECT c.oid, c.relname, c.relkind, pg_get_userbyid(c.relowner),
           CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END
    {_IN_SCHEMA} AND c.relname IN :names"""
_COMMENTS = """
    SELECT objoid, objsubid, description FROM pg_description
    WHERE classoid = CAST('pg_class' AS regclass) AND objoid IN ({oids})"""
_COLUMNS = """
    SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull,
           pg_get_expr(d.adbin, d.adrelid)
    FROM pg_attribute a LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    WHERE a.attrelid IN ({oids}) AND a.attnum > 0 AND NOT a.attisdropped
    ORDER BY a.attrelid, a.attnum"""
_PRIMARY_KEYS = """
    SELECT k.conrelid, a.attname
    FROM pg_constraint k JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
    WHERE k.contype = 'p' AND k.conrelid IN ({oids})"""
# One row for each pair of columns from the two ends, as 8.0 cannot unnest an array.
_FOREIGN_KEYS = """
    SELECT k.conrelid, k.conname, n.nspname, c.relname, own.attname, referred.attname
    FROM pg_constraint k
    JOIN pg_class c ON c.oid = k.confrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = ANY (k.conkey)
    JOIN pg_attribute referred ON referred.attrelid = k.confrelid AND referred.attnum = ANY (k.confkey)
    WHERE k.contype = 'f' AND k.conrelid IN ({oids})"""
# A key that refers to a partitioned table has a hidden copy for each partition.
_NO_COPIES = " AND NOT EXISTS (SELECT 1 FROM pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid = k.conrelid)"
# The columns of the tables and composite types on which each view depends. Not for Redshift.
_LAYOUTS = """
    SELECT DISTINCT r.ev_class, n.nspname, c.relname, a.attnum, a.attname
    FROM pg_rewrite r
    JOIN pg_depend d ON d.classid = CAST('pg_rewrite' AS regclass) AND d.objid = r.oid
    LEFT JOIN pg_type t ON d.refclassid = CAST('pg_type' AS regclass) AND t.oid = d.refobjid
    JOIN pg_class c ON c.oid = CASE WHEN d.refclassid = CAST('pg_class' AS regclass) THEN d.refobjid ELSE t.typrelid END
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE r.ev_class IN ({oids}) AND c.oid <> r.ev_class
    ORDER BY 1, 2, 3, 4"""
# As pg_get_viewdef writes a row, and an alias with a list of columns after a table or a bracket.
_BY_POSITION = re.compile(r"""\bROW\(|(?:\.(?:\w++|"[^"]*+")|\)) (?:[a-z_]\w*+|"[^"]*+")\(""")


class Postgres(Catalog):
    synonyms = frozenset({"postgresql", "redshift"})

    def __init__(self, url: URL, settings: BaseSqlSettings) -> None:
        if not url.database:
            raise ConfigError("url: name the database, as in postgresql://reader@db.example.com/shop")
        super().__init__(url, settings)
        self.system = "postgres"
        self.default_port = 5432
        self._redshift: bool | None = None

    def create_engine(self, url: URL | None = None, **options: Any) -> Engine:
        driver = self.url.get_driver_name()
        if driver.startswith("psycopg"):
            # Redshift has no hstore look-up, and calls its encoding by a name that psycopg does not know.
            defaults = {"connect_timeout": str(CONNECT_SECONDS), "application_name": "atlas-bridge"}
            url = self.url.set(query={**defaults, "client_encoding": "utf8", **self.url.query})
            options["use_native_hstore"] = False
        if driver == "psycopg":
            options["connect_args"] = {"prepare_threshold": None}  # Prepared statements break behind PgBouncer.
        # Set on each transaction, not on the session, which a pooler would pass on to other clients.
        options["execution_options"] = {"postgresql_readonly": True, "isolation_level": "REPEATABLE READ"}
        engine = super().create_engine(url, **options)
        # Redshift lacks the setting that this hook reads. It serves only to write literals, and we bind every value.
        engine.dialect._set_backslash_escapes = lambda connection: None  # type: ignore[attr-defined]
        return engine

    def begin(self, connection: Connection) -> None:
        # With nothing else on the path, view definitions come back with every name qualified.
        connection.exec_driver_sql("SET LOCAL search_path = pg_catalog")
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {self.settings.timeout.total_seconds() * 1000:.0f}")
        if self._redshift is None:
            self._redshift = "Redshift" in select(connection, "SELECT version()")[0][0]
        if not self._redshift:
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = {LOCK_SECONDS * 1000}")

    @property
    def is_redshift(self) -> bool:
        if self._redshift is None:
            with self.connect():
                pass
        return bool(self._redshift)

    @cached_property
    def server_id(self) -> str:
        """Set when the cluster is created, and shared by its replicas."""
        with self.connect() as connection:
            if self._redshift:
                return str(select(connection, "SELECT current_namespace")[0][0])
            if select(connection, "SELECT has_function_privilege('pg_control_system()', 'EXECUTE')")[0][0]:
                return str(select(connection, "SELECT system_identifier FROM pg_control_system()")[0][0])
        return super().server_id

    def signs(self) -> Sequence[str]:
        """A failover keeps the address, and a tunnel the start time. A copy that takes writes has neither."""
        with self.connect() as connection:
            started = [] if self._redshift else select(connection, _PRIMARY_STARTED)
        return [f"{self.host}:{self.port}", str(started[0][0])] if started else ()

    def sql_dialect(self) -> str:
        return "redshift" if self.is_redshift else "postgres"

    def product(self) -> str:
        return "Redshift" if self.is_redshift else "PostgreSQL"

    def schemas(self, connection: Connection) -> dict[str, Container]:
        return {name: Container(name, comment, owner) for name, comment, owner in select(connection, _SCHEMAS)}

    def is_system_schema(self, name: str) -> bool:
        return name == "information_schema" or name.startswith("pg_")

    def listing(self, connection: Connection, schema: str) -> dict[str, str]:
        return {name: _TYPES[kind] for name, kind in select(connection, _LISTING, schema=schema)}

    def confirm_gone(self, connection: Connection, schema: str, table: str | None = None) -> None:
        if self.is_redshift and not self.settings.sees_everything:
            hiding = select(connection, "SELECT current_setting('metadata_security')")[0][0]
            if hiding.lower() not in ("off", "false", "f"):
                super().confirm_gone(connection, schema, table)

    def describe(self, connection: Connection, schema: str, types: Mapping[str, str]) -> Definitions:
        by_oid = {
            oid: Definition(name, _TYPES[kind], owner=owner, object_id=f"{self.server_id}/{oid}", view_sql=view_sql)
            for oid, name, kind, owner, view_sql in select(connection, _TABLES, schema=schema, names=list(types))
        }
        if not by_oid:
            return {}
        oids = ", ".join(f"'{oid:d}'" for oid in by_oid)
        self._add_columns(connection, by_oid, oids)
        self._add_keys(connection, by_oid, oids)
        tables = {table.name: table for table in by_oid.values()}
        if not self.is_redshift:
            self.add_indexes(inspect(connection), schema, tables)
            self._add_layouts(connection, by_oid)
        return tables

    def _add_layouts(self, connection: Connection, tables: Mapping[int, Definition]) -> None:
        oids = ", ".join(f"'{oid:d}'" for oid, table in tables.items() if _BY_POSITION.search(table.view_sql or ""))
        columns = defaultdict(list)
        for oid, schema, name, _, column in select(connection, _LAYOUTS.format(oids=oids)) if oids else ():
            columns[oid, schema, name].append(column)
        for (oid, schema, name), names in columns.items():
            tables[oid].layouts += (Layout(schema, name, tuple(names)),)

    def _add_columns(self, connection: Connection, tables: Mapping[int, Definition], oids: str) -> None:
        comments = {(oid, number): text for oid, number, text in select(connection, _COMMENTS.format(oids=oids))}
        for oid, number, name, type_name, required, default in select(connection, _COLUMNS.format(oids=oids)):
            # Redshift numbers its columns again when it rewrites a table.
            stable = None if self._redshift else number
            column = ColumnDefinition(name, type_name, not required, default, comments.get((oid, number)), stable)
            tables[oid].columns.append(column)
        for oid, table in tables.items():
            table.comment = comments.get((oid, 0))
            table.all_columns = bool(table.columns) or table.type != VIEW  # A late-binding view lists none.

    def _add_keys(self, connection: Connection, tables: Mapping[int, Definition], oids: str) -> None:
        for oid, column in select(connection, _PRIMARY_KEYS.format(oids=oids)):
            tables[oid].primary_key = [*tables[oid].primary_key, column]
        has_copies = (connection.dialect.server_version_info or ()) >= (12,)
        pairs = defaultdict(list)
        for *key, own, referred in select(connection, _FOREIGN_KEYS.format(oids=oids) + _NO_COPIES * has_copies):
            pairs[tuple(key)].append((own, referred))
        for (oid, name, schema, table), found in pairs.items():
            columns, referred_columns = (sorted(set(end)) for end in zip(*found, strict=True))
            tables[oid].foreign_keys.append(ForeignKey(name, columns, schema, table, referred_columns))
