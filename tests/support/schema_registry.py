"""A stand-in for the read calls of a Confluent-compatible schema registry."""

import json
from urllib.parse import unquote

from tests.support.proxy import Proxy, Reply


def avro_record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": value} for key, value in fields.items()]}


class FakeRegistry(Proxy):
    def __init__(self):
        super().__init__("", hook=self._answer)
        self.subjects = {}
        self.denied = set()

    def register(self, subject, schema, format="AVRO", references=None, tags=None):
        """`references` maps a name to a subject, at its present version."""
        versions = self.subjects.setdefault(subject, [])
        text = schema if isinstance(schema, str) else json.dumps(schema)
        version = {"subject": subject, "version": len(versions) + 1, "id": 1, "schema": text}
        if format != "AVRO":
            version["schemaType"] = format
        if tags:
            version["metadata"] = {"tags": tags}
        if references:
            version["references"] = [
                {"name": name, "subject": other, "version": len(self.subjects[other])}
                for name, other in references.items()
            ]
        versions.append(version)

    def _answer(self, request):
        match [unquote(part) for part in request.path.split("/")[1:]]:
            case ["subjects"]:
                return Reply(200, sorted(self.subjects.keys() - self.denied))
            case ["subjects", subject, "versions", _] if subject in self.denied:
                return Reply(403, {"error_code": 40301, "message": "User is denied operation Read"})
            case ["subjects", subject, "versions", version] if subject in self.subjects:
                return Reply(200, self.subjects[subject][-1 if version == "latest" else int(version) - 1])
            case ["subjects", _, "versions", _]:
                return Reply(404, {"error_code": 40401, "message": "Subject not found."})
        return Reply(404, {"error_code": 404, "message": "HTTP 404 Not Found"})
