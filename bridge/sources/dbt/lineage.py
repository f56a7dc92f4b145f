"""The SQL from which dbt builds each table."""

from collections.abc import Iterator

from bridge.model import Naming, Query, SourceError, Unreadable
from bridge.model.flows import Build
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.dbt.manifest import Node
from bridge.sources.dbt.project import Contents, Project, Relation, path_of, some_names


class DbtLineage(Source):
    naming = Naming(None)
    lists_all_flows = True
    states_builds = True

    def __init__(self, project: Project, context: Context) -> None:
        super().__init__(project.settings, context)
        self._project = project

    def identity(self) -> str:
        """The manifest's path differs from one machine to the next, and is the same for most projects."""
        relations = self._project.contents().relations
        names = {each.manifest.metadata.project_name + each.warehouse.naming.suffix for each in relations}
        return f"dbt:{','.join(sorted(names))}"

    def covers(self, database: str, table: str | None = None) -> bool:
        return self._project.covers(database, table)

    def flows(self, history: History) -> Iterator[Build | Unreadable]:
        contents = self._project.contents()
        if contents.uncompiled:
            yield Unreadable(", ".join(self._project.settings.manifest), _not_compiled(contents))
        yield from (_build(each) for each in contents.relations if each.is_traced and each.node.compiled_code.strip())

    def probes(self) -> Iterator[Probe]:
        yield Probe("read the manifest", self._probe, "Check `manifest` and `warehouse`, and run `dbt compile`.")

    def _probe(self) -> str:
        contents = self._project.contents()
        if contents.uncompiled:
            raise SourceError(_not_compiled(contents))
        found, elsewhere = f"{len(contents.relations):,} tables and views", contents.elsewhere
        return f"{found}; no source covers {len(elsewhere):,} more ({some_names(elsewhere)})" if elsewhere else found


def _not_compiled(contents: Contents) -> str:
    return (
        f"it is not compiled: there is no SQL for {len(contents.uncompiled):,} of its models and snapshots "
        f"({some_names(contents.uncompiled)}), so nothing was removed. Run `dbt compile` or `dbt build` on the whole "
        "project."
    )


def _build(relation: Relation) -> Build:
    node, table, dialect = relation.node, relation.reference, relation.manifest.metadata.adapter_type
    inputs = {table._replace(path=path_of(parent, dialect)) for parent in relation.manifest.upstream(node)}
    is_snapshot = node.resource_type == "snapshot"
    sql = "" if node.language != "sql" else _with_snapshot_columns(node) if is_snapshot else node.compiled_code
    home = table._replace(path=table.path[:-1])
    query = Query(sql, dialect, home, destination=table, known_inputs=tuple(sorted(inputs)))
    return Build(f"dbt {node.resource_type} {node.name}", relation.database, relation.table, query)


def _with_snapshot_columns(node: Node) -> str:
    """The snapshot's query with the columns that dbt derives from its key and its time of change."""
    config = node.config
    changed = [str(config.updated_at)] if config.updated_at else []
    keys = config.unique_key if isinstance(config.unique_key, list) else [config.unique_key]
    derived = {"dbt_scd_id": f"md5(concat({', '.join(map(str, [*keys, *changed]))}))"} if config.unique_key else {}
    derived |= {name: each for name in ("dbt_updated_at", "dbt_valid_from", "dbt_valid_to") for each in changed}
    added = (f", {value} AS {config.snapshot_meta_column_names.get(name) or name}" for name, value in derived.items())
    return f"SELECT *{''.join(added)} FROM (\n{node.compiled_code}\n) snapshot_query"
