"""Protobuf schemas. A file stands for its first message that no other message in it uses."""

from collections.abc import Mapping

from bridge.sources.shared.schemas.proto_text import ProtoField, parse_proto
from bridge.sources.shared.schemas.tree import Expansion, Member, SchemaError, Type, array, mapping, record

_SCALARS = {
    **dict.fromkeys(("int32", "sint32", "sfixed32"), "int"),
    **dict.fromkeys(("int64", "sint64", "sfixed64", "uint32", "fixed32", "uint64", "fixed64"), "bigint"),
    "float": "float",
    "double": "double",
    "bool": "boolean",
    "string": "string",
    "bytes": "binary",
}
# Registries do not serve these files, and each type stands for one value.
_WELL_KNOWN = {
    "google.protobuf.Timestamp": "timestamp",
    "google.type.Date": "date",
    **{
        f"google.protobuf.{wrapped}Value": _SCALARS[wrapped.lower()]
        for wrapped in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
    },
}


def read_protobuf(text: str, references: Mapping[str, str]) -> Type:
    reader = _Reader(text, references)
    return reader.message(reader.main_message(), ())


class _Reader:
    def __init__(self, text: str, references: Mapping[str, str]) -> None:
        self._file = parse_proto(text)
        files = [*map(parse_proto, references.values()), self._file]
        self._messages = {name: message for file in files for name, message in file.messages.items()}
        self._enums = {name for file in files for name in file.enums}
        self._lacks_imports = any(path not in references for file in files for path in file.imports)
        self._expansion = Expansion()

    def main_message(self) -> str:
        messages = self._file.messages
        outermost = [name for name in messages if name.rpartition(".")[0] == self._file.package]
        if not outermost:
            raise SchemaError("the Protobuf schema defines no message")
        uses = ((name, self._resolve(field.type, name)) for name in messages for field in messages[name].fields)
        used = {target for user, target in uses if not f"{user}.".startswith(f"{target}.")}
        return next((name for name in outermost if name not in used), outermost[0])

    def message(self, name: str, around: tuple[str, ...]) -> Type:
        if name in around:
            return Type(name)
        message = self._messages[name]
        return record(name, [self._field(field, (*around, name)) for field in message.fields], message.doc)

    def _field(self, field: ProtoField, around: tuple[str, ...]) -> Member:
        with self._expansion.level():
            read = self._type(field.type, around)
        if field.map_key:
            read = mapping(self._type(field.map_key, around), read)
        read = read.tagged(field.tags)
        return Member(field.name, array(read) if field.repeated else read, field.doc or read.doc)

    def _type(self, written: str, around: tuple[str, ...]) -> Type:
        if written in _SCALARS:
            return Type(written, _SCALARS[written])
        name = self._resolve(written, around[-1])
        if name in _WELL_KNOWN:
            return Type(name, _WELL_KNOWN[name])
        if name in self._messages:
            return self.message(name, around)
        if name in self._enums:
            return Type(f"enum {name}")
        if self._lacks_imports:
            return Type(name)
        raise SchemaError(f"the Protobuf message {around[-1]!r} uses the type {written[:200]!r}, which nothing defines")

    def _resolve(self, written: str, scope: str) -> str:
        """The full name of a type: the innermost scope that has it wins."""
        while scope and not written.startswith("."):
            if (name := f"{scope}.{written}") in self._messages or name in self._enums:
                return name
            scope = scope.rpartition(".")[0]
        return written.lstrip(".")
