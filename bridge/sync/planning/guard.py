"""The guard: it holds the losses that are too many to be believed, or that come from the config."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.context.report import Held
from bridge.model.annotations import PROPAGATION
from bridge.model.records import GLOSSARY
from bridge.state.origins import kind_and_key
from bridge.sync.planning.losses import DELETE, Loss, decisions
from bridge.sync.planning.mapping import Asset

ALWAYS_BELIEVED = 10
BELIEVABLE_SHARE = 0.2
MOST_IN_A_RUN = 500
EXAMPLES = 5


@dataclass
class Census:
    """How much of a source is in scope and stays."""

    tables: int = 0
    uses: Counter[str] = field(default_factory=Counter)

    def add(self, asset: Asset) -> None:
        self.tables += asset.table is not None
        if not (nodes := [node for node in asset.nodes if node.annotations]):
            return
        self.uses.update(decisions((node.key, name) for node in nodes for name in node.annotations))
        propagating = ((node.key, each) for node in nodes for each in node.annotations.values() if each.propagate)
        self.uses.update(decisions((key, PROPAGATION + each.name) for key, each in propagating))

    def include(self, other: "Census") -> None:
        self.tables += other.tables
        self.uses += other.uses


class Verdict(NamedTuple):
    losses: Collection[Loss]  # Those that must wait.
    reasons: list[Held]


def hold(pending: Sequence[Loss], censuses: Mapping[str, Census], allowance: int) -> Verdict:
    """`allowance` releases the losses that would be held, if there are no more than that."""
    groups: defaultdict[tuple[str, str], list[Loss]] = defaultdict(list)
    for loss in pending:
        groups[loss.scope.source, loss.annotation].append(loss)
    total = _count(pending)
    waiting: set[Loss] = set()
    held = []
    for (source, annotation), group in groups.items():
        reason = _too_many(annotation, _count(group), censuses[source], total)
        if not reason and (group := [loss for loss in group if loss.always_waits]):
            reason = f"{_subject(annotation)}: {_doubt(group)}"
        if reason:
            waiting.update(group)
            held.append(Held(source, _count(group), reason, tuple(loss.scope for loss in group[:EXAMPLES])))
    return Verdict(waiting, held) if _count(waiting) > allowance else Verdict((), [])


def _doubt(losses: Sequence[Loss]) -> str:
    """Why these wait, however few they are."""
    if hidden := next((loss.hidden_key for loss in losses if loss.hidden_key), None):
        kind, key = kind_and_key(hidden)
        if kind == GLOSSARY:
            return f"the glossary {key!r} is no longer visible, so access may have been lost"
        return f"the {kind} key {key!r} is no longer visible, or not with that value, so access may have been lost"
    if doubt := next((loss.doubt for loss in losses if not loss.by_config), None):
        return doubt
    return "the source's tags and comments are unchanged, but the config's rules no longer ask for this"


def _too_many(annotation: str, count: int, census: Census, total: int) -> str | None:
    in_scope = count + (census.tables if annotation == DELETE else census.uses[annotation])
    if count > ALWAYS_BELIEVED and count > BELIEVABLE_SHARE * in_scope:
        of = "tables" if annotation == DELETE else "uses"
        share = f"{count} of {in_scope} {of} in scope would go"
        return f"{_subject(annotation)}: {share}, which is more than the limit of {BELIEVABLE_SHARE:.0%}"
    if total > MOST_IN_A_RUN:
        return f"{_subject(annotation)}: the run has {total} deletes and removals, and the limit is {MOST_IN_A_RUN}"
    return None


def _subject(annotation: str) -> str:
    name = "the propagation of " * annotation.startswith(PROPAGATION) + annotation.partition(":")[2]
    return "deletes" if annotation == DELETE else f"removals of {name}"


def _count(group: Iterable[Loss]) -> int:
    return sum(loss.count for loss in group)
