"""A namespace as Atlas holds it and as it should be, both as {path: facts}. A path is (database[, table[, column]])."""

from collections import Counter

from bridge.state.kept import kept_in
from tests.faults.marts import MARTS, SECRET
from tests.support.atlas import qualified_name

HAND_PREFIX = "Hand"
_LISTS = {"columns": False, "partitionKeys": True}


def expected(state, lineage, has_rule=False):
    content = {}
    for place, table in state.items():
        content[place[:1]] = {"marks": set()}
        inputs = [f"f{table.folder}"] if lineage else []
        content[place] = {"description": table.description, "inputs": inputs, "marks": _marks(table.tags, has_rule)}
        for position, (name, column) in enumerate(table.ordered()):
            marks = _marks(table.tags | column.tags, has_rule)
            content[*place, name] = {"type": column.type, "position": position, "key": column.is_key, "marks": marks}
    return content


def _marks(tags, has_rule):
    special = {"term": "term {}", "pii": SECRET if has_rule else "tag_pii {}"}
    return {special.get(key, f"tag_{key} {{}}").format(value) for key, value in tags.items()}


class Snapshot:
    """`strays` names the live entities that are duplicates, or that their parent does not list."""

    def __init__(self, atlas, namespace):
        self._atlas = atlas
        self.content, self.guids, self.work = {}, {}, {}
        self.classifications = {}  # By path and name, the guids of the entities to which they are attached.
        self.propagating = set()  # The guids of the entities from which SECRET propagates.
        self.kept_from = {}  # By guid, the guids of the entities from which one keeps SECRET.
        headers = [header for header in atlas.active("Asset", f"@{namespace}") if header["typeName"][:5] == "hive_"]
        owners = [header["guid"] for header in headers if header["typeName"] != "hive_column"]
        self._entities = self._read(owners)
        # A busy Atlas now and then loses a database from its index, so its tables lead to it too.
        parents = (self._entities[guid]["relationshipAttributes"].get("db") for guid in owners)
        self._entities |= self._read(list({end["guid"] for end in parents if end} - self._entities.keys()))
        for entity in list(self._entities.values()):
            if (entity["typeName"], entity["status"]) == ("hive_db", "ACTIVE"):
                self._add_database(entity)
        names = Counter(map(qualified_name, headers))
        listed = set(self.guids.values())
        self.strays = [qualified_name(h) for h in headers if h["guid"] not in listed or names[qualified_name(h)] > 1]

    def _read(self, guids):
        reply = self._atlas.call("GET", "entity/bulk", guid=guids) if guids else {"entities": []}
        return reply.get("referredEntities", {}) | {entity["guid"]: entity for entity in reply["entities"]}

    def _related(self, entity, name):
        guids = [end["guid"] for end in _live(entity, name)]
        self._entities |= self._read([guid for guid in guids if guid not in self._entities])
        return [self._entities[guid] for guid in guids]

    def _add_database(self, database):
        self._add(database)
        for table in self._related(database, "tables"):
            paths = [end for process in self._related(table, "outputFromProcesses") for end in _live(process, "inputs")]
            inputs = [end["displayText"].strip("/") for end in paths]
            self._add(table, description=table["attributes"]["description"], inputs=inputs)
            for relation, is_key in _LISTS.items():
                for column in self._related(table, relation):
                    attributes = column["attributes"]
                    self._add(column, type=attributes["type"], position=attributes["position"], key=is_key)

    def _add(self, entity, **facts):
        path = tuple(qualified_name(entity).rpartition("@")[0].split("."))
        facts |= {"listed twice": True} if self.guids.get(path) == entity["guid"] else {}
        marks = {f"term {end['displayText']}" for end in _live(entity, "meanings")}
        self.guids[path], self.classifications[path] = entity["guid"], {}
        for tag in entity.get("classifications", ()):
            self.classifications[path].setdefault(tag["typeName"], set()).add(tag["entityGuid"])
            if (tag["typeName"], tag["entityGuid"], tag["propagate"]) == (SECRET, entity["guid"], True):
                self.propagating.add(entity["guid"])
            marks.add(f"{tag['typeName']} {(tag.get('attributes') or {}).get('value') or ''}".strip())
        if kept := kept_in(entity.get("businessAttributes", {}).get("atlas_bridge", {}), ".".join(path)).get(SECRET):
            self.kept_from[entity["guid"]] = set(kept.guids)
        by_hand = {mark for mark in marks if HAND_PREFIX in mark}
        others = {
            "label": entity.get("labels"),
            "description": entity["attributes"].get("userDescription"),
            "property": entity.get("customAttributes"),
            "metadata": entity.get("businessAttributes", {}).get("Stewardship"),
        }
        if path[0] != MARTS:
            self.content[path] = {**facts, "marks": marks - by_hand}
        self.work[path] = by_hand | {kind for kind, value in others.items() if value}


def _live(entity, name):
    ends = entity["relationshipAttributes"].get(name) or ()
    return [end for end in ends if end["entityStatus"] == end["relationshipStatus"] == "ACTIVE"]
