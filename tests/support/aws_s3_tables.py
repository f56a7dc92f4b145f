"""S3 Tables in the mock AWS: each table as Glue shows it, and its ARN and tags as S3 Tables gives them."""

import time
import uuid

from bridge.sandbox.aws_calls import Refusal


class S3Tables:
    def __init__(self, aws):
        self._aws = aws
        self._tables = {}  # By ARN.
        self.tags = {}  # By the ARN of a bucket or a table.

    def bucket_arn(self, bucket):
        return f"arn:aws:s3tables:{self._aws.region}:{self._aws.account}:bucket/{bucket}"

    def put(self, bucket, namespace, table, tags=None):
        """Returns the table's ARN."""
        account, table_id = self._aws.account, str(uuid.uuid4())
        arn, warehouse = f"{self.bucket_arn(bucket)}/table/{table_id}", f"s3://{table_id[:18]}--table-s3"
        in_glue = {
            "TableType": "customer",
            "Parameters": {"table_type": "ICEBERG"},
            "StorageDescriptor": {**table["StorageDescriptor"], "Location": warehouse},
            "FederatedTable": {"ConnectionName": "aws:s3tables"},
        }
        self._aws.put_table(namespace, table | in_glue, account=f"{account}:s3tablescatalog/{bucket}")
        self.tags[arn] = tags or {}
        self._tables[arn] = {
            "name": table["Name"],
            "namespace": [namespace],
            "tableARN": arn,
            "warehouseLocation": warehouse,
            "type": "customer",
            "format": "ICEBERG",
            "versionToken": "1",
            **dict.fromkeys(["createdAt", "modifiedAt"], time.time()),
            **dict.fromkeys(["createdBy", "modifiedBy", "ownerAccountId"], account),
        }
        return arn

    def answer(self, call):
        given = call.params
        if call.operation == "ListTagsForResource":
            return {"tags": self.tags.get(given["resourceArn"], {})}
        assert call.operation == "GetTable", call.name
        for arn, table in self._tables.items():
            name = arn.partition("/table/")[0], table["namespace"][0], table["name"]
            if given.get("tableArn") == arn or name == tuple(map(given.get, ["tableBucketARN", "namespace", "name"])):
                return table
        raise Refusal("NotFoundException", "The specified table does not exist.", 404)
