"""Qualified names. Every entity's identity, in a sync and in lineage alike, is built here."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import ClassVar

from bridge.model.spelling import backticked, unquoted

_AMBIGUOUS = re.compile(r"[.`@#]")


def enclosing(name: str, names: Container[str]) -> list[str]:
    """Those of these dotted names that a nested field lies in, outermost first."""
    return [outer for dot in re.finditer(r"\.", name) if (outer := name[: dot.start()]) and outer in names]


@dataclass(frozen=True)
class Naming:
    """`database.table.column@namespace`. A source with other habits overrides `stem` or `quote`."""

    namespace: str | None
    folds_case: bool = False
    before_column: ClassVar[str] = "."

    @property
    def suffix(self) -> str:
        return f"@{self.namespace}" if self.namespace else ""

    def fold(self, name: str) -> str:
        """A name as the source stores it."""
        return name.lower() if self.folds_case else name

    def quote(self, name: str) -> str:
        """Backticks keep `a.b` + `c` apart from `a` + `b.c`."""
        return "`" + name.replace("`", "``") + "`" if _AMBIGUOUS.search(name) else name

    def stem(self, database: str | None, table: str | None = None) -> str:
        """The name without its namespace. With no database it names the root, such as a server."""
        if database is None:
            return "#instance"
        return ".".join(self.quote(self.fold(part)) for part in (database, table) if part is not None)

    def column_key(self, path: Sequence[str]) -> str:
        """Tells a column from the others of its table. Once `spelled`, it is what its name adds to the stem."""
        return self.before_column + ".".join([self.quote(self.fold(part)) for part in path])

    def spelled(self, key: str) -> str:
        """A key as it appears in a qualified name."""
        return key

    def key(self, qualified_name: str) -> str:
        """The form of a name that ownership records and hashes hold. It is the same however the name is spelled."""
        return qualified_name

    def member_key(self, table: str, member: str) -> str:
        """A member's qualified name without its table's, so that it outlives a rename of the table."""
        return self.key(member).removeprefix(self.key(table).removesuffix(self.suffix)).removesuffix(self.suffix)

    def qualified_name(self, database: str | None, table: str | None = None, column: Sequence[str] = ()) -> str:
        return self.stem(database, table) + (self.spelled(self.column_key(column)) if column else "") + self.suffix


@dataclass(frozen=True)
class HiveNaming(Naming):
    """Leaves `#` and `@` bare, as the Hive hook does. The last `@` still starts the namespace, which has none."""

    def stem(self, database: str | None, table: str | None = None) -> str:
        return unquoted(super().stem(database, table))

    def spelled(self, key: str) -> str:
        return unquoted(key)

    def key(self, qualified_name: str) -> str:
        return backticked(qualified_name)


@dataclass(frozen=True)
class PathNaming(Naming):
    """`s3://bucket/a/b/@namespace`, as the Hive hook writes it: the database is a bucket, the table a key."""

    scheme: str = "s3"

    def stem(self, database: str | None, table: str | None = None) -> str:
        return f"{self.scheme}://{database}" + (f"/{table}" if table else "")
