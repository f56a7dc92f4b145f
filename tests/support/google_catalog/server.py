"""The gRPC server, and the habits that Google's APIs share."""

import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from zlib import crc32

import grpc
from google.cloud.location import locations_pb2

BUILT_IN = "655216118709"
DENIED = grpc.StatusCode.PERMISSION_DENIED
THROTTLED = grpc.StatusCode.RESOURCE_EXHAUSTED
LARGEST_PAGE = 100


class Refusal(Exception):
    pass


def number_of(project):
    if project == "dataplex-types":
        return BUILT_IN
    return project if project.isdigit() else str(10**11 + crc32(project.encode()))


def numbered(name):
    """As Google answers: with the number of the project that holds the resource."""
    return re.sub(r"^projects/([^/]+)", lambda match: f"projects/{number_of(match[1])}", name)


def group_path(project, location, group):
    return f"projects/{project}/locations/{location}/entryGroups/{group}"


def resource_of(name):
    """The resource of `project.dataset[.table]`."""
    project, dataset, *table = name.split(".")
    return f"bigquery.googleapis.com/projects/{project}/datasets/{dataset}" + "".join(f"/tables/{t}" for t in table)


def page_of(items, request, default=10):
    start = int(request.page_token or 0)
    end = start + min(request.page_size or default, LARGEST_PAGE)
    return items[start:end], str(end) if end < len(items) else ""


def children(resources, parent, collection):
    prefix = f"{numbered(parent)}/{collection}/"
    return [resource for name, resource in list(resources.items()) if name.startswith(prefix)]


def found(resources, name):
    if numbered(name) not in resources:
        raise Refusal(grpc.StatusCode.NOT_FOUND, f"Resource '{name}' was not found")
    return resources[numbered(name)]


class FakeGoogle:
    """The server. A subclass lists its services, and has one method for each call, named as Google names it."""

    type = ""
    services = ()

    def __init__(self):
        self.calls = Counter()
        self.latency = 0.0
        self._refusals = []

    def __enter__(self):
        self._server = grpc.server(ThreadPoolExecutor(64))
        for service, module, methods in self.services:
            handlers = {name: self._handler(module, name) for name in methods.split()}
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(1).wait()

    def settings(self, *projects, **more):
        """The source's section of the config."""
        access = {"credentials": "anonymous", "grpc_endpoint": self.address, "retry_for": "0s"}
        return {"type": self.type, "projects": list(projects), **access, **more}

    def refuse(self, pattern, code=DENIED, *, times=None, message="The caller does not have permission"):
        """Fail the calls whose `Method resource` matches the glob."""
        self._refusals.append({"pattern": pattern, "code": code, "times": times, "message": message})

    def turn_off(self, project):
        message = f"The API has not been used in project {number_of(project)} before or it is disabled. Enable it."
        self.refuse(f"* projects/{project}*", message=message)

    def allow_all(self):
        self._refusals.clear()

    def _handler(self, module, name):
        request_type = getattr(module, f"{name}Request")
        if module is locations_pb2:
            codecs = request_type.FromString, lambda reply: reply.SerializeToString()
        else:
            codecs = request_type.deserialize, lambda reply: type(reply).serialize(reply)
        return grpc.unary_unary_rpc_method_handler(partial(self._answer, name), *codecs)

    def _answer(self, method, request, context):
        self.calls[method] += 1
        time.sleep(self.latency)
        fields = ("entry", "linked_resource", "name", "parent")
        resource = next(filter(None, (getattr(request, field, "") for field in fields)), "")
        try:
            for refusal in self._refusals:
                if refusal["times"] != 0 and fnmatchcase(f"{method} {resource}", refusal["pattern"]):
                    refusal["times"] = refusal["times"] and refusal["times"] - 1
                    raise Refusal(refusal["code"], refusal["message"])
            return getattr(self, method)(request)
        except Refusal as refusal:
            context.abort(*refusal.args)
