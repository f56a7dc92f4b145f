"""Checks the mocks' JSON replies and errors against botocore's models of the services."""

import json
from functools import cache

import botocore.session
from botocore.validate import ParamValidator

from bridge.sandbox.aws_calls import Refusal, json_reply

SERVICES = {"glue", "lakeformation", "athena", "s3tables"}
# Any operation can give these, by the "Common Errors" page of each service, so the models leave them out.
COMMON_ERRORS = {"AccessDeniedException", "ThrottlingException", "ValidationException"}


@cache
def _model(service):
    return botocore.session.get_session().get_service_model(service)


def faults_in_answer(service, operation, answer):
    """`answer` is a Refusal, a reply as JSON, or an HTTP response."""
    if service not in SERVICES:
        return []
    model = _model(service).operation_model(operation)
    if isinstance(answer, Refusal):
        faults = _faults_in_error(model, answer.code, answer.fields)
    else:
        response = json_reply(answer) if isinstance(answer, dict) else answer
        body = json.loads(response.get_data() or "{}") or {}
        is_error = response.status_code >= 400
        faults = _faults_in_error(model, body.get("__type"), {}) if is_error else _faults(body, model.output_shape)
    return [f"{service}:{operation}: {fault}" for fault in faults]


def faults_in_table(table):
    return _faults(json.loads(json_reply(table).get_data()), _model("glue").shape_for("Table"))


def _faults_in_error(operation, code, fields):
    shapes = {shape.name: shape for shape in operation.error_shapes}
    if code in shapes:
        return _faults(fields, shapes[code]) if fields else []
    return [] if code in COMMON_ERRORS else [f"it has no error {code}"]


def _faults(value, shape):
    """Unknown, missing and mistyped fields. AWS itself sends lists and texts that are shorter than its models allow."""
    lines = ParamValidator().validate(_without_nulls(value), shape).generate_report().splitlines()
    return [line[:200] for line in lines if not line.startswith("Invalid length")]


def _without_nulls(value):
    """In AWS's JSON protocols a null is the same as an absent field."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
