"""Google's fully qualified names, and the names that BigQuery's data sets and tables go by here."""

import re
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from bridge.model import Naming, Reference

BIGQUERY = "bigquery"
SHARDED = "bigquery:sharded"
FAMILY_MARK = "*"  # As in a wildcard query. No real table's name can hold it.

_NEEDS_BACKTICKS = re.compile(r"[.:`\s]")
_SEGMENT = r"`(?:[^`]|``)*+`|[^.`]++"
_QUALIFIED = re.compile(rf"((?:[\w-]++:)++)((?:{_SEGMENT})(?:\.(?:{_SEGMENT}))*+)")
_DATABASE = re.compile(r"((?:[^:]+:)?[^.:]+)\.(.+)", re.DOTALL)
_SHARD = re.compile(r"(.*[^0-9])((?:19|20)[0-9]{6})")
_WILDCARD = re.compile(r"(.*[^0-9])(?:2|(?:19|20)[0-9]{0,6})\*")
_DECORATOR = re.compile(r"[$@].*", re.DOTALL)


def quote(segment: str) -> str:
    return "`" + segment.replace("`", "``") + "`" if _NEEDS_BACKTICKS.search(segment) else segment


class QualifiedName(NamedTuple):
    """Such as `bigquery:project.dataset.table` or `pubsub:topic:project.topic`."""

    system: str  # With its subtype, if it has one: "bigquery", "bigquery:sharded", "pubsub:topic".
    segments: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "QualifiedName | None":
        match = _QUALIFIED.fullmatch(text)
        if not match:
            return None
        segments = re.findall(_SEGMENT, match[2])
        return cls(match[1][:-1], tuple(s[1:-1].replace("``", "`") if s[0] == "`" else s for s in segments))

    def __str__(self) -> str:
        return f"{self.system}:" + ".".join(map(quote, self.segments))


@dataclass(frozen=True)
class GoogleNaming(Naming):
    """Google's names are unique across the world, so they need no namespace."""

    namespace: str | None = None

    def quote(self, name: str) -> str:
        return quote(name)


@dataclass(frozen=True)
class BigQueryNaming(GoogleNaming):
    """The database is `project.dataset`; a family of date shards is the table `prefix*`."""

    def stem(self, database: str | None, table: str | None = None) -> str:
        if database is None:
            return BIGQUERY
        path = tuple(part for part in split_database(database) if part)
        if table is None:
            return str(QualifiedName(BIGQUERY, path))
        system = SHARDED if is_family(table) else BIGQUERY
        return str(QualifiedName(system, (*path, table.removesuffix(FAMILY_MARK))))


def database_name(project: str, dataset: str) -> str:
    return f"{project}.{dataset}"


def split_database(database: str) -> tuple[str, str]:
    """(project, data set), the project empty if the name has none. A project such as `example.com:shop` holds a dot."""
    match = _DATABASE.fullmatch(database)
    return (match[1], match[2]) if match else ("", database)


def is_family(table: str) -> bool:
    return table.endswith(FAMILY_MARK)


def table_name(table_id: str) -> str:
    """The table that stands for this id: `t$20260101` is `t`; `e_20260101`, `e_2026*` and `e_*` are `e_*`."""
    name = _DECORATOR.sub("", table_id)
    match = _SHARD.fullmatch(name)
    if match and _is_date(match[2]):
        return match[1] + FAMILY_MARK
    match = _WILDCARD.fullmatch(name)
    return match[1] + FAMILY_MARK if match else name


def _is_date(digits: str) -> bool:
    try:
        date.fromisoformat(digits)
    except ValueError:
        return False
    return True


def table_reference(project: str, dataset: str, table_id: str) -> Reference:
    return Reference(BIGQUERY, "", (project, dataset, table_name(table_id)))


def bigquery_address(name: QualifiedName) -> tuple[str, str | None] | None:
    """The database, and the table if any, that a name from Google's catalog or lineage stands for."""
    match name.system, name.segments:
        case "bigquery", (project, dataset):
            return database_name(project, dataset), None
        case "bigquery", (project, dataset, table):
            return database_name(project, dataset), table_name(table)
        case "bigquery" | "biglake:table", (project, catalog, namespace, table):
            return database_name(project, f"{catalog}.{namespace}"), table_name(table)
        case "bigquery:sharded", (project, dataset, prefix):
            return database_name(project, dataset), prefix.removesuffix(FAMILY_MARK) + FAMILY_MARK
    return None
