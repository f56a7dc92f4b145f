"""The Athena source. On a Glue catalog it writes the Glue source's entities, and only what both would agree on."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

from bridge.model import Container, Cursor, Flow, Gone, Query, Reference, Scope, SourceError, Table, Unreadable
from bridge.model.shape import HIVE
from bridge.sources.athena import connector
from bridge.sources.athena.catalog_lineage import CatalogLineage
from bridge.sources.athena.history import QueryHistory
from bridge.sources.athena.information_schema import InformationSchema
from bridge.sources.athena.normalise import table_record, with_glue
from bridge.sources.athena.positions import Positions
from bridge.sources.athena.queries import Queries, QueryFailed
from bridge.sources.athena.settings import BaseAthenaSettings
from bridge.sources.base import Context, History, Probe
from bridge.sources.glue import calls, grants
from bridge.sources.glue.access import Access, TableLookup, unreadable_target
from bridge.sources.glue.access_probes import ABSENT, AccessProbes
from bridge.sources.glue.catalog import (
    AUTOMATIC_DATABASE,
    DEFAULT_CATALOG,
    GRANT_ACTIONS,
    CatalogSource,
    changed_names,
    child,
    parent,
    table_reference,
)
from bridge.sources.glue.normalise import MALFORMED, database_record, malformed
from bridge.sources.shared.aws import AwsError, Json, dig, text_at
from bridge.sql.types import same_type

SHAPE = replace(HIVE, parts=())

_FEW_TABLES = 10  # Fewer calls than a listing of a large database takes.
_QUERY_ID = re.compile(r"\S{1,128}")


class AthenaSource(CatalogSource):
    settings: BaseAthenaSettings
    # Queries count against a small quota that the account's own work shares.
    parallel_databases: ClassVar[int] = 4
    runs_last: ClassVar[bool] = True

    def __init__(self, settings: BaseAthenaSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.shape = SHAPE if settings.tables else None  # type: ignore[assignment]
        self._schema = InformationSchema(Queries(self.aws, settings, settings.catalog_name))
        self._access = Access(self.aws, is_declared=settings.sees_everything)
        self._catalog_lineage = CatalogLineage(self.aws, settings)
        self._history = QueryHistory(self.aws, settings)

    def identity(self) -> str:
        if self._glue_catalog_id is None:
            return f"athena:{self.place}:{self.catalog}"
        return f"glue:{self.aws.region}:{self._glue_catalog_id}"

    def databases(self) -> list[str]:
        names = self._schema.databases() if self.settings.tables else []
        # This is how the wrong Region looks, and `default` in this namespace may be another catalog's.
        return [] if names == [AUTOMATIC_DATABASE] and not self._schema.names(AUTOMATIC_DATABASE) else names

    def database(self, name: str) -> Container | Gone:
        definition = self._get_database(name)
        # A connector can know a database in another letter case than the one it is shown in.
        if definition is None and (self._glue_catalog_id or name not in self._schema.databases()):
            return self._gone(name)
        namespace = self.settings.namespace
        described = database_record({**(definition or {}), "Name": name}, namespace)
        return Container(name, described.description, attributes={"clusterName": namespace})

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        shown = self._shown(database)
        return self._describe(database, shown, [name for name in shown if wanted(name)])

    def tables_named(self, database: str, names: Collection[str]) -> Iterator[Table | Gone | Unreadable]:
        shown = self._shown(database) if names else {}
        yield from self._describe(database, shown, {name.lower() for name in names} & shown.keys())
        if others := [name for name in names if name.lower() not in shown]:
            yield from self._not_shown(database, others)

    def confirm_gone(self, database: str, table: str | None, attributes: Mapping[str, Any]) -> None:
        self._access.confirm_gone(database, table, attributes)

    def hidden_columns(self, database: str, table: str, names: Collection[str]) -> Collection[str]:
        if self.settings.sees_everything or not self._glue_catalog_id:
            return ()
        with grants.with_advice("sees_everything: true"):
            return grants.hidden_columns(self._access, child(self._home(database), table), names)

    def same_type(self, ours: str, stored: str) -> bool:
        return same_type(ours, stored)

    def flows(self, history: History) -> Iterator[Flow | Query | Cursor | Unreadable]:
        settings = self.settings
        if history.runs:
            yield from self._history.named(history.runs) if settings.reads_history else ()
        elif settings.reads_history or settings.reads_catalog_lineage:
            positions = Positions(None if history.since else history.cursor)
            earliest = (
                history.since.timestamp() if history.since else time.time() - settings.history_window.total_seconds()
            )
            yield from self._history.onward(positions, earliest) if settings.reads_history else ()
            yield from self._catalog_lineage.onward(positions, earliest) if settings.reads_catalog_lineage else ()
            yield positions.cursor()

    def owns(self, reference: Reference) -> bool:
        if not self.settings.tables or reference.system != "glue":
            return False
        # A catalog that another account shares also goes by its owner's name for it.
        catalog = "/".join(reference.path[:-2]).lower() or DEFAULT_CATALOG
        by_owner = catalog == DEFAULT_CATALOG and reference.place == f"{self.aws.region}:{self._glue_catalog_id}"
        return by_owner or super().owns(reference)

    def scopes_for(self, event: Json) -> list[Scope]:
        if event.get("source") == "aws.athena":
            return self._query_scopes(event)
        names = changed_names(event) if self.settings.tables else []
        ours = names and event.get("region") == self.aws.region and event.get("account") == self._glue_catalog_id
        return self.scopes(names) if ours and self._glue_catalog_id else []

    def probes(self) -> Iterator[Probe]:
        if self.settings.tables:
            yield Probe(
                f"query information_schema in workgroup {self.settings.workgroup}",
                lambda: f"databases: {len(self.databases())}",
                "Allow Athena's query calls on the workgroup, reading Glue, and writing to the result location.",
            )
            yield Probe(
                "ask for a database and a table by name",
                self._probe_by_name,
                "Allow glue:GetDatabase and glue:GetTable; if federated, athena:GetDatabase and GetTableMetadata.",
            )
        if self.settings.tables and not self.settings.sees_everything:
            yield Probe("read Lake Formation's grants", self._probe_grants, f"Allow {' and '.join(GRANT_ACTIONS)}.")
        if self.settings.reads_history:
            yield Probe(
                "read query history",
                self._history.probe,
                "Allow athena:ListWorkGroups, athena:ListQueryExecutions and athena:BatchGetQueryExecution, "
                "narrow `history_workgroups`, or set `jobs: false`.",
            )
        if self.settings.reads_catalog_lineage:
            yield Probe(
                "read Glue's lineage table",
                self._catalog_lineage.probe,
                "Turn on Glue's lineage export to S3 Tables, for which AWS bills, and grant the role SELECT on it.",
            )
        if self.settings.tables and self._glue_catalog_id:
            yield from AccessProbes(self._access, parent(self._home(ABSENT)), self.covers).all()

    @cached_property
    def _glue_catalog_id(self) -> str | None:
        """The catalog's id in Glue, or None for a federated one."""
        if not self.settings.catalog_is_registered or not self.settings.tables:
            return self.catalog_id
        catalog = self.aws.call("athena", "GetDataCatalog", Name=self.settings.catalog_name)["DataCatalog"]
        return str(catalog["Parameters"]["catalog-id"]).lower() if catalog["Type"] == "GLUE" else None

    def _describe(self, database: str, shown: dict[str, bool], names: Collection[str]) -> Iterator[Table | Unreadable]:
        # Glue first: a version that is newer than the columns would make the next real drop look like lost access.
        in_glue = self._in_glue(database, names) if self._glue_catalog_id else {}
        home = self._home(database)
        for listed in self._schema.describe(database, shown, names):
            definition = in_glue.get(listed.name)
            if listed.error:
                yield Unreadable(listed.name, listed.error)
            elif isinstance(definition, Unreadable):
                yield definition
            elif definition:
                yield _completed(table_record(listed, home), definition, home)
            else:
                # A connector shows what its own login may see, or what it found in a sample, and does not say so.
                table = table_record(listed, home)
                yield table if self.settings.sees_everything else table._replace(all_columns=False)

    def _in_glue(self, database: str, names: Collection[str]) -> dict[str, Json | Unreadable]:
        pages = calls.list_tables(self.aws, self._home(database)) if len(names) > _FEW_TABLES else ()
        wanted = set(names)
        found: dict[str, Json | Unreadable] = {
            table["Name"]: table for page in pages for table in page if table["Name"] in wanted
        }
        for name in sorted(wanted - found.keys()):
            try:
                found[name] = self._get_table(database, name) or Unreadable(name, "Athena shows it, but Glue does not.")
            except AwsError as error:
                found[name] = Unreadable(name, str(error))
        return found

    def _home(self, database: str) -> Reference:
        """Named as the Glue source names it, if it can."""
        if self._glue_catalog_id is None:
            return self.reference(database)
        return table_reference(self.aws.region, self._glue_catalog_id, database)

    def _shown(self, database: str) -> dict[str, bool]:
        try:
            return self._schema.names(database)
        except QueryFailed as error:
            if not self._glue_catalog_id:
                raise
            # Glue tells whether that is because the database is gone, denied, or a link that leads nowhere.
            definition = self._access.database(home := self._home(database))
            if definition is None:
                return {}
            target = calls.link_target(definition.get("TargetDatabase"), home)
            raise unreadable_target(target, str(error)) if target else error from None

    def _not_shown(self, database: str, names: Collection[str]) -> Iterable[Gone | Unreadable]:
        if not self._glue_catalog_id:
            return (self._asked_for(name, partial(self._get_table, database)) for name in names)
        try:
            definition = self._access.database(home := self._home(database))
        except SourceError as error:
            return [Unreadable.because(name, error) for name in names]
        if definition is None:
            return map(Gone, names)
        lookup = TableLookup(self._access, home, definition)
        return (self._asked_for(name, lookup.get) for name in names)

    def _asked_for(self, name: str, get: Callable[[str], Json | None]) -> Gone | Unreadable:
        try:
            if get(name) is None:
                return self._gone(name)
        except SourceError as error:
            return Unreadable.because(name, error)
        return Unreadable(name, "It exists, but information_schema does not show it. Grant DESCRIBE on it.")

    def _gone(self, name: str) -> Gone:
        if self._glue_catalog_id or self.settings.sees_everything:
            return Gone(name)
        raise SourceError(
            "The connector does not find it, but gives the same answer for what its login may not see. "
            "If that login sees every table and column, set `sees_everything: true`."
        )

    def _get_database(self, name: str) -> Json | None:
        if self._glue_catalog_id:
            return self._access.database(self._home(name))
        return connector.get_database(self.aws, self.settings.catalog_name, name)

    def _get_table(self, database: str, name: str) -> Json | None:
        if self._glue_catalog_id:
            return calls.get_table(self.aws, child(self._home(database), name))
        return connector.get_table(self.aws, self.settings.catalog_name, database, name)

    def _query_scopes(self, event: Json) -> list[Scope]:
        query_id, workgroup = text_at(event, "detail", "queryExecutionId"), dig(event, "detail", "workgroupName")
        if (
            self.settings.reads_history
            and dig(event, "detail", "currentState") == "SUCCEEDED"
            and query_id
            and _QUERY_ID.fullmatch(query_id)
            and self._history.includes(str(workgroup))
            and self.aws.sent(event)
        ):
            return [Scope(self.name, runs=(query_id,), exact=True)]
        return []

    def _probe_by_name(self) -> None:
        database = next(filter(self.covers, self.databases()), None)
        if database is None:
            raise SourceError("No database is shown. Check `catalog`, `include` and the grants in Lake Formation.")
        self.database(database)
        try:
            self._get_table(database, ABSENT)
        except AwsError as error:
            if not error.by_lake_formation:  # The check of deletes tells what that answer means.
                raise

    def _probe_grants(self) -> str | None:
        databases = filter(self.covers, self.databases())
        first = next(((database, table) for database in databases for table in self._schema.names(database)), None)
        if first is None:
            return "Not tried, since no table is shown."
        self.hidden_columns(*first, ())
        return None


def _completed(table: Table, definition: Json, home: Reference) -> Table | Unreadable:
    try:
        return with_glue(table, definition, home)
    except MALFORMED as error:
        return malformed(table.name, error)
