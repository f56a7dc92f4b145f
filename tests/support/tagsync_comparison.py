"""Compares the tags in the model of Ranger with the classifications of Atlas's live Hive and Trino entities."""

from tests.support.atlas import AtlasRefusal, qualified_name
from tests.support.tagsync_mapping import MAPPED_TYPES, resource_of, tag_of

_PAGE = 10_000
_COMPARED = ("hive", "trino")


class Comparison:
    def __init__(self, atlas, namespace):
        self._atlas = atlas
        self._namespace = namespace
        self._definitions = {}

    def differences(self, held, notified):
        """`held` is {resource: tags}. `notified` holds guids that may be live, for a search can lag behind.

        A name with a dot in one of its parts has no resource of its own, so Ranger is not expected to have it.
        It does count if it changes the tags of another entity's resource.
        """
        expected, misnamed = {}, set()
        for entity in self._live_entities(notified):
            type_name, name = entity["typeName"], qualified_name(entity)
            resource = resource_of(type_name, name)
            if resource and name.rpartition("@")[0].count(".") == len(resource.elements) - 1:
                expected.setdefault(resource, set()).update(self._tags(entity))
            else:
                misnamed.add(resource)
        lines = []
        for resource in sorted(filter(self._is_covered, expected.keys() | (held.keys() - misnamed))):
            in_ranger, in_atlas = held.get(resource, set()), expected.get(resource)
            if in_ranger != in_atlas:
                shown = "no such entity" if in_atlas is None else _listed(in_atlas)
                lines.append(f"{resource}: Atlas has {shown}, Ranger has {_listed(in_ranger)}")
        return lines

    def _is_covered(self, resource):
        return resource.service.startswith(self._namespace) and resource.service.rpartition("_")[2] in _COMPARED

    def _live_entities(self, notified):
        """The index only finds entities. A header's status, name and classifications come from the graph."""
        headers = {header["guid"]: header for header in self._search()}
        others = filter(None, map(self._read, notified - headers.keys()))
        entities = [*headers.values(), *others]
        return [entity for entity in entities if entity["typeName"] in MAPPED_TYPES and entity["status"] == "ACTIVE"]

    def _search(self):
        # The index holds words, so it cannot match across punctuation.
        word = max("".join(char if char.isalnum() else " " for char in self._namespace).split(), key=len)
        search = {
            "typeName": "Asset",
            "excludeDeletedEntities": True,
            "includeClassificationAttributes": True,
            "entityFilters": {"attributeName": "qualifiedName", "operator": "contains", "attributeValue": word},
            "limit": _PAGE,
        }
        headers = []
        while True:
            page = self._atlas.call("POST", "search/basic", {**search, "offset": len(headers)}).get("entities", [])
            headers += page
            if len(page) < _PAGE:
                return headers

    def _read(self, guid):
        try:
            return self._atlas.call("GET", f"entity/guid/{guid}", minExtInfo=True, ignoreRelationships=True)["entity"]
        except AtlasRefusal as refusal:
            if refusal.status != 404:
                raise
            return None

    def _tags(self, entity):
        """Direct and propagated ones. Atlas also notifies each supertype, with the attributes that it defines."""
        for classification in entity.get("classifications") or []:
            yield tag_of(classification)
            values = classification.get("attributes") or {}
            for parent in self._ancestors(classification["typeName"]):
                inherited = {key: values.get(key) for key in self._attribute_names(parent)}
                yield tag_of({"typeName": parent, "attributes": inherited})

    def _ancestors(self, name):
        parents = self._definition(name).get("superTypes", [])
        return set(parents).union(*map(self._ancestors, parents))

    def _attribute_names(self, name):
        definitions = map(self._definition, {name, *self._ancestors(name)})
        return {attribute["name"] for definition in definitions for attribute in definition.get("attributeDefs", [])}

    def _definition(self, name):
        if name not in self._definitions:
            self._definitions[name] = self._atlas.typedef(name)
        return self._definitions[name]


def _listed(tags):
    return ", ".join(sorted(map(str, tags))) or "no tags"
