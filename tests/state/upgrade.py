"""A restored catalog, its sources, and short ways to ask what Atlas holds before and after a sync."""

from tests.state import frozen
from tests.state.catalog import NAMESPACE, Catalog


class Holdings:
    """The entities of a snapshot. A name is `table` or `table.column` in the database `shop`, or a whole name."""

    def __init__(self, entities):
        self.entities = entities
        self.live = {guid: entity for guid, entity in entities.items() if entity["status"] == "ACTIVE"}
        self.processes = {guid: entity for guid, entity in self.live.items() if entity["typeName"].endswith("_process")}
        self.assets = {guid: entity for guid, entity in self.live.items() if frozen.GROUP not in entity["typeName"]}
        self.guids = {self.name(guid): guid for guid in self.assets}
        assert len(self.guids) == len(self.assets), "Two live entities have one name."

    def __getitem__(self, name):
        return self.entities[self.guids[name]]

    def name(self, guid):
        return self.entities[guid]["attributes"]["qualifiedName"].removesuffix(f"@{NAMESPACE}").removeprefix("shop.")

    def direct(self, name):
        return {item["typeName"] for item in self[name].get("classifications", ())}

    def propagated(self, name):
        return {classification for classification, _ in self[name].get("propagated", ())}

    def inputs(self, name):
        return {start for start, end in self.edges() if end == name}

    def edges(self):
        """Whether classifications pass along each edge, by its (input, output)."""
        return {
            (self.name(start["guid"]), self.name(end["guid"])): end["propagates"]
            for process in self.processes.values()
            for start in process["links"]["inputs"]
            for end in process["links"]["outputs"]
        }

    def peoples_work(self, name):
        entity = self[name]
        return {
            "classification": [item for item in entity["classifications"] if item["typeName"] == "FrozenReviewed"],
            "term": "Frozen/Checked" in entity["terms"],
            "labels": entity["labels"],
            "description": entity["attributes"]["userDescription"],
            "properties": entity["customAttributes"],
            "metadata": entity["businessAttributes"]["FrozenStewards"],
        }


class Upgrade:
    def __init__(self, atlas, proxy, login, entities):
        self._atlas, self._proxy = atlas, proxy
        self.catalog = Catalog({"url": proxy.url, **login})
        self.before = Holdings(entities)
        self.reports = []

    def holdings(self):
        return Holdings(frozen.snapshot(self._atlas, NAMESPACE))

    def sync(self, **options):
        """Returns the requests by which it wrote."""
        self._atlas.await_search()
        self._proxy.clear()
        self.reports.append(self.catalog.sync(**options))
        return self._proxy.writes
