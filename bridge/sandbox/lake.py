"""The demo's lake in the mock AWS, as lake.yaml describes it, and what happens to it during the demo."""

import base64
import json
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from bridge.common.yaml_file import load_yaml
from bridge.sandbox.aws import MockAws
from bridge.sandbox.aws_calls import Json

BUCKET = "shop-lake"
PII = {"sensitivity": "pii"}
_CREATED = datetime(2026, 3, 2, tzinfo=UTC)  # Fixed, so that a second demo does not look like a rebuilt lake.
_PARQUET = {
    "InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
    "OutputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
    "SerdeInfo": {"SerializationLibrary": "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"},
}


class SampleLake:
    def __init__(self, aws: MockAws) -> None:
        self._aws = aws
        self._databases: Json = load_yaml(Path(__file__).with_suffix(".yaml"))

    def create(self) -> None:
        glue = self._aws.client("glue")
        for database, about in self._databases.items():
            glue.create_database(DatabaseInput={"Name": database, "Description": about["description"]})
            if "tags" in about:
                self._aws.lf_tag(about["tags"], database)
            if "crawler" in about:
                targets = {"S3Targets": [{"Path": f"s3://{BUCKET}/{database}/"}]}
                glue.create_crawler(Name=about["crawler"], Role="crawler", DatabaseName=database, Targets=targets)
            for name, table in about["tables"].items():
                self._put(database, name)
                if "pii" in table:
                    self._aws.lf_tag(PII, database, name, *table["pii"])

    def add_table(self, database: str, name: str, description: str, **columns: str) -> None:
        tables = self._databases.setdefault(database, {"tables": {}})["tables"]
        tables[name] = {"description": description, "columns": columns}
        self._put(database, name)

    def drop_column(self, database: str, table: str, column: str) -> None:
        del self._databases[database]["tables"][table]["columns"][column]
        self._put(database, table)

    def rename_column(self, database: str, table: str, old: str, new: str) -> None:
        """It keeps its place, and so its Iceberg field id."""
        about = self._databases[database]["tables"][table]
        about["columns"] = {new if name == old else name: text for name, text in about["columns"].items()}
        self._put(database, table)

    def tag_as_pii(self, database: str, table: str, column: str) -> Json:
        """Returns the event that CloudTrail would send."""
        self._aws.lf_tag(PII, database, table, column)
        resource = {"tableWithColumns": {"databaseName": database, "name": table, "columnNames": [column]}}
        tags = [{"tagKey": key, "tagValues": [value]} for key, value in PII.items()]
        return {
            "version": "0",
            "id": str(uuid.uuid4()),
            "detail-type": "AWS API Call via CloudTrail",
            "source": "aws.lakeformation",
            "account": self._aws.account,
            "region": self._aws.region,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "detail": {
                "eventSource": "lakeformation.amazonaws.com",
                "eventName": "AddLFTagsToResource",
                "requestParameters": {"resource": resource, "lFTags": tags},
            },
        }

    def spark_events(self) -> Iterator[Json]:
        """The OpenLineage event that ends each job's last run."""
        for database, about in self._databases.items():
            for name, table in about["tables"].items():
                if job := table.get("job"):
                    fields = {column: self._origin(job, column) for column in table["columns"]}
                    output = {**self._dataset(f"{database}.{name}"), "facets": {"columnLineage": {"fields": fields}}}
                    yield {
                        "eventType": "COMPLETE",
                        "eventTime": _CREATED.isoformat(),
                        "producer": "https://github.com/OpenLineage/OpenLineage/tree/1.53.0/integration/spark",
                        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
                        "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, job["name"]))},
                        "job": {"namespace": "spark", "name": job["name"]},
                        "inputs": [self._dataset(source) for source in job["inputs"]],
                        "outputs": [output],
                    }

    def _origin(self, job: Json, column: str) -> Json:
        masked = job.get("masked", {})
        field = {**job.get("derived", {}), **masked}.get(column, column)
        source = next(source for source in job["inputs"] if field in self._table(source)["columns"])
        how = {"type": "DIRECT", "subtype": "IDENTITY" if field == column else "TRANSFORMATION"}
        transformations = [{**how, "masking": column in masked}]
        return {"inputFields": [{**self._dataset(source), "field": field, "transformations": transformations}]}

    def _table(self, name: str) -> Json:
        database, table = name.split(".")
        found: Json = self._databases[database]["tables"][table]
        return found

    def _dataset(self, name: str) -> Json:
        catalog = f"arn:aws:glue:{self._aws.region}:{self._aws.account}"
        return {"namespace": catalog, "name": "table/" + name.replace(".", "/")}

    def _put(self, database: str, name: str) -> None:
        about = self._table(f"{database}.{name}")
        columns = [_column(column, text) for column, text in about["columns"].items()]
        table = {"Name": name, "Description": about["description"], "Owner": about.get("owner", "data-platform")}
        table |= {"CreateTime": _CREATED.timestamp()}
        if "view" in about:
            self._aws.put_table(database, table | _athena_view(database, about["view"], columns))
            return
        parameters = {"classification": "parquet"}
        if crawler := self._databases[database].get("crawler"):
            parameters["UPDATED_BY_CRAWLER"] = crawler
        if about.get("format") == "iceberg":
            parameters = {"table_type": "ICEBERG"}
            for number, column in enumerate(columns, 1):
                column["Parameters"] = {"iceberg.field.id": str(number), "iceberg.field.current": "true"}
        table |= {
            "TableType": "EXTERNAL_TABLE",
            "Parameters": parameters,
            "StorageDescriptor": {"Columns": columns, "Location": f"s3://{BUCKET}/{database}/{name}/", **_PARQUET},
            "PartitionKeys": [_column(about["partition"], "string | Day of export")] if "partition" in about else [],
        }
        self._aws.put_table(database, table)


def _column(name: str, text: str) -> Json:
    data_type, _, comment = text.partition(" | ")
    return {"Name": name, "Type": data_type, **({"Comment": comment} if comment else {})}


def _athena_view(database: str, sql: str, columns: list[Json]) -> Json:
    typed = [{"name": column["Name"], "type": column["Type"].replace("string", "varchar")} for column in columns]
    content = {"originalSql": sql, "catalog": "awsdatacatalog", "schema": database, "columns": typed}
    return {
        "TableType": "VIRTUAL_VIEW",
        "Parameters": {"presto_view": "true", "comment": "Presto View"},
        "ViewOriginalText": f"/* Presto View: {base64.b64encode(json.dumps(content).encode()).decode()} */",
        "ViewExpandedText": "/* Presto View */",
        "StorageDescriptor": {"Columns": columns},
    }
