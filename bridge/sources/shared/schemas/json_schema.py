"""JSON Schema, drafts 4 to 2020-12. A `$ref` is never fetched: one to an unknown document is a field with no parts."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from bridge.sources.shared.schemas import tree
from bridge.sources.shared.schemas.tree import Expansion, Member, SchemaError, Type, decode, doc_of

_HIVE = {"integer": "bigint", "number": "double", "boolean": "boolean", "null": "void"}
_HIVE_BY_FORMAT = {"date": "date", "date-time": "timestamp"}
_ANY = Type("any")


def read_json_schema(text: str, references: Mapping[str, str]) -> Type:
    root = decode(text)
    if not isinstance(root, dict | bool):
        raise SchemaError("a JSON Schema must be an object")
    return _Reader(root, {name: decode(other) for name, other in references.items()}).read(root, root, (id(root),))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


class _Reader:
    def __init__(self, root: Any, references: dict[str, Any]) -> None:
        self._documents = dict(references)
        self._anchors: dict[tuple[int, str], Any] = {}
        self._expansion = Expansion()
        for document in (*references.values(), root):
            self._index(document, document)

    def _index(self, node: Any, document: Any) -> None:
        if isinstance(node, dict):
            identifier = node.get("$id", node.get("id"))
            address, _, anchor = identifier.partition("#") if isinstance(identifier, str) else ("", "", "")
            if address:
                self._documents.setdefault(address, node)
                self._documents.setdefault(address.rpartition("/")[2], node)
            if name := anchor or doc_of(node, "$anchor"):
                self._anchors[id(document), name] = node
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            self._index(child, document)

    def read(self, node: Any, document: Any, around: tuple[int, ...]) -> Type:
        with self._expansion.level():
            if not isinstance(node, dict):
                return _ANY
            # Everything in `parts` holds at once.
            parts = [self._own_type(node, document, around)]
            if isinstance(node.get("$ref"), str):
                parts.append(self._follow(node["$ref"], document, around))
            parts += [self.read(part, document, around) for part in _as_list(node.get("allOf"))]
            options = [*_as_list(node.get("oneOf")), *_as_list(node.get("anyOf"))]
            options += [node[key] for key in ("then", "else") if key in node]
            if options:
                parts.append(tree.union([self.read(option, document, around) for option in options]))
            whole = _intersection(parts).tagged([*tree.tags_of(node), *(tag for part in parts for tag in part.tags)])
            return whole._replace(doc=doc_of(node, "description") or whole.doc)

    def _own_type(self, node: dict[str, Any], document: Any, around: tuple[int, ...]) -> Type:
        kinds = list(dict.fromkeys(kind for kind in _as_list(node.get("type")) if isinstance(kind, str)))
        if not kinds:
            kinds = ["object"] if "properties" in node else ["array"] if "items" in node else []
        branches = [self._of_kind(kind, node, document, around) for kind in kinds]
        return tree.union(branches) if branches else Type("enum") if "enum" in node else _ANY

    def _of_kind(self, kind: str, node: dict[str, Any], document: Any, around: tuple[int, ...]) -> Type:
        if kind == "array":
            items = [*_as_list(node.get("prefixItems")), *_as_list(node.get("items"))] or [True]
            return tree.array(tree.union([self.read(item, document, around) for item in items]))
        if kind == "object":
            return self._object(node, document, around)
        if kind == "string" and (form := doc_of(node, "format")):
            return Type(f"string({form})", _HIVE_BY_FORMAT.get(form, "string"))
        return Type(kind, _HIVE.get(kind, "string"))

    def _object(self, node: dict[str, Any], document: Any, around: tuple[int, ...]) -> Type:
        properties = _as_dict(node.get("properties"))
        values = [*_as_dict(node.get("patternProperties")).values(), node.get("additionalProperties")]
        if not properties and (values := [value for value in values if isinstance(value, dict)]):
            return tree.mapping(Type("string"), tree.union([self.read(value, document, around) for value in values]))
        types = {name: self.read(value, document, around) for name, value in properties.items() if value is not False}
        return tree.record("object", [Member(name, read, read.doc) for name, read in types.items() if name])

    def _follow(self, reference: str, document: Any, around: tuple[int, ...]) -> Type:
        address, _, fragment = reference.partition("#")
        if address:
            document = self._documents.get(address, self._documents.get(address.rpartition("/")[2]))
            if document is None:
                return _ANY
        target = self._find(unquote(fragment), document)
        if target is None:
            raise SchemaError(f"the JSON Schema refers to {reference[:200]!r}, which it does not define")
        if id(target) in around:
            return Type("object")
        return self.read(target, document, (*around, id(target)))

    def _find(self, fragment: str, document: Any) -> Any:
        if fragment and not fragment.startswith("/"):
            return self._anchors.get((id(document), fragment))
        node = document
        for step in fragment.split("/")[1:]:
            children = {str(index): item for index, item in enumerate(node)} if isinstance(node, list) else node
            node = _as_dict(children).get(step.replace("~1", "/").replace("~0", "~"))
        return node


def _intersection(parts: list[Type]) -> Type:
    known = [part for part in parts if part.name != _ANY.name]
    if len(known) < 2:
        return known[0] if known else _ANY
    doc = next((part.doc for part in known if part.doc), None)
    branches = [branch for part in known for branch in (part.inner if part.is_union else (part,))]
    if fields := [field for branch in branches for field in branch.fields]:
        return tree.record("object", fields, doc)
    return next((part for part in known if part.inner), known[0])._replace(doc=doc)
