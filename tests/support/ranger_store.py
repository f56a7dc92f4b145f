"""A model of the tag store of Ranger Admin 2.9: what it does with each upload from tagsync, and what it serves."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple


class Resource(NamedTuple):
    service: str
    elements: tuple[tuple[str, str], ...]  # For example (("database", "crm"), ("table", "people")).

    def __str__(self):
        return f"{self.service}:{'.'.join(value for _, value in self.elements)}"


class Tag(NamedTuple):
    type: str
    attributes: tuple[tuple[str, str], ...] = ()
    validity: tuple[tuple[tuple[str, str], ...], ...] = ()

    def __str__(self):
        details = [f"{key}={value}" for key, value in self.attributes] + [str(dict(span)) for span in self.validity]
        return self.type + (f"({', '.join(details)})" if details else "")


class Refusal(Exception):
    """Admin answers 400, and changes nothing."""


@dataclass
class _Row:
    id: int
    guid: str
    resource: Resource
    tags: frozenset[Tag]


class TagStore:
    """It has a Hive and a Trino service for `namespace`, and for every longer name that a service could have."""

    def __init__(self, namespace):
        self._usual = re.compile(rf"{re.escape(namespace)}[\w-]*_(hive|trino)", re.ASCII)
        self._types = {f"{namespace}_hive": "hive", f"{namespace}_trino": "trino"}  # None marks a removed service.
        self._by_guid: dict[str, _Row] = {}
        self._by_resource: dict[Resource, _Row] = {}
        self._changes = Counter()
        self._ids = itertools.count(1)

    def service_type(self, service):
        """The type of a service, such as `hive`, or None if there is no such service."""
        if service not in self._types and (usual := self._usual.fullmatch(service)):
            self._types[service] = usual[1]
        return self._types.get(service)

    def services(self):
        """{name: type}. A service with a longer name is listed once something has named it."""
        return {name: kind for name, kind in self._types.items() if kind}

    def add_service(self, service, kind):
        self._types[service] = kind

    def remove_service(self, service):
        self._types[service] = None
        for row in self._rows(service):
            self._remove(row)

    def put(self, guid, resource, tags):
        """Replace a resource's name and tags. A row that is found by its name keeps the guid that it had."""
        row = self._find(guid, resource)
        if not self.service_type(resource.service):
            raise Refusal(f"there is no service {resource.service}")
        if self._by_resource.get(resource, row) is not row:
            raise Refusal(f"another resource is named {resource}")
        if row:
            self._remove(row)
        if tags:
            row = _Row(row.id, row.guid, resource, tags) if row else _Row(next(self._ids), guid, resource, tags)
            self._by_guid[row.guid] = self._by_resource[resource] = row
            self._changes[resource.service] += 1

    def delete(self, guid, resource):
        """An unknown guid deletes whichever resource has the name."""
        if row := self._find(guid, resource):
            self._remove(row)

    def tags(self):
        """{resource: its tags}, in all services."""
        return {resource: row.tags for resource, row in self._by_resource.items()}

    def version(self, service):
        return 1 + self._changes[service]

    def service_tags(self, service):
        """Ranger's ServiceTags. As in Admin, resources share equal tags, and whatever is empty is left out."""
        assert self.service_type(service), f"Ranger has no service {service}."
        rows = self._rows(service)
        ids = {tag: number for number, tag in enumerate(sorted({tag for row in rows for tag in row.tags}), 1)}
        types = enumerate(sorted({tag.type for tag in ids}), 1)
        return _without_empty(
            op="add_or_update",
            serviceName=service,
            tagVersion=self.version(service),
            tagDefinitions={str(number): {"id": number, "name": name, "source": "Atlas"} for number, name in types},
            tags={str(number): _tag_json(tag) for tag, number in ids.items()},
            serviceResources=[_resource_json(row) for row in rows],
            resourceToTagIds={str(row.id): sorted(ids[tag] for tag in row.tags) for row in rows},
            isDelta=False,
            tagsChangeExtent="ALL",
            isTagsDeduped=True,
        )

    def _rows(self, service):
        return [row for row in self._by_guid.values() if row.resource.service == service]

    def _find(self, guid, resource):
        return self._by_guid.get(guid) or self._by_resource.get(resource)

    def _remove(self, row):
        del self._by_guid[row.guid], self._by_resource[row.resource]
        self._changes[row.resource.service] += 1


def _tag_json(tag):
    periods = [dict(period) for period in tag.validity]
    return _without_empty(type=tag.type, attributes=dict(tag.attributes), validityPeriods=periods)


def _resource_json(row):
    elements = {
        level: {"values": [value], "isExcludes": False, "isRecursive": level == "topic"}
        for level, value in row.resource.elements
    }
    return {"id": row.id, "guid": row.guid, "isEnabled": True, "resourceElements": elements}


def _without_empty(**fields):
    return {key: value for key, value in fields.items() if value not in ({}, [])}
