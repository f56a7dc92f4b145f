"""What a plan would take away, and the plan without those losses that the guard has not allowed.

A new kind of loss starts here: `losses_of` lists it for the guard, and `withholding` takes it out of the plan.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bridge.atlas.annotations import annotation_on
from bridge.atlas.stored import Carried
from bridge.model import Scope
from bridge.model.annotations import PROPAGATION, Annotation
from bridge.model.naming import enclosing
from bridge.model.records import GLOSSARY, NOTHING
from bridge.state.origins import is_secondhand
from bridge.sync.planning.plan import Plan, Removal, Step

DELETE = ""  # In place of an annotation, it stands for the table or database itself.
WHOLE_ENTITY = ("", DELETE)

Allowed = Collection[tuple[str, str]]  # The (member key, annotation) of each loss in one scope that may go ahead.


class Loss(NamedTuple):
    """A delete, or the removals of one annotation from one table and its columns."""

    scope: Scope
    annotation: str = DELETE
    count: int = 1  # type: ignore[assignment]
    hidden_key: str | None = None  # The cloud tag behind it, if its key can no longer be seen anywhere.
    by_config: bool = False  # A rule has changed, and not the source.
    doubt: str | None = None  # Any other reason for which it waits, however few there are.

    @property
    def always_waits(self) -> bool:
        return bool(self.hidden_key or self.by_config or self.doubt)


class Spreading(NamedTuple):
    """A removal that would also take propagated copies away."""

    annotation: str
    guid: str  # Of the entity that loses it. It is empty for a successor that has not been created.
    qualified_name: str
    column: str | None
    term: str = ""  # The guid of the term, if the copies are of a term's classifications.
    is_read: bool = True  # Otherwise it has no copy yet, though this run's lineage may give it one.
    follows_rebuild: bool = False  # The entity may hold other data now than what was copied from it.

    @property
    def name(self) -> str:
        return self.annotation.partition(":")[2]


def spreading(
    plan: Plan, removals: Iterable[Removal], term_guids: Mapping[str, str], written: Mapping[str, str] = NOTHING
) -> Iterator[Spreading]:
    """A column that is dropped is not among them: its copies keep what they have.

    `written` has the guids by member key, once the plan is written. A successor then carries what was withheld.
    """
    steps = {step.node.key: step for step in plan.steps}
    for removal in removals:
        if (step := steps.get(removal.key)) and step.before and not removal.fallback:
            kind, _, name = removal.annotation.partition(":")
            guid = step.stored.guid if step.stored else written.get(removal.key, "")
            column = step.node.label if removal.key else None
            found = Spreading(removal.annotation, guid, step.node.attributes.get("qualifiedName", ""), column)
            if kind == "term" and any(each.origin == term_guids.get(name) for each in step.before.carried):
                yield found._replace(term=term_guids[name])
            elif (name, step.before.guid) in step.before.carried:
                is_read = bool(step.stored and step.stored.related("inputToProcesses"))
                yield found._replace(is_read=is_read, follows_rebuild=removal.since is not None)


def untagged(removals: Iterable[Spreading]) -> set[Carried]:
    """The classifications of which these removals say that the data never needed them, wherever it was copied to."""
    lasting = (each for each in removals if each.guid and not (each.term or each.follows_rebuild))
    return {Carried(each.name, each.guid) for each in lasting}


def losses_of(scope: Scope, removals: Sequence[Removal], is_hidden: Callable[[str], bool]) -> list[Loss]:
    hidden = {each.annotation: origin for each in removals for origin in _origins(each) if is_hidden(origin)}
    counts = decisions(removal.place for removal in removals if not is_secondhand(removal.origins))
    counts |= Counter({removal.annotation for removal in removals})
    by_config = {removal.annotation for removal in removals if removal.by_config}
    doubts = {removal.annotation: removal.doubt for removal in removals if removal.doubt}
    return [
        Loss(scope, name, count, hidden.get(name), name in by_config, doubts.get(name))
        for name, count in counts.items()
    ]


def _origins(removal: Removal) -> Sequence[str]:
    """A term that the source itself had assigned has no tag behind it, but its glossary may be hidden."""
    kind, _, name = removal.annotation.partition(":")
    return [f"{GLOSSARY}:{name.partition('/')[0]}"] if kind == "term" and not removal.origins else removal.origins


def decisions(places: Iterable[tuple[str, str]]) -> Counter[str]:
    """Counts the uses of each annotation. One that columns share with their table is one decision, and counts once."""
    counts: Counter[str] = Counter()
    on_table = set()
    for key, annotation in places:
        counts[annotation] += 1
        if not key:
            on_table.add(annotation)
    for annotation in on_table:
        counts[annotation] = 1
    return counts


def withholding(plan: Plan, allowed: Allowed) -> Plan:
    """The plan as it may be applied. A column goes with all its annotations, or stays with them all."""
    blocked = {removal.key for removal in plan.removals if removal.place not in allowed}
    if not blocked:
        return plan
    staying = {member.key for member in plan.drops} & blocked
    withheld = [removal for removal in plan.removals if removal.key in staying or removal.place not in allowed]
    kept: defaultdict[str, set[str]] = defaultdict(set)
    for removal in withheld:
        kept[removal.key].add(removal.annotation)
    steps = [_keeping(step, kept[step.node.key]) if step.node.key in kept else step for step in plan.steps]
    removals = [removal for removal in plan.removals if removal.annotation not in kept.get(removal.key, ())]
    return replace(_without_drops(plan, staying), steps=steps, removals=removals, withheld=withheld)


def keeping_hidden(plan: Plan, labels: Collection[str]) -> Plan:
    """The plan without the drops of these columns, which the source may only be hiding."""
    hidden = [member for member in plan.drops if member.label in labels]
    return replace(_without_drops(plan, {member.key for member in hidden}), hidden=[*plan.hidden, *hidden])


def _keeping(step: Step, withheld: Collection[str]) -> Step:
    changing = {*step.detach, *(each.id for each in step.refresh)}
    if unknown := [name for name in withheld if name not in changing and not name.startswith(PROPAGATION)]:
        raise NotImplementedError(f"the removal of {unknown[0]} cannot be withheld")
    propagating = {each.id for each in step.refresh if PROPAGATION + each.name in withheld}
    refresh = [each._replace(propagate=True) if each.id in propagating else each for each in step.refresh]
    # An update that would only have stopped the propagation has nothing left to do.
    refresh = [each for each in refresh if each.id not in withheld and _held(step, each) != each._replace(origins=())]
    detach = [name for name in step.detach if name not in withheld]
    owned = step.owned | step.held.only([name for name in step.held.annotations if name in {*withheld, *propagating}])
    return replace(step, refresh=refresh, detach=detach, owned=owned)


def _held(step: Step, annotation: Annotation) -> Annotation | None:
    return annotation_on(step.before, annotation.id, {}) if step.before else None


def _without_drops(plan: Plan, keys: Collection[str]) -> Plan:
    """A column that stays keeps its nested fields."""
    keys = {*keys, *(member.key for member in plan.drops if enclosing(member.key, keys))}
    return replace(
        plan,
        drops=[member for member in plan.drops if member.key not in keys],
        staying=[*plan.staying, *(member for member in plan.drops if member.key in keys)],
        removals=[removal for removal in plan.removals if removal.key not in keys],
    )
