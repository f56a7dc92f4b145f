"""A stand-in for CDAP's REST API, modelled on its AppLifecycleHttpHandler and LineageHTTPHandler."""

import json
from urllib.parse import unquote

from tests.support.proxy import Proxy, Reply

TOKEN = "dummy-cdap-token"


def stage(plugin, kind, **properties):
    name = f"{plugin}-{kind}"
    return {"name": name, "plugin": {"name": plugin, "type": kind, "label": name, "properties": properties}}


class FakeCdap(Proxy):
    def __init__(self):
        super().__init__("", hook=self._answer)
        self.apps = {"default": {}}
        self.datasets = set()  # They outlive the pipelines that made them.
        self.relations = {}
        self.denied = set()  # Names that listings leave out, and that give 403 when asked for.

    def settings(self, namespace, **more):
        return {"type": "cdap", "url": self.url, "token": TOKEN, "namespace": namespace, **more}

    def deploy(self, name, *stages, namespace="default", connections=()):
        arrows = [{"from": start["name"], "to": end["name"]} for start, end in connections]
        self.apps.setdefault(namespace, {})[name] = json.dumps(
            {"stages": stages, "connections": arrows, "engine": "spark"}
        )
        self.datasets |= {(namespace, item["plugin"]["properties"].get("referenceName")) for item in stages}

    def ran(self, source, sink, **destinations):
        relations = [
            {"source": field, "destination": name} for name, fields in destinations.items() for field in fields
        ]
        self.relations.setdefault(sink, {})[source] = relations

    def _answer(self, request):
        parts = [unquote(part) for part in request.path.split("/")[1:]]
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return Reply(401, {"auth_uri": []})
        if self.denied.intersection(parts):
            return Reply(403, b"Principal is not authorized")
        if parts == ["v3", "namespaces"]:
            return Reply(200, [{"name": name, "description": ""} for name in self.apps.keys() - self.denied])
        if parts[:2] == ["v3", "namespaces"] and parts[2] in self.apps:
            body = self._in_namespace(parts[2], parts[3:], request.query)
            if body is not None:
                return body if isinstance(body, Reply) else Reply(200, body)
        return Reply(404, b"not found")

    def _in_namespace(self, namespace, parts, query):
        apps = self.apps[namespace]
        match parts:
            case []:
                return {"name": namespace, "description": "", "config": {}}
            case ["apps"]:
                return [{"type": "App", "name": name, "version": "-SNAPSHOT"} for name in apps.keys() - self.denied]
            case ["apps", name] if name in apps:
                return {"name": name, "configuration": apps[name], "programs": []}
            case ["data", "datasets", name] if (namespace, name) in self.datasets:
                return {"spec": {"name": name, "type": "externalDataset"}}
            case ["datasets", name, "lineage", "allfieldlineage"]:
                if not {"direction", "start", "end"} <= query.keys():
                    return Reply(400, b"Start time is required.")
                incoming = [
                    {"entityId": {"namespace": namespace, "dataset": source}, "relations": relations}
                    for source, relations in self.relations.get(name, {}).items()
                ]
                return {"direction": "INCOMING", "fields": [], "incoming": incoming, "outgoing": []}
        return None
