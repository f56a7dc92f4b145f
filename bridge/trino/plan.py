"""Decides what the twins need. It does no I/O.

A twin belongs to a name and is never renamed. When a Hive entity gets another name, the twin of that name gains its
classifications before the old twin loses them, so that Ranger never lacks a tag or sees two resources of one name.

A column needs a twin even if it only repeats its table's classifications: Ranger 2.6, which is inside Trino 476, does
not mask a column for a tag on its table or schema.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bridge.atlas.stored import Stored
from bridge.state.trino_records import TwinRecord
from bridge.trino.entities import Classification, Original, Path, Twin, parents


@dataclass
class View:
    """Some tables with all their columns, and their databases."""

    namespace: str
    originals: dict[Path, Original] = field(default_factory=dict)
    twins: dict[Path, list[Twin]] = field(default_factory=dict)  # Racing writers may have left several of one name.
    renamed: dict[str, Path] = field(default_factory=dict)  # By guid, where a twin's Hive entity has gone.


@dataclass(frozen=True)
class Step:
    """What one twin needs. Without `twin` it is to be created."""

    path: Path
    twin: Twin | None
    record: TwinRecord | None  # What it has on record once all is done, but for its link.
    add: tuple[Classification, ...] = ()
    change: tuple[Classification, ...] = ()
    remove: tuple[str, ...] = ()
    inherit: tuple[Stored, ...] = ()  # People's work on the twins of the names that its Hive entity had before.
    link: str | None = None  # The most that its link may carry, if that is still to be seen to.
    delete: bool = False
    successor: Path | None = None  # The name that its Hive entity has now, if that is another.
    warnings: tuple[str, ...] = ()

    @property
    def is_idle(self) -> bool:
        writes = self.add or self.change or self.remove or self.inherit or self.link or self.delete
        return self.twin is not None and self.record == self.twin.record and not writes


def plan(view: View, inherited: Mapping[Path, Sequence[Stored]]) -> list[Step]:
    """A step for each twin that exists or is needed, parents first."""
    steps = {
        path: [_step(view, path, twin, tuple(inherited.get(path, ()))) for twin in view.twins.get(path) or (None,)]
        for path in {*view.originals, *view.twins}
    }
    staying = {path for path, some in steps.items() if not all(step.delete for step in some)}
    holders = {parent for path in staying for parent in parents(path)}
    for path in holders - steps.keys():
        steps[path] = [Step(path, None, TwinRecord(view.namespace, created=True))]
    # Deleting one of two duplicates would take their one resource from Ranger, so they stay or go together.
    kept = staying | holders
    ordered = (replace(step, delete=path not in kept) for path in sorted(steps) for step in steps[path])
    return [step for step in ordered if step.twin or not step.delete]


def _step(view: View, path: Path, twin: Twin | None, inherit: tuple[Stored, ...]) -> Step:
    original, held = view.originals.get(path), twin or Twin("", is_disposable=True)
    truth = original.classifications if original else ()
    theirs = {name: Classification.of(raw) for work in inherit for name, raw in work.classifications.items()}
    theirs |= {name: each for name, each in held.direct.items() if name not in held.ours or name in theirs}
    # An entity holds a classification directly only once. One that is always valid protects the most.
    ranked = sorted(truth, key=lambda each: bool(each.raw.get("validityPeriods")))
    wanted = {each.name: each for each in reversed(ranked) if each.name not in theirs}
    holds = {*wanted.values(), *theirs.values(), *held.propagated}
    successor = view.renamed.get(held.original or "")
    link, warnings = _link(view, path, held)
    record = held.record or TwinRecord(view.namespace, created=twin is None)
    origin = original.guid if original else None if successor else held.original
    needs_record = twin is None or held.record or wanted or held.work or inherit or link
    present = {name: each for name, each in wanted.items() if name in held.direct}
    return Step(
        path,
        twin,
        record._replace(original=origin, classifications=frozenset(wanted)) if needs_record else None,
        add=tuple(wanted[name] for name in sorted(wanted.keys() - present.keys())),
        change=tuple(e for name, e in present.items() if e != held.direct[name] or held.direct[name].raw["propagate"]),
        remove=tuple(sorted(held.direct.keys() - wanted.keys() - theirs.keys())),
        inherit=inherit,
        link=link,
        delete=held.is_disposable and not wanted and not inherit,
        successor=successor if successor != path else None,
        warnings=(*warnings, *_shortfalls(path, set(ranked) - holds)),
    )


def _link(view: View, path: Path, twin: Twin) -> tuple[str | None, list[str]]:
    """A link to a Hive entity that now has another name would bring that name's classifications, so it is shut."""
    if not twin.link:
        return None, []
    is_astray = view.renamed.get(twin.link["guid"], path) != path
    if twin.record and twin.record.link == twin.link["guid"] and (twin.record.link_is_off or not is_astray):
        return None, []
    if twin.flows_back:
        return None, [
            f"The Trino entity of {'.'.join(path)} passes a classification back to Hive, so its link still propagates "
            "both ways. Put that classification on the Hive entity instead."
        ]
    return "NONE" if is_astray else "ONE_TO_TWO", []


def _shortfalls(path: Path, missing: set[Classification]) -> Iterator[str]:
    for name in sorted({each.name for each in missing}):
        yield (
            f"{'.'.join(path)} has {name} with other attributes or validity periods than its Trino entity, which can "
            "hold it only once. A policy that tests them may decide otherwise in Trino."
        )
