"""Collects what the stages did to each twin, and reports it as one change."""

from collections.abc import Callable, Iterable
from typing import Literal

from bridge.context.report import Change, Detail
from bridge.context.run import Run
from bridge.model import Scope
from bridge.model.trino import TrinoCatalog
from bridge.trino.entities import Path
from bridge.trino.plan import Step

_WHAT = "classification"


class Journal:
    def __init__(self, run: Run, catalog: TrinoCatalog, scope_of: Callable[[Path], Scope]) -> None:
        self._run, self._catalog, self._scope_of = run, catalog, scope_of
        self._changes: dict[Path, Change] = {}
        self._warnings: dict[tuple[Scope, str], None] = {}

    def added(self, steps: Iterable[Step]) -> None:
        for step in steps:
            details = [Detail("add", _WHAT, each.name, new=each.content or None) for each in step.add]
            old = {name: each.content or None for name, each in step.twin.direct.items()} if step.twin else {}
            details += [Detail("change", _WHAT, e.name, old=old[e.name], new=e.content or None) for e in step.change]
            details += [Detail("add", "people's work", f"from {work.qualified_name}") for work in step.inherit]
            self._note(step, "change" if step.twin else "add", details)
            self._warnings |= {(self._scope_of(step.path), warning): None for warning in step.warnings}

    def finished(self, step: Step, *, is_deleted: bool) -> None:
        details = [Detail("remove", _WHAT, name) for name in step.remove]
        if step.link and not is_deleted:
            carries = "nothing" if step.link == "NONE" else "from Hive to Trino only"
            details.append(Detail("add", "limit", "of what its link propagates", new=carries))
        self._note(step, "delete" if is_deleted else "change", details)

    def report(self) -> None:
        for path in sorted(self._changes):
            self._run.record(self._changes[path])
        if self._run.options.dry_run:
            self._run.count("entities_to_create", sum(change.action == "add" for change in self._changes.values()))
        for scope, warning in self._warnings:
            self._run.warn(scope, warning)

    def _note(self, step: Step, action: Literal["add", "change", "delete"], details: list[Detail]) -> None:
        if action == "change" and not details:
            return
        name, guid = self._catalog.qualified_name(*step.path), step.twin.guid if step.twin else None
        change = self._changes.get(step.path) or Change(action, "trino_entity", self._scope_of(step.path), name, guid)
        together = tuple(dict.fromkeys((*change.details, *details)))
        outcome = "delete" if action == "delete" else change.action
        self._changes[step.path] = change._replace(action=outcome, details=together)
