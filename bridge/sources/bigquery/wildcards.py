"""Finds the tables behind a wildcard such as `sales_*`, which the SQL alone does not tell."""

from collections.abc import Callable, Iterable

from bridge.model import Query, Reference
from bridge.sources.shared.google.names import table_reference
from bridge.sql.names import matches_wildcard, wildcards_in

TableIds = Callable[[str, str], Iterable[str]]  # Of a project's data set.


def with_wildcard_tables(query: Query, table_ids: TableIds) -> Query:
    """With those tables among its known inputs. A data set is listed only if BigQuery has not named them itself."""
    statements = tuple(with_wildcard_tables(statement, table_ids) for statement in query.statements)
    known = {*query.known_inputs, *(table for statement in statements for table in statement.known_inputs)}
    for wildcard in wildcards_in(query.sql, query.home.path):
        if not any(matches_wildcard(table.path, wildcard) for table in known):
            known.update(_matches(*wildcard, table_ids=table_ids))
    return query._replace(known_inputs=tuple(sorted(known)), statements=statements)


def _matches(project: str, dataset: str, wildcard: str, *, table_ids: TableIds) -> Iterable[Reference]:
    found = [table_id for table_id in table_ids(project, dataset) if table_id.startswith(wildcard.removesuffix("*"))]
    return (table_reference(project, dataset, table_id) for table_id in found or [wildcard])
