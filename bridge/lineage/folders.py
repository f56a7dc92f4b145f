"""Removes the folders that lineage created for a table, once that table is dropped and nothing else needs them."""

from collections.abc import Iterable
from contextlib import suppress

from bridge.atlas import writing
from bridge.atlas.annotations import peoples_work
from bridge.atlas.errors import AtlasDenied
from bridge.atlas.reading import Depth, by_guid
from bridge.atlas.stored import Json, Stored, is_live
from bridge.lineage.context import LineageContext
from bridge.lineage.duplicates import records_of
from bridge.model import Link, Reference, Scope
from bridge.state.flows import FlowRecord
from bridge.state.paths import SCHEMES
from bridge.state.types import PROCESS


class FolderPruning:
    """One instance serves one run, under its lineage lock."""

    def __init__(self, context: LineageContext) -> None:
        self._context, self._run = context, context.run
        # By guid, the children that a folder had when it was read. It may have thousands, so it is not read again
        # while one of them is left.
        self._children: dict[str, set[str]] = {}
        self._removed: set[str] = set()
        self.disturbed: set[str] = set()  # The records for which another run drew an edge to a folder just as it went.

    def prune(self, scope: Scope, records: Iterable[FlowRecord]) -> None:
        """Call once the processes of these records are gone. Buckets stay."""
        namer = self._context.namer
        origins = {
            namer.folder(origin, record.home.table)
            for record in records
            if record.home
            for origin in (record.location, *(name for flow in record.flows for name in flow.inputs))
            if origin and origin.system in SCHEMES
        }
        folders = (each._replace(path=each.path[: depth + 1]) for each in origins for depth in range(len(each.path)))
        guids = self._run.paths.find(folders)
        for depth in sorted({len(folder.path) for folder in guids}, reverse=True):
            level = {guid: folder for folder, guid in guids.items() if len(folder.path) == depth}
            with suppress(AtlasDenied):  # The table goes even if this user may not delete folders.
                self._remove_unused(scope, level)

    def _remove_unused(self, scope: Scope, folders: dict[str, Reference]) -> None:
        client, unused = self._run.client, []
        links = {
            guid: link for guid, each in folders.items() if (link := self._run.paths.shape(each.system).table.link)
        }
        unread = (guid for guid in folders if self._children.get(guid, set()) <= self._removed)
        for folder in by_guid(client, unread, Depth.LINKS):
            self._children[folder.guid] = {end["guid"] for end in folder.related(links[folder.guid].down)}
            if _is_unused(folder, links[folder.guid]):
                unused.append(folder.guid)
        writing.delete(client, unused)
        self._removed.update(unused)
        # A deleted folder stays in its parent's list. One is not purged if that would take anything else with it.
        empty = []
        for folder in by_guid(client, unused, Depth.LINKS):
            if _ends(folder, links[folder.guid]):
                self.disturbed |= self._records_below(folder, links[folder.guid])
            elif not (folder.all_classifications or peoples_work(folder, (), (), {})):
                empty.append(folder.guid)
        self._context.purge(scope, empty)

    def _records_below(self, deleted: Stored, link: Link) -> set[str]:
        """Those with a live process at a deleted folder, or at the folders that went with it."""
        client, folders = self._run.client, [deleted]
        for folder in folders:  # It grows.
            folders += by_guid(client, (end["guid"] for end in folder.related(link.down, live=False)), Depth.LINKS)
        ends = (end for folder in folders for end in _ends(folder, link))
        live = (end["guid"] for end in ends if end["typeName"] == PROCESS and end["entityStatus"] == "ACTIVE")
        return records_of(client, live)


def _is_unused(folder: Stored, link: Link) -> bool:
    is_ours_alone = set(folder.group) == {"lineage"} and not peoples_work(folder, (), (), {})
    return (
        folder.active and is_ours_alone and not (folder.all_classifications or any(map(is_live, _ends(folder, link))))
    )


def _ends(folder: Stored, link: Link) -> list[Json]:
    """All that it is or was related to, but for its parent."""
    names = (name for name in folder.raw.get("relationshipAttributes") or () if name != link.up)
    return [end for name in names for end in folder.related(name, live=False)]
