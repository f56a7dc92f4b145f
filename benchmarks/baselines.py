"""The other ways to load a Glue catalog into Atlas."""

from collections.abc import Iterator

import boto3
import requests
from apache_atlas.client.base_client import AtlasClient
from apache_atlas.model.instance import AtlasEntitiesWithExtInfo, AtlasEntity

from benchmarks.entities import Json, by_guid, by_name, database_entity, qualified_name, table_entities
from bridge.common.batching import batched

AMUNDSEN_BATCH = 100


def list_catalog() -> Iterator[tuple[str, list[Json]]]:
    glue = boto3.client("glue")
    for database in glue.get_paginator("get_databases").paginate().search("DatabaseList[].Name"):
        yield database, list(glue.get_paginator("get_tables").paginate(DatabaseName=database).search("TableList[]"))


def open_session(atlas: dict[str, str]) -> requests.Session:
    session = requests.Session()
    session.auth, session.trust_env = (atlas["username"], atlas["password"]), False
    return session


def import_hive(atlas: dict[str, str], namespace: str) -> None:
    """The requests of Atlas's own import-hive for managed tables: look up, post, and read back what was created."""
    session, api = open_session(atlas), f"{atlas['url']}/api/atlas/v2/entity"

    def find(entity: Json) -> bool:
        params = {"attr:qualifiedName": qualified_name(entity), "minExtInfo": "true", "ignoreRelationships": "true"}
        return session.get(f"{api}/uniqueAttribute/type/{entity['typeName']}", params=params).ok

    def register(entity: Json, referred: list[Json]) -> None:
        exists = find(entity)
        reply = session.post(api, json={"entity": entity, "referredEntities": {e["guid"]: e for e in referred}})
        reply.raise_for_status()
        if not exists:
            session.get(f"{api}/guid/{reply.json()['guidAssignments'][entity['guid']]}").json()

    for name, tables in list_catalog():
        database = database_entity(name, namespace)
        register(database, [])
        for definition in tables:
            table, storage, columns = table_entities(definition, database, namespace, by_guid)
            table["relationshipAttributes"] |= {
                "sd": by_guid(storage, "hive_table_storagedesc"),
                "columns": [by_guid(column, "hive_table_columns") for column in columns],
            }
            register(table, [database, storage, *columns])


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
