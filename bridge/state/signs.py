"""Hashes of the signs by which a catalog is told from another that has the same identity."""

from collections.abc import Iterable

from bridge.atlas import writing
from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import by_name
from bridge.state.digests import token
from bridge.state.types import RUN


def read_signs(client: AtlasClient, identity: str) -> list[str]:
    records = by_name(client, RUN, [_name(identity)]).values()
    return [sign for record in records for sign in (record.attributes.get("signs") or "").split()]


def write_signs(client: AtlasClient, identity: str, signs: Iterable[str]) -> None:
    attributes = {"qualifiedName": _name(identity), "signs": " ".join(signs)}
    writing.upsert(client, [{"typeName": RUN, "attributes": attributes}])


def forget_signs(client: AtlasClient, identities: Iterable[str]) -> None:
    writing.delete(client, [record.guid for record in by_name(client, RUN, map(_name, identities)).values()])


def _name(identity: str) -> str:
    return f"signs {token(identity)}"
