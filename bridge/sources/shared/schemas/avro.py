"""Avro schemas."""

from collections.abc import Mapping
from typing import Any

from bridge.sources.shared.schemas import tree
from bridge.sources.shared.schemas.tree import Expansion, Member, SchemaError, Type, decode, doc_of

_PRIMITIVES = {
    "null": "void",
    "boolean": "boolean",
    "int": "int",
    "long": "bigint",
    "float": "float",
    "double": "double",
    "bytes": "binary",
    "string": "string",
}
_NAMED = ("record", "error", "enum", "fixed")


def read_avro(text: str, references: Mapping[str, str]) -> Type:
    reader = _Reader()
    root = decode(text)
    for schema in (*map(decode, references.values()), root):
        reader.declare(schema, "")
    return reader.read(root, "", ())


def _full_name(name: str, namespace: object) -> str:
    return name if "." in name or not namespace else f"{namespace}.{name}"


def _namespace(full_name: str) -> str:
    return full_name.rpartition(".")[0]


class _Reader:
    def __init__(self) -> None:
        self._named: dict[str, dict[str, Any]] = {}
        self._expansion = Expansion()

    def declare(self, node: Any, namespace: str) -> None:
        if isinstance(node, list):
            for item in node:
                self.declare(item, namespace)
        elif isinstance(node, dict):
            if node.get("type") in _NAMED and isinstance(node.get("name"), str):
                name = _full_name(node["name"], node.get("namespace", namespace))
                self._named[name] = node
                namespace = _namespace(name)
            fields = node["fields"] if isinstance(node.get("fields"), list) else []
            field_types = [field.get("type") for field in fields if isinstance(field, dict)]
            self.declare([*field_types, node.get("type"), node.get("items"), node.get("values")], namespace)

    def read(self, node: Any, namespace: str, around: tuple[str, ...]) -> Type:
        with self._expansion.level():
            match node:
                case str() if node in _PRIMITIVES:
                    return Type(node, _PRIMITIVES[node])
                case str():
                    return self._by_name(node, namespace, around)
                case [_, *_]:
                    return tree.union([self.read(branch, namespace, around) for branch in node])
                case {"type": "array", "items": items}:
                    return tree.array(self.read(items, namespace, around))
                case {"type": "map", "values": values}:
                    return tree.mapping(Type("string"), self.read(values, namespace, around))
                case {"type": kind, "name": str(name)} if kind in _NAMED:
                    return self._definition(node, _full_name(name, node.get("namespace", namespace)), around)
                case {"type": inner} if inner not in (*_NAMED, "array", "map"):
                    return _logical(node) or self.read(inner, namespace, around)
        place = f" in {around[-1]!r}" if around else ""
        raise SchemaError(f"the Avro schema has a type{place} that is empty or lacks its type, name, items or values")

    def _by_name(self, name: str, namespace: str, around: tuple[str, ...]) -> Type:
        for full_name in (_full_name(name, namespace), name):
            if full_name in self._named:
                return self._definition(self._named[full_name], full_name, around)
        raise SchemaError(f"the Avro schema uses the type {name[:200]!r}, which nothing defines")

    def _definition(self, node: dict[str, Any], name: str, around: tuple[str, ...]) -> Type:
        if node["type"] == "enum":
            return Type(f"enum {name}", doc=doc_of(node, "doc"))
        if node["type"] == "fixed":
            return _logical(node) or Type(f"fixed {name}", "binary")
        if name in around:
            return Type(name)
        fields = node.get("fields")
        if not isinstance(fields, list):
            raise SchemaError(f"the Avro record {name!r} has no list of fields")
        return tree.record(name, [self._field(field, (*around, name)) for field in fields], doc_of(node, "doc"))

    def _field(self, field: Any, around: tuple[str, ...]) -> Member:
        match field:
            case {"name": str(name), "type": node} if name:
                read = self.read(node, _namespace(around[-1]), around)
                return Member(name, read.tagged(tree.tags_of(field)), doc_of(field, "doc") or read.doc)
        raise SchemaError(f"the Avro record {around[-1]!r} has a field without a name or a type")


def _logical(node: dict[str, Any]) -> Type | None:
    """Avro ignores a logical type that it does not know or that is malformed."""
    match node:
        case {"logicalType": "decimal", "precision": int(precision)} if isinstance(node.get("scale", 0), int):
            spelled = f"decimal({precision},{node.get('scale', 0)})"
            return Type(spelled, spelled)
        case {"logicalType": "date"}:
            return Type("date", "date")
        case {"logicalType": str(name)} if "timestamp-" in name:
            return Type(name, "timestamp")
        case {"logicalType": "uuid" | "time-millis" | "time-micros" as name, "type": str(stored)}:
            return Type(name, _PRIMITIVES.get(stored, "binary"))
    return None
