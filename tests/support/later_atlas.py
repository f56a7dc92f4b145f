"""A proxy hook that makes Atlas 2.1 behave as 2.5 does, as far as a proxy can. Every answer still comes from Atlas."""

import re
import threading
import time

from tests.support.proxy import Reply

_REMOVAL = re.compile(r".*/entity/guid/([\w-]+)/classification/(.+)")


class LaterAtlas:
    """Searches lag and check their attributes, a task changes an edge, and a pending task blocks a removal."""

    def __init__(self, atlas, lag=0.2):
        self._atlas = atlas
        self.lag = lag
        self.tasks_are_stuck = False  # As after a deadlock: they stay pending until they are cancelled.
        self.hook = None  # It sees each request first.
        self._written = {}  # When, by guid.
        self._tasks = {}  # When each was queued, by entity and classification.

    def __call__(self, request):
        if reply := self.hook and self.hook(request):
            return reply
        path, method = request.path, request.method
        if path.endswith("admin/session"):
            return _rewritten(request, lambda session: session | {"atlas.tasks.enabled": True})
        if path.endswith("admin/tasks"):
            return self._serve_tasks(request)
        if path.endswith("search/basic"):
            return self._refuse_attributes(request.json()) or _rewritten(request, self._without_recent)
        if (method, path.rpartition("v2/")[2]) == ("PUT", "relationship"):
            threading.Timer(self.lag, request.forward).start()
            return Reply(200, self._atlas.call("GET", f"relationship/guid/{request.json()['guid']}")["relationship"])
        if method == "DELETE" and (removal := _REMOVAL.fullmatch(path)) and removal.groups() in self._pending():
            message = f"propagation is in progress for classification: {removal[2]} and entity: {removal[1]}. Please"
            return Reply(406, {"errorCode": "ATLAS-406-00-001", "errorMessage": message})
        return self._noted(request) if method == "POST" and "entity/bulk" in path else None

    def await_search(self):
        """Return once a search shows all that was written so far."""
        self._atlas.await_search()
        self._written = {}

    def _refuse_attributes(self, search):
        for name in search.get("attributes") or ():
            if not name.startswith("__") and "." not in name and name not in self._attributes(search["typeName"]):
                message = f"Attribute {name} not found for type {search['typeName']}"
                return Reply(400, {"errorCode": "ATLAS-400-00-023", "errorMessage": message})
        return None

    def _attributes(self, type_name):
        definition = self._atlas.typedef(type_name)
        own = {item["name"] for key in ("attributeDefs", "relationshipAttributeDefs") for item in definition[key]}
        return own.union(*map(self._attributes, definition["superTypes"]))

    def _without_recent(self, result):
        settled = time.monotonic() - self.lag
        return result | {
            "entities": [e for e in result.get("entities", ()) if self._written.get(e["guid"], 0) < settled]
        }

    def _noted(self, request):
        reply, now = request.forward(), time.monotonic()
        body = request.json()
        if reply.status < 300 and "classification" in body and body["classification"].get("propagate"):
            self._tasks |= {(guid, body["classification"]["typeName"]): now for guid in body["entityGuids"]}
        elif reply.status == 200:
            mutated = reply.json().get("mutatedEntities", {})
            # A search for an old value still finds an entity that was updated. The beacon's is always new.
            beacons = (header for header in mutated.get("UPDATE", ()) if header["typeName"] == "atlas_bridge_run")
            self._written |= {header["guid"]: now for header in (*mutated.get("CREATE", ()), *beacons)}
        return reply

    def _pending(self):
        return [key for key, at in self._tasks.items() if self.tasks_are_stuck or at > time.monotonic() - self.lag]

    def _serve_tasks(self, request):
        if request.method == "DELETE":
            self._tasks = {key: at for key, at in self._tasks.items() if ":".join(key) not in request.query["guids"]}
            return Reply(204)
        parameters = ({"entityGuid": guid, "classificationVertexId": name} for guid, name in self._pending())
        return Reply(200, [{"guid": ":".join(p.values()), "status": "PENDING", "parameters": p} for p in parameters])


def _rewritten(request, change):
    reply = request.forward()
    return Reply(200, change(reply.json())) if reply.status == 200 else reply
