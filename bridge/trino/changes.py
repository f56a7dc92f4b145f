"""What a run has changed so far, as far as twins depend on it. It does no I/O."""

from collections.abc import Iterable, Mapping

from bridge.context.report import Change, Detail
from bridge.model import Scope
from bridge.trino.entities import Classification, Original, Path
from bridge.trino.plan import View


class Changes:
    """The details are kept only in a dry run, where Atlas does not show their effect."""

    def __init__(self, *, dry_run: bool) -> None:
        self._dry_run = dry_run
        self.by_scope: dict[Scope, list[Change]] = {}

    def note(self, change: Change) -> None:
        if change.kind == "trino_entity":
            return
        details = tuple(detail for detail in change.details if _matters(detail))
        if details or change.action in ("rename", "delete", "merge") or change.kind == "process":
            self.by_scope.setdefault(change.scope, []).append(change._replace(details=details * self._dry_run))


def _matters(detail: Detail) -> bool:
    if "." in (detail.column or ""):  # A nested field has no twin.
        return False
    is_about_column = detail.what == "column" and detail.action in ("change", "rename", "remove")
    return is_about_column or detail.what in ("tag", "term")


def foresee(view: View, changes: Mapping[Path, Iterable[Change]]) -> None:
    """Make the view show the changes that a dry run found. What they would propagate is not foreseen."""
    for path, some in changes.items():
        for change in (change for change in some if change.kind != "process"):
            if change.action == "delete":
                view.originals = {p: original for p, original in view.originals.items() if p[: len(path)] != path}
            _foresee_details(view, path, change.details)


def _foresee_details(view: View, path: Path, details: Iterable[Detail]) -> None:
    columns = [detail for detail in details if detail.what == "column" and detail.action != "change"]
    leaving = {d: view.originals.pop((*path, (d.old if d.new else d.name).lower()), None) for d in columns}
    for detail, original in leaving.items():
        if original and detail.action == "rename":
            view.renamed[original.guid] = renamed = (*path, detail.new.lower())
            view.originals[renamed] = original
    for detail in details:
        if detail.what == "tag" and detail.action in ("add", "change", "remove"):
            at = (*path, detail.column.lower()) if detail.column else path
            original = view.originals.get(at, Original(""))
            others = (each for each in original.classifications if each.name != detail.name)
            new = () if detail.action == "remove" else (_classification(detail),)
            view.originals[at] = original._replace(classifications=(*new, *others))


def _classification(detail: Detail) -> Classification:
    """A detail shows the attributes as `VALUE, NAME=VALUE, propagates`."""
    parts = (part.rpartition("=") for part in (detail.new or "").split(", ") if part != "propagates")
    attributes = {name or "value": text for name, _, text in parts}
    return Classification.of({"typeName": detail.name, "attributes": attributes})
