"""What a collection's definition states: the fields of its validator, and the collections behind a view."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from bridge.model import Column
from bridge.sources.shared.schemas import nested_columns


def validator_schema(options: Mapping[str, Any]) -> dict[str, Any]:
    validator = options.get("validator") or {}
    schemas = (part.get("$jsonSchema") for part in (validator, *validator.get("$and", ())))
    return next(filter(None, schemas), {})


def validator_columns(schema: Mapping[str, Any]) -> tuple[Column, ...]:
    return nested_columns(json.dumps(_as_json_schema(schema), default=lambda _: None), "JSON")


def _as_json_schema(node: Any) -> Any:
    if isinstance(node, list):
        return [_as_json_schema(item) for item in node]
    if not isinstance(node, Mapping):
        return node
    return {
        "type" if key == "bsonType" and not isinstance(value, Mapping) else key: _as_json_schema(value)
        for key, value in node.items()
    }


def is_closed(schema: Any) -> bool:
    """Whether a validator allows no field, at any depth, that it does not name."""
    if not isinstance(schema, Mapping) or "patternProperties" in schema:
        return False
    stated = schema.get("bsonType", schema.get("type", "object" if "properties" in schema else None))
    kinds = stated if isinstance(stated, list) else [stated]
    if "object" in kinds and schema.get("additionalProperties") is not False:
        return False
    inner = [*schema.get("properties", {}).values(), *([schema.get("items")] if "array" in kinds else [])]
    return (stated is not None or "enum" in schema) and all(map(is_closed, inner))


def collections_read(pipeline: Any) -> Iterator[str]:
    """The collections that a view's stages join or append."""
    for stage in pipeline or ():
        for operator, argument in stage.items():
            if operator == "$facet":
                yield from collections_read([inner for branch in argument.values() for inner in branch])
            elif operator in ("$lookup", "$graphLookup", "$unionWith"):
                details = argument if isinstance(argument, Mapping) else {"coll": argument}
                if isinstance(name := details.get("from", details.get("coll")), str):
                    yield name
                yield from collections_read(details.get("pipeline"))
