"""Definitions and sources for the Glue tests."""

import base64
import json
from pathlib import Path

from bridge.model import Reference, SourceError
from bridge.sources.base import Context
from bridge.sources.glue import GlueSettings

ACCOUNT = "111122223333"
OTHER = "210987654321"
REGION = "eu-west-1"
PLACE = f"{REGION}:{ACCOUNT}"
HERE = Path(__file__).parent
CASES = {path.stem: json.loads(path.read_text()) for path in sorted((HERE / "cases").glob("*.json"))}
SECRET = "hunter2-Zq9x7w"


def glue(*path):
    return Reference("glue", PLACE, ("awsdatacatalog", *path))


def settings_of(**settings):
    return GlueSettings(**{"type": "glue", "namespace": "test", "region": REGION, "account": ACCOUNT, **settings})


def open_source(**settings):
    [source] = settings_of(**settings).open(Context("lake", HERE, "test"))
    return source


def event(name):
    return json.loads((HERE / "events" / f"{name}.json").read_text().replace("us-east-1", REGION))


def definition(name="orders", columns=("id", "email"), storage=None, **more):
    listed = [{"Name": column, "Type": "string"} if isinstance(column, str) else column for column in columns]
    return {"Name": name, "StorageDescriptor": {"Columns": listed, **(storage or {})}, **more}


def presto_text(sql, marker="Presto View", **more):
    content = {"originalSql": sql, "columns": [{"name": "id", "type": "integer"}], **more}
    return f"/* {marker}: {base64.b64encode(json.dumps(content).encode()).decode()} */"


def with_secrets():
    """A table and a view with SECRET wherever Glue takes free text."""
    url = f"jdbc:mysql://db.example/shop?user=etl&password={SECRET}"
    options = {"password": SECRET, "url": url, "fs.s3a.secret.key": SECRET, "sasl.jaas.config": SECRET}
    column = {"Name": "id", "Type": "int", "Comment": f"from {url}", "Parameters": options}
    storage = {
        "Location": f"s3a://key:{SECRET}/x@lake/orders",
        "Parameters": options,
        "SerdeInfo": {"SerializationLibrary": "org.example.SerDe", "Parameters": options},
    }
    table = definition("leaky", [column], storage, Description=f"password={SECRET}", Parameters=options)
    text = presto_text(f"SELECT id FROM leaky WHERE origin <> '{url}'")
    return [table, definition("leaky_view", ["id"], TableType="VIRTUAL_VIEW", ViewOriginalText=text)]


def add_crawler(aws, name="raw", database="sales", path="s3://lake/raw"):
    aws.client("glue").create_crawler(
        Name=name, Role="r", DatabaseName=database, Targets={"S3Targets": [{"Path": path}]}
    )


def crawled(name="orders", location="s3://lake/raw/orders/", **parameters):
    return definition(name, storage={"Location": location}, Parameters={"UPDATED_BY_CRAWLER": "raw", **parameters})


def add_job(aws, name="orders-daily", source="orders", target="totals"):
    nodes = {
        "a": {"S3CatalogSource": {"Name": "in", "Database": "sales", "Table": source}},
        "b": {"S3CatalogTarget": {"Name": "out", "Inputs": ["a"], "Database": "sales", "Table": target}},
    }
    aws.client("glue").create_job(
        Name=name,
        Role="r",
        Command={"Name": "glueetl"},
        DefaultArguments={"--key": SECRET},
        CodeGenConfigurationNodes=nodes,
    )


def add_connection(aws):
    properties = {"JDBC_CONNECTION_URL": f"jdbc:postgresql://db:5432/shop?password={SECRET}", "PASSWORD": SECRET}
    aws.client("glue").create_connection(
        ConnectionInput={"Name": "shop", "ConnectionType": "JDBC", "ConnectionProperties": properties}
    )


def registered(aws, name="clicks"):
    """A table whose schema is in the Schema Registry."""
    schema = {"type": "record", "name": "Click", "fields": [{"name": "userId", "type": "long", "doc": "Who"}]}
    made = aws.client("glue").create_schema(
        SchemaName=name, DataFormat="AVRO", Compatibility="NONE", SchemaDefinition=json.dumps(schema)
    )
    reference = {"SchemaId": {"SchemaArn": made["SchemaArn"], "SchemaName": name}, "SchemaVersionNumber": 1}
    return definition(name, [], {"SchemaReference": reference})


def link_database(aws, name, target, **where):
    aws.client("glue").create_database(
        DatabaseInput={"Name": name, "TargetDatabase": {"DatabaseName": target, **where}}
    )


def attempts(source):
    """What each of the source's probes returns or raises."""
    results = {}
    for probe in source.probes():
        try:
            results[probe.name] = probe.attempt()
        except SourceError as error:
            results[probe.name] = error
    return results


def read(source, database="sales"):
    return {table.name: table for table in source.tables(database, lambda _: True)}


def lf_tags(holder):
    return {tag.key: tag.value for tag in holder.tags if tag.kind == "lf-tag"}
