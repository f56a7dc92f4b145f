"""The parts of manifest.json that are read. Its other keys, which change from one version to the next, are ignored."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError, model_validator

from bridge.model import SourceError
from bridge.sources.shared.json_file import not_json

# Version 7, of dbt 1.3, is the first with `compiled_code`. Early releases of Fusion call version 12 version 20.
VERSIONS = (*range(7, 13), 20)
DIALECTS = ("athena", "bigquery", "clickhouse", "postgres", "redshift", "spark")  # Each is also an adapter's name.
_SCHEMA = re.compile(r".*/manifest/v(\d{1,4})(?:\.json|/.*)?")
_LAST_WORD = re.compile(r"[\w.+\\-]*\s*")
_RELATIONS = ("model", "seed", "snapshot")


class _Part(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, values: Any) -> Any:
        """The same missing value is null in one version, and left out in another."""
        return {k: v for k, v in values.items() if v is not None} if isinstance(values, dict) else values


class Labels(_Part):
    meta: dict[str, Any] = {}
    tags: list[str] | str = []


class Column(Labels):
    name: str
    description: str = ""
    quote: bool = False
    config: Labels = Labels()

    @property
    def has_labels(self) -> bool:
        return any((self.meta, self.tags, self.config.meta, self.config.tags))


class NodeConfig(Labels):
    materialized: str = ""
    group: str = ""
    # These belong to snapshots.
    unique_key: Any = None
    updated_at: Any = None
    snapshot_meta_column_names: dict[str, str | None] = {}


class Dependencies(_Part):
    nodes: list[str] = []


class Node(Labels):
    """A model, seed, snapshot or source table."""

    unique_id: str
    resource_type: str
    name: str
    alias: str = ""
    relation_name: str = ""  # As the adapter spells it in SQL. An ephemeral model has none.
    description: str = ""
    source_meta: dict[str, Any] = {}
    columns: dict[str, Column] = {}
    config: NodeConfig = NodeConfig()
    depends_on: Dependencies = Dependencies()
    language: str = "sql"
    compiled_code: str = ""  # With the ephemeral models that it reads as common table expressions.

    @property
    def is_ephemeral(self) -> bool:
        return self.config.materialized == "ephemeral"


class Owner(_Part):
    name: str = ""
    email: list[str] | str = ""


class Group(_Part):
    name: str
    owner: Owner = Owner()


class Metadata(_Part):
    adapter_type: str = ""
    project_name: str = ""


class Manifest(_Part):
    metadata: Metadata
    nodes: dict[str, Node]
    sources: dict[str, Node] = {}
    groups: dict[str, Group] = {}

    def upstream(self, node: Node) -> Iterator[Node]:
        """The tables and views that it depends on, also through ephemeral models."""
        return (parent for parent in self._read_by(node) if parent.relation_name and not parent.is_ephemeral)

    def ephemeral_in(self, node: Node) -> Iterator[Node]:
        """The ephemeral models that are compiled into it."""
        return (parent for parent in self._read_by(node) if parent.is_ephemeral)

    def _read_by(self, node: Node) -> Iterator[Node]:
        waiting, seen = list(node.depends_on.nodes), set(node.depends_on.nodes)
        for unique_id in waiting:  # It grows.
            parent = self.nodes.get(unique_id) or self.sources.get(unique_id)
            if parent and parent.is_ephemeral:
                waiting += [each for each in parent.depends_on.nodes if each not in seen]
                seen.update(parent.depends_on.nodes)
            if parent:
                yield parent


def parse_manifest(data: bytes) -> Manifest:
    """Raises SourceError, without any of the file's text."""
    document = _decoded(data)
    _check_version(document)
    if isinstance(nodes := document.get("nodes"), dict):  # Most of the others are tests.
        document["nodes"] = {key: node for key, node in nodes.items() if key.partition(".")[0] in _RELATIONS}
    try:
        manifest = Manifest.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        raise SourceError(f"{'.'.join(map(str, fault['loc']))[:200]}: {fault['msg']}") from None
    if (adapter := manifest.metadata.adapter_type) not in DIALECTS:
        raise SourceError(f"it is for the adapter {adapter[:40]!r}, and only these are read: {', '.join(DIALECTS)}")
    return manifest


def _decoded(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        cut_off = "it is cut off. dbt may still be writing it; otherwise run `dbt compile` again"
        raise SourceError(cut_off if _is_at_the_end(error) else f"it is {not_json(error)}") from None


def _is_at_the_end(error: Exception) -> bool:
    if isinstance(error, json.JSONDecodeError):  # It points at the start of the last word or string.
        return error.msg.startswith("Unterminated") or bool(_LAST_WORD.fullmatch(error.doc, error.pos))
    return isinstance(error, UnicodeDecodeError) and error.end == len(error.object)


def _check_version(document: Any) -> None:
    metadata = document.get("metadata") if isinstance(document, dict) else None
    schema = _SCHEMA.fullmatch(str(metadata.get("dbt_schema_version"))) if isinstance(metadata, dict) else None
    if schema is None:
        raise SourceError("it is not a dbt manifest. Name the manifest.json in the project's target folder")
    if int(schema[1]) not in VERSIONS:
        raise SourceError(f"it has schema version {schema[1]}, and only 7 to 12 (dbt 1.3 and later) are read")
