"""Names the classified entities that Ranger's tagsync cannot map, so that nobody takes them for masked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from bridge.atlas.reading import Depth, by_guid
from bridge.atlas.stored import Stored
from bridge.common.batching import chunks
from bridge.context.outcome import Outcome
from bridge.context.run import Run
from bridge.model import Level, Scope, Shape
from bridge.model.spelling import respelled
from bridge.ranger.resources import service_type, why_unmappable
from bridge.sources.base import Source
from bridge.sync.planning.mapping import COLUMN_KEYS_KEPT, Asset, Node


class _Suspect(NamedTuple):
    guid: str | None  # None if a dry run would create it.
    kind: str
    level: Level
    planned: list[tuple[str, str]]  # The cause and the subject of each that a dry run would classify.


class Unmappable:
    """One for each source in a run. Thread-safe. It reads only what has a name or a type that Ranger cannot map."""

    def __init__(self, run: Run, source: Source, shape: Shape) -> None:
        self._run, self._source, self._shape = run, source, shape
        self._suspects: dict[Scope, _Suspect] = {}
        self._is_odd = lru_cache(COLUMN_KEYS_KEPT)(self._is_odd_member)

    def note(self, assets: Iterable[Asset], outcomes: Mapping[str, Outcome]) -> None:
        """Called for all that were synced, changed or not: people and lineage classify an unchanged table too."""
        for asset in assets:
            outcome, level = outcomes.get(asset.qualified_name), asset.head.level
            if outcome is None or service_type(level.type) is None:
                continue
            is_subtype = outcome.type not in (None, level.type)
            if is_subtype or _cause(asset.head) or any(self._is_odd(node.level, node.key) for node in asset.members):
                planned = list(_planned(asset)) if self._run.options.dry_run else []
                scope = Scope(self._source.name, asset.database, asset.table, exact=True)
                self._suspects[scope] = _Suspect(outcome.guid, asset.kind, level, planned)

    def warn(self) -> None:
        """Called at the end of the run, when lineage has brought what it propagates."""
        for scopes in chunks(self._suspects):
            self._run.checkpoint()
            held = {entity.guid: entity for entity in self._read(scopes) if entity.active}
            for scope in scopes:
                suspect = self._suspects[scope]
                found = self._classified(held[suspect.guid], suspect) if suspect.guid in held else ()
                subjects: defaultdict[str, set[str]] = defaultdict(set)
                for cause, subject in (*suspect.planned, *found):
                    subjects[cause].add(subject)
                for cause, some in subjects.items():
                    self._run.warn(scope, f"Ranger cannot map the classified {', '.join(sorted(some))}: {cause}")

    def _is_odd_member(self, level: Level, key: str) -> bool:
        naming = self._source.naming
        return why_unmappable(level.type, naming.stem("d", "t") + naming.spelled(key) + naming.suffix) is not None

    def _read(self, scopes: Iterable[Scope]) -> Iterator[Stored]:
        guids = {scope: guid for scope in scopes if (guid := self._suspects[scope].guid)}
        yield from by_guid(self._run.client, (guid for scope, guid in guids.items() if not scope.table))
        yield from by_guid(self._run.client, (guid for scope, guid in guids.items() if scope.table), Depth.WHOLE)

    def _classified(self, head: Stored, suspect: _Suspect) -> Iterator[tuple[str, str]]:
        members = [
            (member, level, f"column {member.attributes.get('name')}")
            for level in self._shape.members
            for member in (head.children(level.link) if level.link else ())
        ]
        for entity, level, subject in ((head, suspect.level, suspect.kind), *members):
            if entity.raw.get("classifications") and (cause := self._stored_cause(entity, level)):
                yield cause, subject

    def _stored_cause(self, entity: Stored, level: Level) -> str | None:
        if service_type(level.type) and not service_type(entity.type):
            return f"Apache's tagsync has no mapper for the type {entity.type}; check that yours has one"
        name = entity.qualified_name
        return why_unmappable(entity.type, respelled(entity.type, name) if self._run.options.dry_run else name)


def _cause(node: Node) -> str | None:
    return why_unmappable(node.level.type, node.attributes["qualifiedName"])


def _planned(asset: Asset) -> Iterator[tuple[str, str]]:
    for node in asset.nodes:
        if any(annotation.kind == "tag" for annotation in node.annotations.values()) and (cause := _cause(node)):
            yield cause, f"column {node.label}" if node.key else asset.kind
