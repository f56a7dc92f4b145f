"""What we keep on a Trino entity, in the `atlas_bridge` group. docs/architecture.md describes the format."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from bridge.atlas.errors import AtlasError
from bridge.model import BridgeError
from bridge.state import codec
from bridge.state.digests import token
from bridge.state.group import FORMAT, check_group_format, edited

ATTRIBUTE = "trino_twin"


class TwinRecord(NamedTuple):
    namespace: str  # That of the Hive entities which the twin follows.
    original: str | None = None  # The guid of the Hive entity that last had the twin's name.
    created: bool = False  # Whether we created the twin.
    classifications: frozenset[str] = frozenset()  # The names of those that we applied, or are about to.
    link: str | None = None  # The guid of the Hive entity whose link to the twin carries nothing back.
    link_is_off: bool = False  # That link carries nothing to the twin either.

    def group(self) -> dict[str, str]:
        text = json.dumps(_CODEC.encode(self), separators=(",", ":"))
        return {"format": str(FORMAT), "catalog_key": search_key(self.namespace), ATTRIBUTE: text}


_CODEC = codec.record(
    TwinRecord,
    namespace=codec.TEXT,
    original=codec.TEXT,
    created=codec.FLAG,
    classifications=codec.Codec(sorted, frozenset),
    link=codec.TEXT,
    link_is_off=codec.FLAG,
)


def search_key(namespace: str) -> str:
    """The `catalog_key` by which the search index finds the twins of a namespace."""
    return token(ATTRIBUTE, namespace)


def record_in(group: Mapping[str, Any]) -> TwinRecord | None:
    if not group.get(ATTRIBUTE):
        return None
    try:
        check_group_format(group)
        return _CODEC.decode(json.loads(group[ATTRIBUTE]))  # type: ignore[no-any-return]
    except BridgeError as error:
        raise AtlasError(f"its Trino entity cannot be read: {error}") from None
    except codec.DAMAGE:
        raise AtlasError(edited(ATTRIBUTE, "its Trino entity")) from None
