"""A view's SQL, from wherever its engine put it."""

import base64
import json
import re
from typing import NamedTuple

from bridge.sources.shared.aws import Json
from bridge.sql.types import hive_type_from_trino

_ENVELOPE = re.compile(r"\s*/\* Presto (?:Materialized )?View:?(.*)\*/\s*", re.DOTALL)
_DIALECTS = {"ATHENA": "trino", "SPARK": "spark", "REDSHIFT": "redshift"}  # In order of preference.


class View(NamedTuple):
    text: str | None = None  # As its author wrote it.
    expanded: str | None = None  # With names qualified, where the engine stores that.
    dialect: str = "hive"
    catalog: str | None = None  # Where bare names point, if not at the view's own catalog and database.
    database: str | None = None
    columns: tuple[Json, ...] = ()  # In Glue's form, where the definition has them.
    damaged: bool = False


def read_view(definition: Json) -> View:
    representations = (definition.get("ViewDefinition") or {}).get("Representations") or ()
    usable = [one for one in representations if one.get("Dialect") in _DIALECTS and one.get("ViewOriginalText")]
    if usable:
        best = min(usable, key=lambda one: (bool(one.get("IsStale")), list(_DIALECTS).index(one["Dialect"])))
        return _from_text(best, _DIALECTS[best["Dialect"]])
    parameters = definition.get("Parameters") or {}
    by_spark = "spark.sql.create.version" in parameters or "view.query.out.numCols" in parameters
    view = _from_text(definition, "spark" if by_spark else "hive")
    # Spark does not qualify names; it notes the database that was current.
    current = parameters.get("view.catalogAndNamespace.part.1") or parameters.get("view.default.database")
    return view._replace(database=current) if current else view


def _from_text(holder: Json, dialect: str) -> View:
    text, expanded = holder.get("ViewOriginalText") or None, holder.get("ViewExpandedText") or None
    if envelope := _ENVELOPE.fullmatch(text or expanded or ""):
        return _from_envelope(envelope[1])
    return View(text or expanded, None if _ENVELOPE.fullmatch(expanded or "") else expanded, dialect)


def _from_envelope(encoded: str) -> View:
    try:
        content = json.loads(base64.b64decode(encoded))
        columns = tuple(
            {"Name": column["name"], "Type": hive_type_from_trino(column["type"]), "Comment": column.get("comment")}
            for column in content.get("columns") or ()
        )
        catalog, database = (content.get("catalog") or "").lower(), (content.get("schema") or "").lower()
        return View(content["originalSql"].strip(), None, "trino", catalog or None, database or None, columns)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return View(damaged=True)
