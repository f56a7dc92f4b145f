"""Reads Atlas, and edits it as a data steward would, through Apache's client and none of our own code.

Entities are the JSON that Atlas sends. Methods take an entity or its guid, and always read afresh.
"""

import json
import time
import uuid
from functools import cached_property

from apache_atlas.client.base_client import AtlasClient
from apache_atlas.utils import API, HTTPMethod

_SEARCH_PAGE = 10_000


def guid_of(entity) -> str:
    return entity if isinstance(entity, str) else entity["guid"]


def qualified_name(entity) -> str:
    return entity["attributes"]["qualifiedName"]


class AtlasRefusal(Exception):
    def __init__(self, reply):
        super().__init__(f"{reply.request.method} {reply.request.path_url}: {reply.status_code} {reply.text}")
        self.status = reply.status_code


def _raise_refusal(reply, **_):
    """Apache's own exception has no status code."""
    if not reply.ok:
        raise AtlasRefusal(reply)


class Steward:
    def __init__(self, url, username="admin", password="admin"):
        self.client = AtlasClient(url, (username, password))
        self.client.request_params["timeout"] = 120
        self.client.session.hooks["response"].append(_raise_refusal)

    def call(self, method, path, body=None, *, status=200, **query):
        """Any call, with `path` below /api/atlas/v2 (or starting with admin/). The client's models drop fields."""
        prefix = "api/atlas" if path.startswith("admin/") else "api/atlas/v2"
        api = API(f"{prefix}/{path}", HTTPMethod(method), status)
        text = self.client.call_api(api, str if status == 200 else None, query, body)
        return text and json.loads(text)

    def _find(self, path, **query):
        try:
            return self.call("GET", path, **query)
        except AtlasRefusal as refusal:
            if refusal.status != 404:
                raise
            return None

    # From 2.2 on, search and propagation follow a write only after a while.

    @cached_property
    def has_tasks(self):
        return bool(self.call("GET", "admin/session").get("atlas.tasks.enabled"))

    def await_search(self):
        """Return once the search index has all that was written so far."""
        if self.has_tasks:
            word = f"beacon{uuid.uuid4().hex}"
            self.create("Infrastructure", word)
            criterion = {"attributeName": "qualifiedName", "operator": "eq", "attributeValue": word}
            search = {"typeName": "Infrastructure", "entityFilters": criterion, "limit": 1}
            _until(lambda: self.call("POST", "search/basic", search).get("entities"))

    def await_tasks(self, entity):
        if self.has_tasks:
            _until(lambda: not self.by_guid(entity).get("pendingTasks"))

    # Reading

    def get(self, type_name, name):
        """The active entity with this qualified name, or None."""
        found = self._find(f"entity/uniqueAttribute/type/{type_name}", **{"attr:qualifiedName": name})
        return found and found["entity"]

    def by_guid(self, entity):
        """The entity as it is now, even if deleted."""
        return self.call("GET", f"entity/guid/{guid_of(entity)}")["entity"]

    def related(self, entity, relation):
        """The live entities at the other end of a relationship attribute, such as `db` or `inputs`."""
        reply = self.call("GET", f"entity/guid/{guid_of(entity)}")
        ends = reply["entity"]["relationshipAttributes"][relation] or []
        guids = [end["guid"] for end in (ends if isinstance(ends, list) else [ends]) if _is_live(end)]
        return [reply["referredEntities"].get(guid) or self.by_guid(guid) for guid in guids]

    def columns(self, table, relation="columns"):
        """Live columns by position. Pass `partitionKeys` for those."""
        return sorted(self.related(table, relation), key=lambda column: column["attributes"].get("position") or 0)

    def column_names(self, table, relation="columns"):
        return [column["attributes"]["name"] for column in self.columns(table, relation)]

    def classifications(self, entity, *, propagated=False):
        """Direct classifications as {name: attributes}, or only the propagated ones."""
        return {
            tag["typeName"]: tag.get("attributes") or {}
            for tag in self.by_guid(entity).get("classifications", [])
            if (tag["entityGuid"] != guid_of(entity)) == propagated
        }

    def terms(self, entity):
        """Assigned terms as {"Glossary/Term"}."""
        names = (qualified_name(term).rpartition("@") for term in self.related(entity, "meanings"))
        return {f"{glossary}/{term}" for term, _, glossary in names}

    def labels(self, entity):
        return set(self.by_guid(entity).get("labels") or [])

    def business_metadata(self, entity):
        return self.by_guid(entity).get("businessAttributes") or {}

    def properties(self, entity):
        return self.by_guid(entity).get("customAttributes") or {}

    def user_description(self, entity):
        return self.by_guid(entity)["attributes"].get("userDescription")

    def active(self, type_name, suffix):
        """Headers of the active entities of a type or its subtypes whose qualified name ends in `suffix`, sorted."""
        self.await_search()
        # The index holds words, so it cannot match across punctuation.
        word = max("".join(char if char.isalnum() else " " for char in suffix).split(), key=len)
        search = {
            "typeName": type_name,
            "excludeDeletedEntities": True,
            "entityFilters": {"attributeName": "qualifiedName", "operator": "contains", "attributeValue": word},
            "limit": _SEARCH_PAGE,
        }
        headers = []
        while True:
            page = self.call("POST", "search/basic", {**search, "offset": len(headers)}).get("entities", [])
            headers += page
            if len(page) < _SEARCH_PAGE:
                # After a race the index can be out of date, but a header's status comes from the graph.
                live = (item for item in headers if item["status"] == "ACTIVE")
                return sorted((item for item in live if qualified_name(item).endswith(suffix)), key=qualified_name)

    def names(self, type_name, suffix):
        """The qualified names of `active`. A duplicate entity shows as a repeated name."""
        return [qualified_name(header) for header in self.active(type_name, suffix)]

    def lineage(self, entity, direction="BOTH", depth=10):
        """{(input, output)} qualified names, one pair for each step through an active process."""
        graph = self.call("GET", f"lineage/{guid_of(entity)}", direction=direction, depth=depth)
        live = {guid: node for guid, node in graph["guidEntityMap"].items() if node["status"] == "ACTIVE"}
        edges = {(edge["fromEntityId"], edge["toEntityId"]) for edge in graph["relations"]}
        edges = {edge for edge in edges if live.keys() >= set(edge)}
        return {
            (qualified_name(live[source]), qualified_name(live[target]))
            for source, process in edges
            if "outputs" in self.by_guid(process)["relationshipAttributes"]
            for start, target in edges
            if start == process
        }

    def audit(self, entity):
        """The entity's history, newest first."""
        return self.call("GET", f"entity/{guid_of(entity)}/audit", count=1000)

    def typedef(self, name):
        return self._find(f"types/typedef/name/{name}")

    # What people do by hand

    def create(self, type_name, name, relationships=None, **attributes):
        """Create or update an entity, as a hook or another tool would. `name` is its qualified name."""
        entity = {
            "typeName": type_name,
            "guid": "-1",
            "attributes": {"qualifiedName": name, "name": attributes.pop("short_name", name), **attributes},
            "relationshipAttributes": relationships or {},
        }
        return self.by_guid(self.call("POST", "entity", {"entity": entity})["guidAssignments"]["-1"])

    def delete(self, entity):
        self.client.entity.delete_entity_by_guid(guid_of(entity))

    def create_typedefs(self, **definitions):
        """For example `classificationDefs=[{"name": "PII"}]`. Names that exist already are left as they are."""
        missing = {
            category: [item for item in items if not self.typedef(item["name"])]
            for category, items in definitions.items()
        }
        if any(missing.values()):
            self.call("POST", "types/typedefs", missing)

    def define_classification(self, name, attributes=(), parent=None):
        definition = {"name": name, "attributeDefs": [_string_attribute(key) for key in attributes]}
        self.create_typedefs(classificationDefs=[{**definition, "superTypes": [parent] if parent else []}])

    def define_business_metadata(self, group, attributes):
        options = {"applicableEntityTypes": '["Referenceable"]', "maxStrLength": "1000"}
        definitions = [{**_string_attribute(key), "options": options} for key in attributes]
        self.create_typedefs(businessMetadataDefs=[{"name": group, "attributeDefs": definitions}])

    def define_term(self, path):
        """The guid of the term "Glossary/Term". Both are created if missing."""
        glossary_name, term_name = path.split("/", 1)
        glossary = self.get("AtlasGlossary", glossary_name) or self.call("POST", "glossary", {"name": glossary_name})
        term = self.get("AtlasGlossaryTerm", f"{term_name}@{glossary_name}") or self.call(
            "POST", "glossary/term", {"name": term_name, "anchor": {"glossaryGuid": glossary["guid"]}}
        )
        return term["guid"]

    def add_classification(self, entity, name, attributes=None, *, propagate=False):
        """Defines the classification too, if it is missing."""
        self.define_classification(name, attributes or ())
        tag = {"typeName": name, "attributes": attributes or {}, "propagate": propagate}
        self.client.entity.add_classifications_by_guid(guid_of(entity), [tag])
        self.await_tasks(entity)

    def remove_classification(self, entity, name):
        self.call("DELETE", f"entity/guid/{guid_of(entity)}/classification/{name}", status=204)
        self.await_tasks(entity)

    def stop_propagation(self, relationship_guid):
        def edge():
            return self.call("GET", f"relationship/guid/{relationship_guid}")["relationship"]

        self.call("PUT", "relationship", edge() | {"propagateTags": "NONE"})
        _until(lambda: edge()["propagateTags"] == "NONE")

    def add_label(self, entity, *labels):
        self.call("PUT", f"entity/guid/{guid_of(entity)}/labels", labels, status=204)

    def add_term(self, entity, path):
        assignment = [{"guid": guid_of(entity)}]
        self.call("POST", f"glossary/terms/{self.define_term(path)}/assignedEntities", assignment, status=204)

    def set_attribute(self, entity, name, value):
        self.call("PUT", f"entity/guid/{guid_of(entity)}", value, name=name)

    def set_user_description(self, entity, text):
        self.set_attribute(entity, "userDescription", text)

    def set_properties(self, entity, properties):
        """Replace the user-defined properties. Like the UI, this must post the entity's attributes with them."""
        current = self.by_guid(entity)
        relations = current["relationshipAttributes"]
        body = {
            "guid": current["guid"],
            "typeName": current["typeName"],
            "attributes": {key: value for key, value in current["attributes"].items() if key not in relations},
            "relationshipAttributes": {
                key: {field: end[field] for field in ("guid", "typeName", "relationshipType")}
                for key, end in relations.items()
                if isinstance(end, dict) and _is_live(end)
            },
            "customAttributes": properties,
        }
        self.call("POST", "entity", {"entity": body})

    def set_business_metadata(self, entity, group, values):
        """Defines the group too, with string attributes, if it is missing."""
        self.define_business_metadata(group, values)
        self.call("POST", f"entity/guid/{guid_of(entity)}/businessmetadata", {group: values}, status=204)

    def save_business_metadata(self, entity, group, values):
        """As Save on the Properties tab does: it replaces all groups, and a value of None is a removed row."""
        groups = self.business_metadata(entity)
        groups[group] = {name: value for name, value in (groups.get(group, {}) | values).items() if value is not None}
        self.call("POST", f"entity/guid/{guid_of(entity)}/businessmetadata", groups, status=204, isOverwrite="true")


def _until(is_done, seconds=60):
    deadline = time.monotonic() + seconds
    while not is_done():
        assert time.monotonic() < deadline, f"Atlas has not caught up in {seconds} s."
        time.sleep(0.1)


def _is_live(end):
    return end["entityStatus"] == end["relationshipStatus"] == "ACTIVE"


def _string_attribute(name):
    return {"name": name, "typeName": "string", "isOptional": True, "cardinality": "SINGLE"}
