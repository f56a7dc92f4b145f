"""From a Dataplex entry and its aspects to the readers' record. No I/O."""

import html
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from bridge.model import Column, Tag
from bridge.sources.dataplex.catalog import Entry, Marks
from bridge.sources.dataplex.tags import aspect_tags
from bridge.sources.shared.google.profiles import profile_tags

# Google's own types are asked for by the first name and come back under the second.
_BUILT_IN_PROJECTS = ("dataplex-types", "655216118709")
_PROFILE = "sensitive-data-protection-profile"
_WANTED = ("schema", "overview", "contacts", _PROFILE)
_STORAGE_URI = re.compile(r"(?:gs|s3a?)://.+")
_STORAGE_RESOURCE = re.compile(r"//storage\.googleapis\.com/(?:projects/[^/]+/buckets/)?(.+)")
_MARKUP = re.compile(r"<[^<>]*>")


class AspectKey(NamedTuple):
    """`project.location.type@path`."""

    project: str
    location: str
    type_id: str
    path: str

    @classmethod
    def parse(cls, key: str) -> "AspectKey":
        aspect_type, _, path = key.partition("@")
        project, location, type_id = ["", "", *aspect_type.rsplit(".", 2)][-3:]
        return cls(project, location, type_id, path)

    @property
    def type_name(self) -> str:
        return f"projects/{self.project}/locations/{self.location}/aspectTypes/{self.type_id}"

    @property
    def is_built_in(self) -> bool:
        return self.project in _BUILT_IN_PROJECTS

    @property
    def is_wanted(self) -> bool:
        """Google's other aspects are no tags, and some, such as a data profile, hold values from the table."""
        return not self.is_built_in or self.type_id in _WANTED or self.names_storage

    @property
    def names_storage(self) -> bool:
        return self.type_id == "storage" or "fileset" in self.type_id


def column_in(path: str) -> str:
    return path.removeprefix("Schema.")


def to_entry(entry: Any, aspects: Mapping[AspectKey, dict[str, Any]], holds_data: Callable[[str], bool]) -> Entry:
    built_in = {key.type_id: data for key, data in aspects.items() if key.is_built_in and not key.path}
    marks = tuple(
        Marks(column_in(key.path), aspect_tags(key.type_id, {} if holds_data(key.type_name) else data))
        for key, data in sorted(aspects.items())
        if not key.is_built_in
    )
    source = entry.entry_source
    storage = [source.resource, *(data for key, data in aspects.items() if key.is_built_in and key.names_storage)]
    return Entry(
        columns=tuple(_columns(built_in["schema"], ())) if "schema" in built_in else None,
        marks=(*marks, Marks("", _profile(built_in.get(_PROFILE, {})))),
        description=source.description or _plain_text(built_in.get("overview", {})) or None,
        owner=_owner(built_in.get("contacts", {})),
        labels=tuple(sorted(source.labels.items())),
        storage=tuple(_uris(storage)),
        display_name=source.display_name,
        entry_type=entry.entry_type.rpartition("/")[2],
        system=source.system,
        resource=source.resource,
        fully_qualified_name=entry.fully_qualified_name,
        created=int(source.create_time.timestamp() * 1000) if source.create_time else None,
    )


def _columns(record: Mapping[str, Any], parents: tuple[str, ...]) -> Iterator[Column]:
    for field in record.get("fields") or ():
        if name := field.get("name"):
            data_type = field.get("dataType") or field.get("metadataType")
            mode = {"mode": field.get("mode")}
            yield Column(name, data_type, field.get("description") or None, parents=parents, attributes=mode)
            yield from _columns(field, (*parents, name))


def _profile(aspect: Mapping[str, Any]) -> tuple[Tag, ...]:
    """Google documents each of `infoTypes` as a record, but shows no JSON, so a bare name counts too."""
    found = (*(aspect.get("infoTypes") or ()), *(aspect.get("columnInfoTypes") or ()))
    names = (item.get("infoType") if isinstance(item, dict) else item for item in found)
    return profile_tags(aspect.get("sensitivity"), aspect.get("risk"), (str(name) for name in names if name))


def _plain_text(overview: Mapping[str, Any]) -> str:
    return " ".join(html.unescape(_MARKUP.sub(" ", str(overview.get("content") or ""))).split())


def _owner(contacts: Mapping[str, Any]) -> str | None:
    owners = (person for person in contacts.get("identities") or () if "owner" in str(person.get("role")).lower())
    return next((person.get("id") or person.get("name") for person in owners), None)


def _uris(value: Any) -> Iterator[str]:
    """Wherever they stand: Google does not document the field in which a migrated fileset keeps its patterns."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _uris(inner)
    elif isinstance(value, str):
        if _STORAGE_URI.fullmatch(value):
            yield value
        elif resource := _STORAGE_RESOURCE.fullmatch(value):
            yield f"gs://{resource[1]}"
