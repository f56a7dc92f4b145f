"""The other ways to load a Glue catalog into Atlas."""

from collections import defaultdict
from collections.abc import Iterator

import boto3
import requests
from apache_atlas.client.base_client import AtlasClient
from apache_atlas.model.instance import AtlasEntitiesWithExtInfo, AtlasEntity

from benchmarks.entities import (
    Json,
    by_guid,
    by_name,
    classification,
    database_entity,
    hive_process,
    path_entities,
    qualified_name,
    table_entities,
)
from bridge.common.batching import batched

AMUNDSEN_BATCH = 100

Tag = tuple[str, str]  # A key and its value.


def list_catalog() -> Iterator[tuple[str, list[Json]]]:
    glue = boto3.client("glue")
    for database in glue.get_paginator("get_databases").paginate().search("DatabaseList[].Name"):
        yield database, list(glue.get_paginator("get_tables").paginate(DatabaseName=database).search("TableList[]"))


def open_session(atlas: dict[str, str]) -> requests.Session:
    session = requests.Session()
    session.auth, session.trust_env = (atlas["username"], atlas["password"]), False
    return session


def list_tags(namespace: str) -> dict[str, list[Tag]]:
    """The LF-tags by qualified name, inherited ones too, in as few calls as Lake Formation allows."""
    client, found = boto3.client("lakeformation"), dict[str, list[Tag]]()

    def note(tags: list[Json], *path: str) -> None:
        found[f"{'.'.join(path)}@{namespace}"] = [(tag["TagKey"], tag["TagValues"][0]) for tag in tags]

    for key in client.list_lf_tags()["LFTags"]:
        expression = [{"TagKey": key["TagKey"], "TagValues": key["TagValues"]}]
        for item in (
            client.get_paginator("search_tables_by_lf_tags").paginate(Expression=expression).search("TableList")
        ):
            path = item["Table"]["DatabaseName"], item["Table"]["Name"]
            note(item.get("LFTagOnDatabase", []), path[0])
            note(item.get("LFTagsOnTable", []), *path)
            for column in item.get("LFTagsOnColumns", []):
                note(column["LFTags"], *path, column["Name"])
    return found


class _ImportHive:
    """The requests of Atlas's own import-hive (`HiveMetaStoreBridge`), from one thread."""

    def __init__(self, atlas: dict[str, str], namespace: str) -> None:
        self._session, self._api = open_session(atlas), f"{atlas['url']}/api/atlas/v2/entity"
        self._namespace, self._tags = namespace, list_tags(namespace)

    def load(self) -> None:
        for name, tables in list_catalog():
            (database,) = self._register(database_entity(name, self._namespace))
            for definition in tables:
                self._load_table(definition, database)

    def _load_table(self, definition: Json, database: Json) -> None:
        table, storage, columns = table_entities(definition, database, self._namespace, by_guid)
        table["relationshipAttributes"] |= {
            "sd": by_guid(storage, "hive_table_storagedesc"),
            "columns": [by_guid(column, "hive_table_columns") for column in columns],
        }
        table, *_ = self._register(table, database, storage, *columns)
        if location := definition["StorageDescriptor"].get("Location"):
            paths = path_entities(location, self._namespace, {})
            if not self._exists(process := hive_process(definition, paths[-1], table)):
                for guid in _created(self._post("/bulk", {"entities": [process, *paths]}).json()):
                    self._read(guid)

    def _register(self, entity: Json, *referred: Json) -> list[Json]:
        """Look up, post, and read back what was created. Returns the entities under their real guids."""
        self._exists(entity)
        reply = self._post("", {"entity": entity, "referredEntities": {each["guid"]: each for each in referred}}).json()
        read: set[str] = set()
        for guid in _created(reply):
            if guid not in read:
                read.update(self._read(guid).get("referredEntities") or ())
        guids = reply.get("guidAssignments") or {}
        stored = [each | {"guid": guids.get(each["guid"], each["guid"])} for each in (entity, *referred)]
        self._classify([each for each in stored if each["guid"] in _created(reply)])
        return stored

    def _classify(self, entities: list[Json]) -> None:
        """Import-hive writes no tags. This adds the least that would: one bulk call for each tag of a table."""
        takers: defaultdict[Tag, list[str]] = defaultdict(list)
        for entity in entities:
            for tag in self._tags.get(qualified_name(entity), ()):
                takers[tag].append(entity["guid"])
        for tag, guids in takers.items():
            self._post("/bulk/classification", {"classification": classification(*tag), "entityGuids": guids})

    def _exists(self, entity: Json) -> bool:
        params = {"attr:qualifiedName": qualified_name(entity), "minExtInfo": "true", "ignoreRelationships": "true"}
        return self._session.get(f"{self._api}/uniqueAttribute/type/{entity['typeName']}", params=params).ok

    def _read(self, guid: str) -> Json:
        return self._session.get(f"{self._api}/guid/{guid}").json()

    def _post(self, path: str, body: Json) -> requests.Response:
        reply = self._session.post(self._api + path, json=body)
        reply.raise_for_status()
        return reply


def _created(reply: Json) -> list[str]:
    return [header["guid"] for header in (reply.get("mutatedEntities") or {}).get("CREATE", ())]


def import_hive(atlas: dict[str, str], namespace: str) -> None:
    _ImportHive(atlas, namespace).load()


def amundsen(atlas: dict[str, str], namespace: str) -> None:
    """The `apache-atlas` client, posting 100 entities at a time, parents first."""
    client = AtlasClient(atlas["url"], (atlas["username"], atlas["password"]))
    databases, tables, members = [], [], []
    for name, definitions in list_catalog():
        databases.append(database_entity(name, namespace))
        for definition in definitions:
            table, storage, columns = table_entities(definition, databases[-1], namespace, by_name)
            tables.append(table)
            members += [storage, *columns]
    for entities in (databases, tables, members):
        for batch in batched(entities, AMUNDSEN_BATCH):
            request = AtlasEntitiesWithExtInfo()
            request.entities = [AtlasEntity(entity) for entity in batch]
            client.entity.create_entities(request)
