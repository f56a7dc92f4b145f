"""The names under which Trino, and so Ranger's Trino service, knows the tables of a catalog."""

from typing import NamedTuple


class TrinoCatalog(NamedTuple):
    """One catalog of one Trino cluster."""

    catalog: str
    instance: str  # The text after @, from which tagsync takes the Ranger service.

    def qualified_name(self, database: str | None = None, table: str | None = None, column: str | None = None) -> str:
        """`catalog.schema.table.column@instance`, in the lower case to which Trino folds every name."""
        parts = (_quoted(part.lower()) for part in (self.catalog, database, table, column) if part is not None)
        return f"{'.'.join(parts)}@{self.instance}"


def _quoted(name: str) -> str:
    """Backticks keep `a.b` + `c` apart from `a` + `b.c`. Ranger cannot map them, so no other name gets them."""
    return "`" + name.replace("`", "``") + "`" if "." in name or "`" in name else name
