"""Avro, JSON Schema and Protobuf text as columns. Nothing here does I/O.

`references` maps the name by which a schema refers to another (a type name, a `$ref`, an import) to that one's text.
Every failure is a SchemaError.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from bridge.model import Column, Tag
from bridge.model.records import NOTHING
from bridge.sources.shared.schemas.avro import read_avro
from bridge.sources.shared.schemas.contract_tags import ContractTags
from bridge.sources.shared.schemas.json_schema import read_json_schema
from bridge.sources.shared.schemas.protobuf import read_protobuf
from bridge.sources.shared.schemas.tree import MAX_DEPTH, MAX_LENGTH, Member, SchemaError, Type, merged, too_deep

__all__ = ["MAX_DEPTH", "MAX_LENGTH", "SchemaError", "hive_columns", "nested_columns"]

_READERS = {"AVRO": read_avro, "JSON": read_json_schema, "PROTOBUF": read_protobuf}


def nested_columns(
    text: str,
    format: str,
    references: Mapping[str, str] = NOTHING,
    root: str | None = None,
    tags: Mapping[str, Collection[str]] = NOTHING,
) -> tuple[Column, ...]:
    """Every field at any depth, typed as its format spells it. Arrays, maps and unions add nothing to a path.

    With `root`, the whole schema is one column of that name, and its fields are nested in it.
    `tags` are those of the subject's metadata, by pattern.
    """
    schema = _read(text, format, references)
    contract = ContractTags(tags)

    def flatten(fields: Sequence[Member], parents: tuple[str, ...]) -> Iterator[Column]:
        for field in fields:
            path = (*parents, field.name)
            if format.upper() == "JSON":  # Confluent names its fields by their path, and others by their record.
                full_names = [".".join(("$", *path[bool(root) :]))]
            else:
                full_names = [f"{record}.{field.name}" for record in field.records]
            names = sorted(field.type.tags | contract.of(full_names))
            own = tuple(Tag(name, kind="confluent-tag") for name in names if name.strip())
            yield Column(field.name, field.type.name, field.doc, own, parents=parents)
            yield from flatten(_fields(field.type), path)

    return tuple(flatten([Member(root, schema, schema.doc)] if root else _fields(schema), ()))


def hive_columns(text: str, format: str) -> tuple[Column, ...]:
    """The top-level fields, typed as Hive spells it. A type that Hive cannot express is `string`."""
    fields = _fields(_read(text, format, NOTHING))
    return tuple(Column(field.name, field.type.hive, field.doc) for field in fields)


def _read(text: str, format: str, references: Mapping[str, str]) -> Type:
    reader = _READERS.get(format.upper())
    if reader is None:
        raise SchemaError(f"the schema format {format[:40]!r} is none of {', '.join(_READERS)}")
    if len(text) + sum(map(len, references.values())) > MAX_LENGTH:
        raise SchemaError(f"the schema and its references are longer than the limit of {MAX_LENGTH:,} characters")
    try:
        return reader(text, references)
    except RecursionError:
        raise too_deep() from None


def _fields(parent: Type) -> tuple[Member, ...]:
    return merged([*parent.fields, *(field for inner in parent.inner for field in _fields(inner))])
