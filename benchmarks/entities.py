"""The entities and classifications that a sync writes, for the other clients to send."""

import time
from itertools import count
from typing import Any

Json = dict[str, Any]

_FOLDER = "aws_s3_v2_directory"
_placeholders = (str(-number) for number in count(1))


def database_entity(name: str, namespace: str) -> Json:
    return _entity("hive_db", f"{name}@{namespace}", {}, name=name, clusterName=namespace)


def table_entities(definition: Json, database: Json, namespace: str, point: Any) -> tuple[Json, Json, list[Json]]:
    stem, storage = f"{database['attributes']['name']}.{definition['Name']}", definition["StorageDescriptor"]
    table = _entity(
        "hive_table",
        f"{stem}@{namespace}",
        {"db": point(database, "hive_table_db")},
        name=definition["Name"],
        owner=definition["Owner"],
        createTime=int(definition["CreateTime"].timestamp() * 1000),
    )
    serde = {"serializationLib": storage["SerdeInfo"]["SerializationLibrary"]}
    descriptor = _entity(
        "hive_storagedesc",
        f"{stem}@{namespace}_storage",
        {"table": point(table, "hive_table_storagedesc")},
        compressed=False,
        inputFormat=storage["InputFormat"],
        **({"location": storage["Location"]} if "Location" in storage else {}),
        serdeInfo={"typeName": "hive_serde", "attributes": serde},
    )
    columns = [
        _entity(
            "hive_column",
            f"{stem}.{column['Name']}@{namespace}",
            {"table": point(table, "hive_table_columns")},
            name=column["Name"],
            type=column["Type"],
            position=position,
            **(dict.fromkeys(("comment", "description"), column["Comment"]) if "Comment" in column else {}),
        )
        for position, column in enumerate(storage["Columns"])
    ]
    return table, descriptor, columns


def path_entities(location: str, namespace: str, known: dict[str, Json]) -> list[Json]:
    """The bucket, and each folder down to the location. `known` has them by path, and gains those that are new."""
    bucket, *folders = location.removeprefix("s3://").strip("/").split("/")
    path = f"s3://{bucket}"
    chain = [known.setdefault(path, _entity("aws_s3_v2_bucket", f"{path}@{namespace}", {}, name=bucket))]
    for folder in folders:
        path += f"/{folder}"
        name, parent = f"{path}/@{namespace}", {"container": by_guid(chain[-1], "aws_s3_v2_container_contained")}
        # Atlas 2.1 matches folders on objectPrefix, so a bare path would only update those of the round before.
        chain.append(known.setdefault(path, _entity(_FOLDER, name, parent, name=folder, objectPrefix=name)))
    return chain


def plain_process(folder: Json, table: Json) -> Json:
    ends = {
        "inputs": [by_guid(folder, "dataset_process_inputs")],
        "outputs": [by_guid(table, "process_dataset_outputs")],
    }
    return _entity("Process", f"storage:{qualified_name(table)}", ends, name="storage")


def hive_process(definition: Json, folder: Json, table: Json) -> Json:
    """What import-hive draws from an external table's location to the table."""
    storage, now = definition["StorageDescriptor"], int(time.time() * 1000)
    columns = ",".join(f"{column['Name']} {column['Type']}" for column in storage["Columns"])
    query = f"create external table {definition['Name']}({columns}) location '{storage['Location']}'"
    return _entity(
        "hive_process",
        f"{qualified_name(table)}:{table['attributes']['createTime']}",
        plain_process(folder, table)["relationshipAttributes"],
        **dict.fromkeys(("name", "queryText", "queryId"), query),
        recentQueries=[query],
        queryPlan="{}",
        operationType="CREATETABLE",
        userName=definition["Owner"],
        startTime=now,
        endTime=now,
    )


def classification(key: str, value: str) -> Json:
    return {"typeName": f"tag_{key}", "attributes": {"value": value}, "propagate": False}


def _entity(type_name: str, qualified_name: str, relationships: Json, **attributes: Any) -> Json:
    return {
        "typeName": type_name,
        "guid": next(_placeholders),
        "attributes": {"qualifiedName": qualified_name, **attributes},
        "relationshipAttributes": relationships,
    }


def qualified_name(entity: Json) -> str:
    return entity["attributes"]["qualifiedName"]


def by_guid(entity: Json, relationship: str) -> Json:
    return {"guid": entity["guid"], "typeName": entity["typeName"], "relationshipType": relationship}


def by_name(entity: Json, relationship: str) -> Json:
    unique = {"qualifiedName": qualified_name(entity)}
    return {"typeName": entity["typeName"], "uniqueAttributes": unique, "relationshipType": relationship}
