"""What we keep on a Trino entity, in the `atlas_bridge` group. docs/architecture.md describes the format."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from bridge.atlas import claims
from bridge.atlas.errors import AtlasError

ATTRIBUTE = "trino_twin"


class TwinRecord(NamedTuple):
    namespace: str  # That of the Hive entities which the twin follows.
    original: str | None = None  # The guid of the Hive entity that last had the twin's name.
    created: bool = False  # Whether we created the twin.
    classifications: frozenset[str] = frozenset()  # The names of those that we applied, or are about to.
    link: str | None = None  # The guid of the Hive entity whose link to the twin carries nothing back.
    link_is_off: bool = False  # That link carries nothing to the twin either.

    def group(self) -> dict[str, str]:
        values = self._asdict() | {"classifications": sorted(self.classifications)}
        text = json.dumps({name: value for name, value in values.items() if value}, separators=(",", ":"))
        return {"format": str(claims.FORMAT), "catalog_key": search_key(self.namespace), ATTRIBUTE: text}


_DECODER = TypeAdapter(TwinRecord, config={"defer_build": True})


def search_key(namespace: str) -> str:
    """The `catalog_key` by which the search index finds the twins of a namespace."""
    return claims.token(ATTRIBUTE, namespace)


def record_in(group: Mapping[str, Any]) -> TwinRecord | None:
    if not group.get(ATTRIBUTE):
        return None
    if group.get("format", str(claims.FORMAT)) != str(claims.FORMAT):
        raise AtlasError(f"its Trino twin was written in format {group['format']} by a newer atlas-bridge; upgrade")
    try:
        return _DECODER.validate_json(group[ATTRIBUTE])
    except ValidationError:
        raise AtlasError(
            "the atlas_bridge business metadata of its Trino twin was edited and cannot be read; remove that group"
        ) from None
