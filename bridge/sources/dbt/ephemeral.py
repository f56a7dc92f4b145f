"""An ephemeral model has no table, so its `meta` and `tags` go to the tables and columns that are built from it."""

import re
from collections.abc import Iterator

from bridge.sources.dbt.manifest import Column, Node
from bridge.sql.records import Name, Unparsed


def fed_columns(node: Node, ephemeral: Node, dialect: str) -> Iterator[Column]:
    """The node's columns that a labelled column of the ephemeral model feeds, with its labels. Raises Unparsed."""
    labelled = {column.name: column for column in ephemeral.columns.values() if column.has_labels}
    if not labelled:
        return
    from bridge.sql.lineage import view_lineage  # It loads the parser.

    # Once its definition has another name, the query reads the ephemeral model as a table.
    cte = f"__dbt__cte__{ephemeral.alias or ephemeral.name}"
    sql, found = re.subn(rf"\b{re.escape(cte)}(?=\W?\s+as\s*\()", f"{cte}_unread", node.compiled_code, count=1)
    if not found:
        raise Unparsed("the model is not compiled")

    def columns_of(name: Name) -> list[str] | None:
        return list(labelled) if name[-1].casefold() == cte.casefold() else None

    declared = {name.casefold(): name for name in node.columns}
    for edge in view_lineage(sql, dialect, (), (node.name,), columns_of).columns:
        for _, source in () if edge.masked else edge.sources:
            name = declared.get(edge.target.casefold(), edge.target)
            yield labelled[source].model_copy(update={"name": name, "description": ""})
