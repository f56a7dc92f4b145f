"""Writes our business metadata group, and finds entities by its keys."""

from collections.abc import Sequence

from bridge.atlas import writing
from bridge.atlas.client import AtlasClient
from bridge.atlas.reading import by_guid, search_any
from bridge.atlas.stored import GROUP, Summary
from bridge.state.group import Group


def write_group(client: AtlasClient, guid: str, values: Group) -> None:
    """The attributes that are left out stay as they are. None clears one."""
    writing.set_metadata(client, guid, {GROUP: values})


def find_by_key(
    client: AtlasClient, type_name: str, attribute: str, tokens: Sequence[str], *, deleted_too: bool = False
) -> list[Summary]:
    """The entities on which an attribute of our group has one of these values. It goes through the search index."""
    headers = search_any(client, type_name, f"{GROUP}.{attribute}", tokens, deleted_too=deleted_too)
    guids = [header["guid"] for header in headers]
    wanted = set(tokens)
    found = (entity.summary for entity in by_guid(client, guids))
    return [entity for entity in found if entity.group.get(attribute) in wanted and (deleted_too or entity.active)]
