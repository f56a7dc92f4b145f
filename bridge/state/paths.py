"""Buckets and directories: one entity for a storage path, whichever source met it."""

import threading
from collections.abc import Collection, Iterable
from itertools import groupby

from bridge.atlas import typedefs
from bridge.atlas.batches import batches
from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import by_name
from bridge.atlas.stored import Json, placeholder, pointer
from bridge.atlas.types import TypeRegistry
from bridge.atlas.writing import upsert
from bridge.model import BridgeError, Level, Link, PathNaming, Reference, Shape
from bridge.model.shape import S3
from bridge.state import renaming
from bridge.state.types import marker

SCHEMES = ("s3", "gs")
MAX_PATH_DEPTH = 64
_S3_PARENT = "container"

# Atlas has types for Cloud Storage from 2.2 on.
STOCK_GCS = Shape(Level("gcp_storage_bucket"), Level("gcp_storage_virtual_directory", Link("", "parent", "children")))
_GCS_CONTAINMENT = Link("gcs_path_children", "parent", "children")
_GCS_PATH = Level("gcs_path", own={})
OWN_GCS = Shape(Level("gcs_bucket"), Level("gcs_directory", _GCS_CONTAINMENT))
GCS_FILE = "gcs_object"  # No version of Atlas has a type for it.
_OWN_GCS_TYPES = (
    typedefs.entity(_GCS_PATH.type, "DataSet", {}),
    typedefs.entity(OWN_GCS.database.type, _GCS_PATH.type, {}),
    typedefs.entity(OWN_GCS.table.type, _GCS_PATH.type, {}),
    typedefs.relationship(_GCS_CONTAINMENT, _GCS_PATH, OWN_GCS.table, owned=False),
)


class Paths:
    """A location is a Reference to a directory, or with an empty path to a bucket. One instance serves one run."""

    def __init__(self, client: AtlasClient, types: TypeRegistry, namespace: str) -> None:
        self._client = client
        self._types = types
        self._namespace = namespace
        self._creating = threading.Lock()  # Concurrent creates make duplicates.

    def shape(self, scheme: str) -> Shape:
        if scheme == "s3":
            return S3
        # An Atlas that was upgraded keeps the types that its entities already have.
        stock = self._types.get(STOCK_GCS.table.type) and not self._types.get(OWN_GCS.table.type)
        return STOCK_GCS if stock else OWN_GCS

    def type_of(self, location: Reference) -> str:
        shape = self.shape(location.system)
        return (shape.table if location.path else shape.database).type

    def qualified_name(self, location: Reference) -> str:
        key = "".join(f"{segment}/" for segment in location.path)
        return PathNaming(self._namespace, scheme=location.system).qualified_name(location.place, key)

    def file_type(self, location: Reference) -> str:
        return S3.file.type if S3.file and location.system == "s3" else GCS_FILE

    def file_name(self, location: Reference) -> str:
        """The qualified name of an object."""
        naming = PathNaming(self._namespace, scheme=location.system)
        return naming.qualified_name(location.place, "/".join(location.path))

    def find(self, locations: Iterable[Reference]) -> dict[Reference, str]:
        """The guids of those that exist."""
        guids = {}
        for type_name, group in groupby(sorted(set(locations), key=self.type_of), self.type_of):
            if self._types.exists(type_name):
                named = {self.qualified_name(location): location for location in group}
                for name, found in by_name(self._client, type_name, named).items():
                    guids[named[name]] = found.guid
        return guids

    def ensure(self, locations: Collection[Reference]) -> dict[Reference, str]:
        """The guids of all of them, creating what is missing, with its parents."""
        guids = self.find(locations)
        missing = [location for location in locations if location not in guids]
        if not missing:
            return guids
        if any(len(location.path) > MAX_PATH_DEPTH for location in missing):
            raise BridgeError(f"a storage path is nested deeper than the limit of {MAX_PATH_DEPTH} folders")
        if any(self.shape(location.system) is OWN_GCS for location in missing):
            self._types.ensure(_OWN_GCS_TYPES)
        chain = {item._replace(path=item.path[:depth]) for item in missing for depth in range(len(item.path) + 1)}
        with self._creating:
            guids.update(self.find(chain))
            for batch in batches(sorted(chain - guids.keys())):  # Sorted, a parent comes before its children.
                guids.update({location: placeholder() for location in batch})
                entities = [self._entity(location, guids) for location in batch]
                assigned = renaming.upsert(self._client, entities, new=entities).guids
                guids.update({location: assigned[guids[location]] for location in batch})
        return guids

    def ensure_files(self, locations: Collection[Reference]) -> dict[Reference, str]:
        """The guids of objects, creating what is missing."""
        folders = self.ensure({_parent(location) for location in locations if location.system == "s3"})
        if any(location.system == "gs" for location in locations):
            self._types.ensure([typedefs.entity(GCS_FILE, "DataSet", {})])
        guids: dict[Reference, str] = {}
        for batch in batches(locations):
            entities = {location: self._file_entity(location, folders.get(_parent(location))) for location in batch}
            with self._creating:
                assigned = upsert(self._client, list(entities.values())).guids
            guids |= {location: assigned[entity["guid"]] for location, entity in entities.items()}
        return guids

    def _file_entity(self, location: Reference, folder: str | None) -> Json:
        return {
            "typeName": self.file_type(location),
            "guid": placeholder(),
            "attributes": {"qualifiedName": self.file_name(location), "name": location.path[-1]},
            "relationshipAttributes": {_S3_PARENT: pointer(folder)} if folder else {},
            **marker(self._namespace),
        }

    def _entity(self, location: Reference, guids: dict[Reference, str]) -> Json:
        name = self.qualified_name(location)
        attributes = {"qualifiedName": name, "name": (location.place, *location.path)[-1]}
        entity = {"typeName": self.type_of(location), "guid": guids[location], "attributes": attributes}
        entity |= marker(self._namespace)
        link = self.shape(location.system).table.link
        if not location.path or link is None:
            return entity
        # Atlas 2.1 matches directories on objectPrefix, so the hook's "/a/b/" would take over another bucket's entity.
        attributes["objectPrefix"] = name
        return {**entity, "relationshipAttributes": {link.up: pointer(guids[_parent(location)])}}


def _parent(location: Reference) -> Reference:
    return location._replace(path=location.path[:-1])
