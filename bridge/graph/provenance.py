"""Tells how each classification got onto a table or column."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from bridge.atlas.reading import by_guid
from bridge.graph.model import Asset, Attachment
from bridge.graph.reader import GraphReader
from bridge.model import BridgeError, Naming
from bridge.model.spelling import first_spelling
from bridge.state.kept import kept_in
from bridge.state.origins import explain
from bridge.state.ownership import ownerships_in


class Cause(NamedTuple):
    how: str  # tag, rule, field, column, person, propagated, kept or unknown
    origin: str = ""  # Which tag or rule, or from where.


class Provenance:
    def __init__(self, reader: GraphReader, assets: Sequence[Asset]) -> None:
        """It can answer for these tables and columns, which the reader has loaded."""
        self._reader = reader
        origins = {tag.origin for asset in assets for tag in asset.attachments if tag.origin}
        self._names = {guid: reader[guid].qualified_name for guid in origins if guid in reader}
        for entity in by_guid(reader.client, sorted(origins - self._names.keys())):
            self._names[entity.guid] = entity.qualified_name + ("" if entity.active else " (deleted)")
        self._ownerships = cache(lambda guid: ownerships_in(reader[guid].group))
        self.failures: dict[str, str] = {}  # By table.

    def of(self, asset: Asset, tag: Attachment) -> Iterator[Cause]:
        if tag.origin != asset.guid:
            yield Cause("propagated", self._names.get(tag.origin, "an entity that was purged"))
            return
        table = self._reader[asset.whole]
        try:
            records, kept = self._ownerships(table.guid), kept_in(asset.group, asset.qualified_name).get(tag.name)
        except BridgeError as error:
            self.failures[table.guid] = f"{table.qualified_name}: {error}"
            yield Cause("unknown")
            return
        key, annotation = member_key(table, asset), f"tag:{tag.name}"
        applied = [owned.annotations.get(annotation) for r in records.values() if (owned := r.owned.get(key))]
        causes = [_cause(origin) for origins in applied for origin in origins or ()]
        if kept:
            causes += [Cause("kept", origin) for origin in kept.origins or [""]]
        yield from causes or [Cause("person" if all(origins is None for origins in applied) else "tag")]


def member_key(table: Asset, member: Asset) -> str:
    """What its qualified name adds to its table's, which is its key in an ownership record."""
    whole, part = (first_spelling(asset.type, asset.qualified_name) for asset in (table, member))
    namespace = None if part.startswith(whole) else whole.rpartition("@")[2]
    return Naming(namespace).member_key(whole, part)


def _cause(origin: str) -> Cause:
    text = explain(origin)
    how, _, which = text.partition(" ")
    return Cause(how, which) if how in ("rule", "field", "column") else Cause("tag", text)
