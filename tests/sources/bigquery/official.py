"""Checks the mock against Google's own descriptions: the APIs' discovery documents and the audit log's messages."""

import json
import re
from functools import cache
from importlib.resources import files

import grpc
from google.api_core import exceptions
from google.cloud.audit import audit_log_pb2, bigquery_audit_metadata_pb2
from google.protobuf.json_format import ParseDict

from bridge.sandbox.bigquery import FakeBigQuery
from bridge.sandbox.bigquery_fields import parse_mask

_PYTHON_TYPES = {"string": str, "boolean": bool, "integer": int, "number": float, "object": dict, "array": list}


_REPLIES = {
    r"/bigquery/v2/projects": "ProjectList",
    r"/bigquery/v2/.*/datasets": "DatasetList",
    r"/bigquery/v2/.*/datasets/[^/]+": "Dataset",
    r"/bigquery/v2/.*/tables": "TableList",
    r"/bigquery/v2/.*/tables/[^/]+": "Table",
    r"/bigquery/v2/.*/routines": "ListRoutinesResponse",
    r"/bigquery/v2/.*/routines/[^/]+": "Routine",
    r"/bigquery/v2/.*/jobs": "JobList",
    r"/bigquery/v2/.*/jobs/[^/]+": "Job",
    r"/v1/.*/taxonomies/[^/]+": "GoogleCloudDatacatalogV1Taxonomy",
    r"/v1/.*/policyTags": "GoogleCloudDatacatalogV1ListPolicyTagsResponse",
    r"/v2/.*/tableDataProfiles": "GooglePrivacyDlpV2ListTableDataProfilesResponse",
    r"/v2/.*/columnDataProfiles": "GooglePrivacyDlpV2ListColumnDataProfilesResponse",
}


@cache
def _document(api):
    return json.loads((files("googleapiclient") / f"discovery_cache/documents/{api}.json").read_bytes())


@cache
def _schemas():
    return {
        name: schema
        for api in ("datacatalog.v1", "dlp.v2", "bigquery.v2")
        for name, schema in _document(api)["schemas"].items()
    }


def schema_fields(name):
    return _schemas()[name]["properties"].keys()


def _resolved(schema):
    return _schemas()[schema["$ref"]] if "$ref" in schema else schema


def check(value, schema, path):
    schema = _resolved(schema)
    assert isinstance(value, _PYTHON_TYPES[schema["type"]]), f"{path} is not of type {schema['type']}"
    assert value in schema.get("enum", [value]), f"{path} cannot be {value}"
    if isinstance(value, list):
        for item in value:
            check(item, schema["items"], f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            member = schema.get("properties", {}).get(key) or schema.get("additionalProperties")
            assert member, f"{path} has no field {key}"
            check(item, member, f"{path}.{key}")


def check_mask(mask, schema, path):
    """Google refuses a `fields` parameter that names an unknown field."""
    schema = _resolved(_resolved(schema).get("items", schema))
    for key, inner in mask.items():
        assert key in schema["properties"], f"{path} has no field {key}"
        check_mask(inner, schema["properties"][key], f"{path}.{key}")


def check_reply(request, status, reply):
    if status != 200:
        error = reply["error"]
        assert error["code"] == status
        assert exceptions.exception_class_for_grpc_status(grpc.StatusCode[error["status"]]).code == status
        for detail in error["errors"]:  # The error model of Google's REST APIs adds `domain`.
            check({key: value for key, value in detail.items() if key != "domain"}, {"$ref": "ErrorProto"}, "error")
        return
    kind = next(kind for pattern, kind in _REPLIES.items() if re.fullmatch(pattern, request.path))
    check(reply, {"$ref": kind}, kind)
    check_mask(parse_mask(request.query.get("fields", "")), {"$ref": kind}, kind)


class RecordingBigQuery(FakeBigQuery):
    """Keeps its distinct replies, for `check_replies`."""

    def __init__(self):
        super().__init__()
        self.replies = {}

    def respond(self, request):
        reply = super().respond(request)
        self.replies[reply] = request
        return reply


def check_replies(fake):
    for (status, body), request in fake.replies.items():
        check_reply(request, status, json.loads(body))


def check_resources(fake):
    tables = [table for dataset in fake.tables.values() for table in dataset.values()]
    for kind, resources in (("Dataset", fake.datasets.values()), ("Table", tables), ("Job", fake.jobs)):
        for resource in resources:
            check(resource, {"$ref": kind}, kind)


def check_audit_entry(entry):
    def untyped(message):
        return {key: value for key, value in message.items() if key != "@type"}

    ParseDict(untyped(entry["protoPayload"]), audit_log_pb2.AuditLog())
    ParseDict(untyped(entry["protoPayload"]["metadata"]), bigquery_audit_metadata_pb2.BigQueryAuditMetadata())
