"""A table function as a view with parameters, so that lineage runs through it. No I/O."""

from bridge.model import Column, Query, Reference, Table
from bridge.sources.bigquery.normalise import Json, dig
from bridge.sources.shared.google.names import BIGQUERY
from bridge.sql.masking import mask_values

TABLE_FUNCTION = "TABLE_VALUED_FUNCTION"


def to_function(routine: Json) -> Table:
    reference, body = routine["routineReference"], routine.get("definitionBody")
    home = Reference(BIGQUERY, "", (reference["projectId"], reference["datasetId"]))
    declared = dig(routine, "returnTableType", "columns") or ()
    columns = tuple(Column(column["name"], dig(column, "type", "typeKind")) for column in declared)
    names = _selected(body) if body and not columns else ()
    parameters = tuple(argument.get("name", "").lower() for argument in routine.get("arguments") or ())
    return Table(
        reference["routineId"],
        columns or tuple(map(Column, names)),
        kind="view",
        description=routine.get("description") or None,
        attributes={"tableType": TABLE_FUNCTION, "viewQuery": body and mask_values(body, "bigquery")},
        all_columns=bool(columns or names),
        incarnation=routine.get("creationTime"),
        query=Query(body, "bigquery", home, variables=parameters) if body else None,
        flows=() if body else None,  # A shared function hides its SQL.
    )


def _selected(body: str) -> tuple[str, ...]:
    """BigQuery stores only declared columns. The query names the others, unless it has a star or cannot be parsed."""
    from bridge.sql.lineage import selected_names

    return selected_names(body, "bigquery")
