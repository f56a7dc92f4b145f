"""Tries the privileges of the role without a write.

Atlas asks its authorizer before it looks at a request's content. Each request here names a type that cannot exist, so
it is denied if the privilege is missing, and otherwise refused and rolled back.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bridge.atlas import typedefs
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasDenied, AtlasError
from bridge.atlas.reading import IS_CLASSIFIED, UNREADABLE
from bridge.atlas.stored import Json
from bridge.model import BridgeError

IMPOSSIBLE = "atlas-bridge-doctor"  # Atlas allows no hyphen in the name of a type.
SAMPLE = 100
_ANY = {"attributeName": "__timestamp", "operator": "gte", "attributeValue": "0"}


class _Attempt(NamedTuple):
    privilege: str
    method: str
    path: str
    body: Any = None


def privileges(client: AtlasClient, *, defines_types: bool) -> str:
    """Raises if one is missing, and otherwise says which could not be tried."""
    classified = _sample(client, IS_CLASSIFIED)
    readable = [guid for guid in classified or _sample(client, _ANY) if guid != UNREADABLE]
    attempts = [*_creations(defines_types), *(_edits(readable[0]) if readable else ())]
    missing = [attempt.privilege for attempt in attempts if _is_denied(client, attempt)]
    if classified and not readable:
        missing.append("entity-read on classified entities")
    if missing:
        raise BridgeError(f"This user lacks {', '.join(missing)}.")
    untried = "deletes and relationships" if readable else "changes to entities, since Atlas has none yet"
    return f"None is missing. Doctor cannot try {untried}."


def _sample(client: AtlasClient, filters: Json) -> list[str]:
    """Without a filter that the index answers, Atlas would read, and lock, every entity that it has."""
    body = {"typeName": "Asset", "excludeDeletedEntities": True, "limit": SAMPLE, "entityFilters": filters}
    return [header["guid"] for header in client.request("POST", "v2/search/basic", body=body).get("entities") or ()]


def _creations(defines_types: bool) -> Iterator[_Attempt]:
    entity: Json = {
        "typeName": "DataSet",
        "attributes": {"qualifiedName": IMPOSSIBLE, "name": IMPOSSIBLE},
        "classifications": [{"typeName": IMPOSSIBLE}],
    }
    yield _Attempt("entity-create on classified entities", "POST", "v2/entity/bulk", {"entities": [entity]})
    if defines_types:
        # The first is put to the authorizer, and the second then fails the request.
        both = [typedefs.classification("atlas_bridge_doctor"), typedefs.classification(IMPOSSIBLE)]
        yield _Attempt("type-create", "POST", "v2/types/typedefs", {"classificationDefs": both})


def _edits(guid: str) -> Iterator[_Attempt]:
    path, unknown = f"v2/entity/guid/{guid}", [{"typeName": IMPOSSIBLE}]
    yield _Attempt("entity-add-classification", "POST", f"{path}/classifications", unknown)
    yield _Attempt("entity-update-classification", "PUT", f"{path}/classifications", unknown)
    yield _Attempt("entity-remove-classification", "DELETE", f"{path}/classification/{IMPOSSIBLE}")
    yield _Attempt("entity-update-business-metadata", "POST", f"{path}/businessmetadata", {IMPOSSIBLE: {"a": "b"}})


def _is_denied(client: AtlasClient, attempt: _Attempt) -> bool:
    try:
        client.write(attempt.method, attempt.path, attempt.body)
    except AtlasError as error:
        return isinstance(error, AtlasDenied)
    return False
