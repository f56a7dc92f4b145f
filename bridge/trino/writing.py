"""Carries out the steps of a plan, in two stages that the caller keeps apart: `add` and `finish`."""

import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

from bridge.atlas import edges, writing
from bridge.atlas.batches import NEW_ENTITIES_PER_REQUEST, batches
from bridge.atlas.reading import Depth, by_guid, by_name
from bridge.atlas.stored import GROUP, Json, Stored, placeholder, pointer
from bridge.common.batching import batched
from bridge.context.run import Run
from bridge.model.trino import TrinoCatalog
from bridge.state import renaming
from bridge.state.duplicates import take_over
from bridge.state.trino_records import TwinRecord
from bridge.state.trino_types import CATALOG, CATALOG_LINK, INSTANCE, PARENT_LINKS, TWIN_TYPES
from bridge.trino import records
from bridge.trino.entities import Classification, Path, Twin, level_of
from bridge.trino.plan import Step


class Writer:
    """Several threads may use it, each for databases of its own."""

    def __init__(self, run: Run, catalog: TrinoCatalog) -> None:
        self._run, self._client, self._catalog = run, run.client, catalog
        self._guids: dict[Path, str] = {}  # Of the catalog, the schemas and the tables.
        self._catalog_lock = threading.Lock()  # Creates under one parent conflict.

    def add(self, steps: Sequence[Step]) -> bool:
        """Create, add and update. False if another writer created a twin first, so that the plan is out of date."""
        self._guids.update({step.path: step.twin.guid for step in steps if step.twin and len(step.path) < 3})
        guids = [step.twin.guid if step.twin else "" for step in steps]
        new = [index for index, step in enumerate(steps) if not step.twin]
        for batch in batches(new):
            self._run.checkpoint()
            if (created := self._create([steps[index] for index in batch])) is None:
                return False
            for index, guid in zip(batch, created, strict=True):
                guids[index] = guid
        self._attach({step.twin.guid: step for step in steps if step.twin and step.add})
        for guid, step in zip(guids, steps, strict=True):
            for work in step.inherit:
                take_over(self._client, guid, work)
            if step.twin and step.change:
                updates = [_copy(each, step.twin.direct[each.name]) for each in step.change]
                writing.update_classifications(self._client, guid, updates)
        return True

    def finish(self, steps: Sequence[Step]) -> Collection[str]:
        """Delete, remove, narrow links, and bring the records up to date. Returns the guids of the deleted twins."""
        by_twin = {step.twin.guid: step for step in steps if step.twin}
        deleted: set[str] = set()
        for length in (3, 2, 1):
            spare = [guid for guid, step in by_twin.items() if step.delete and len(step.path) == length]
            for batch in batched(by_guid(self._client, spare, Depth.LINKS), NEW_ENTITIES_PER_REQUEST):
                doomed = [twin.guid for twin in batch if _may_go(twin, by_twin[twin.guid])]
                writing.delete(self._client, doomed)
                deleted.update(doomed)
        staying = {guid: step for guid, step in by_twin.items() if guid not in deleted}
        for guid, step in staying.items():
            for name in step.remove:
                writing.remove_classification(self._client, guid, name)
        linked = [(step.twin.link, step.link) for step in staying.values() if step.twin and step.twin.link]
        for direction in ("ONE_TO_TWO", "NONE"):
            guids = [end["relationshipGuid"] for end, most in linked if most == direction]
            edges.switch_off(self._client, guids, self._run.patience, keep=direction)
        records.amend(self._client, {guid: partial(_finished, step) for guid, step in staying.items() if step.record})
        return deleted

    def _create(self, steps: Sequence[Step]) -> list[str] | None:
        if all(len(step.path) > 1 for step in steps):
            return self._upsert(steps)
        with self._catalog_lock:
            if () not in self._guids:
                self._guids[()] = self._catalog_guid()
            return self._upsert(steps)

    def _upsert(self, steps: Sequence[Step]) -> list[str] | None:
        placeholders = {step.path: placeholder() for step in steps}
        entities = []
        for step in steps:
            level, above = len(step.path) - 1, step.path[:-1]
            link, name = PARENT_LINKS[level], self._catalog.qualified_name(*step.path)
            parent = pointer(placeholders.get(above) or self._guids[above], link)
            entity = _entity(TWIN_TYPES[level], placeholders[step.path], name, step.path[-1], {link.up: parent})
            entity["businessAttributes"] = {GROUP: step.record.group() if step.record else {}}
            entities.append(entity | {"classifications": list(map(_copy, step.add))})
        result = renaming.upsert(self._client, entities, entities)
        guids = {path: result.guids[placeholder] for path, placeholder in placeholders.items()}
        self._guids.update({path: guid for path, guid in guids.items() if len(path) < 3})
        return list(guids.values()) if all(guid in result.created for guid in guids.values()) else None

    def _catalog_guid(self) -> str:
        """An instance or a catalog that exists is left as it is."""
        catalog, instance = self._catalog
        name = self._catalog.qualified_name()
        if found := by_name(self._client, CATALOG, [name]).get(name):
            return found.guid
        host = by_name(self._client, INSTANCE, [instance]).get(instance)
        entities = [] if host else [_entity(INSTANCE, placeholder(), instance, instance, {})]
        parent = pointer(host.guid if host else entities[0]["guid"], CATALOG_LINK)
        entities.append(_entity(CATALOG, placeholder(), name, catalog, {CATALOG_LINK.up: parent}))
        entities[-1]["attributes"]["connectorType"] = "hive"
        return renaming.upsert(self._client, entities, entities).guids[entities[-1]["guid"]]

    def _attach(self, steps: dict[str, Step]) -> None:
        """A classification is recorded before it is applied, and again afterwards if a racing run erased that."""
        edits: dict[str, records.Edit] = {guid: partial(_announced, step) for guid, step in steps.items()}
        records.amend(self._client, edits)
        holders: defaultdict[Classification, list[str]] = defaultdict(list)
        for guid, step in steps.items():
            for classification in step.add:
                holders[classification].append(guid)
        for classification, guids in holders.items():
            for batch in batches(guids):
                writing.add_classification(self._client, batch, _copy(classification))
        records.amend(self._client, edits)


def _announced(step: Step, held: TwinRecord | None, _: frozenset[str]) -> TwinRecord:
    """The twin goes on naming its former Hive entity until people's work has followed that."""
    assert step.twin and step.record
    record = held or step.record._replace(original=step.twin.original or step.record.original)
    return record._replace(classifications=record.classifications | step.record.classifications)


def _finished(step: Step, held: TwinRecord | None, attached: frozenset[str]) -> TwinRecord:
    """What a racing run has applied meanwhile stays on record. What people's work brought along is theirs now."""
    assert step.twin and step.record
    inherited = {name for work in step.inherit for name in work.classifications}
    others = (held.classifications & attached) - inherited if held else frozenset()
    record = step.record._replace(classifications=step.record.classifications | others)
    if step.link and step.twin.link:
        return record._replace(link=step.twin.link["guid"], link_is_off=step.link == "NONE")
    return record


def _may_go(twin: Stored, step: Step) -> bool:
    """It is asked again of a fresh read, since people may have added something since the plan."""
    has_children = any(twin.related(link.down) for link in PARENT_LINKS[level_of(twin) + 1 :])
    return bool(step.record and twin.active and not has_children and Twin.of(twin, step.record.namespace).is_disposable)


def _entity(type_name: str, guid: str, qualified_name: str, name: str, parent: Json) -> Json:
    attributes = {"qualifiedName": qualified_name, "name": name}
    return {"typeName": type_name, "guid": guid, "attributes": attributes, "relationshipAttributes": parent}


def _copy(classification: Classification, replaced: Classification | None = None) -> Json:
    """An update keeps each attribute that it does not name, so it names those of the `replaced` one too."""
    cleared = dict.fromkeys(replaced.raw.get("attributes") or ()) if replaced else {}
    return {
        "typeName": classification.name,
        "attributes": cleared | (classification.raw.get("attributes") or {}),
        "validityPeriods": classification.raw.get("validityPeriods") or [],
        "propagate": False,
        "removePropagationsOnEntityDelete": False,
    }
