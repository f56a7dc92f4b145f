"""Adds TagREST's lists of resources, tags and the links between them to the stand-in for Ranger Admin."""

import json
import zlib

from tests.support.proxy import Reply
from tests.support.ranger_admin import ADMIN, error


def serve_tag_lists(admin):
    store = admin.tagsync.store

    def rows():
        """Each link with its tag. As in Admin's database, no two resources share a tag."""
        for service in store.services():
            held = store.service_tags(service)
            for resource, numbers in held.get("resourceToTagIds", {}).items():
                for tag in (held["tags"][str(number)] for number in numbers):
                    number = zlib.crc32(json.dumps([resource, tag]).encode())
                    yield {"tagId": number, "resourceId": int(resource)}, {"id": number, **tag}

    def route(path, answer):
        def handler(call, *names):
            if call.role != ADMIN:
                return error(403, "User don't have permission to perform this action")
            return Reply(body=answer(*names))

        admin.route(f"/service/tags/{path}", handler)

    route("tagresourcemaps", lambda: [link for link, _ in rows()])
    route("tags", lambda: [tag for _, tag in rows()])
    route("resources/service/([^/]+)", lambda service: store.service_tags(service).get("serviceResources", []))
