"""What a database says of one table, before it is normalised."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.model.flows import Layout
from bridge.sources.shared.data_names import view_column_name

TABLE = "TABLE"
VIEW = "VIEW"
MATERIALIZED_VIEW = "MATERIALIZED VIEW"


class ColumnDefinition(NamedTuple):
    name: str
    type: str
    nullable: bool
    default: str | None = None  # As SQL, so a text value is in quotes.
    comment: str | None = None
    number: int | None = None  # Only where it survives a rename and is never used again.


class Index(NamedTuple):
    name: str
    columns: Sequence[str]
    unique: bool
    method: str | None = None


class ForeignKey(NamedTuple):
    name: str | None
    columns: Sequence[str]
    schema: str
    table: str
    referred_columns: Sequence[str]


@dataclass
class Definition:
    name: str
    type: str
    comment: str | None = None
    owner: str | None = None
    object_id: str | None = None  # Survives a rename, but not a rebuild.
    view_sql: str | None = None
    layouts: tuple[Layout, ...] = ()  # Of the tables and types that `view_sql` takes by position.
    all_columns: bool = True
    columns: list[ColumnDefinition] = field(default_factory=list)
    primary_key: Sequence[str] = ()
    indexes: list[Index] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)

    def shown_columns(self) -> list[ColumnDefinition]:
        """Under their names in Atlas."""
        if self.type != VIEW:
            return self.columns
        return [column._replace(name=view_column_name(column.name, n)) for n, column in enumerate(self.columns, 1)]

    def create_view(self, query: str) -> str:
        """A statement that names this view's columns, for a query that does not. MySQL and SQLite both read it."""
        columns = ", ".join(_quoted(column.name) for column in self.shown_columns())
        return f"CREATE VIEW {_quoted(self.name)} ({columns}) AS {query}"


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
