"""What a user can do about the names in a flow that fit no entity. Where that is nothing, there is no warning."""

from collections import defaultdict
from collections.abc import Sequence

from bridge.lineage.drawing import Drawing
from bridge.lineage.gaps import MOST_NAMED
from bridge.lineage.resolver import Resolver
from bridge.model import Reference
from bridge.model.paths import FILE_SYSTEMS


def advice_on(missing: Sequence[Reference], drawing: Drawing, resolver: Resolver) -> list[str]:
    """Each is a sentence that lacks its subject."""
    ends, by_advice = drawing.ends(), defaultdict(list)
    feeding = {name for flow in drawing.flows if any(map(ends.get, flow.outputs)) for name in flow.inputs}
    for name in (name for name in missing if name.system not in FILE_SYSTEMS):
        if resolver.is_foreign(name):
            alias = repr(str(name._replace(path=name.path[:1]))[:200])
            advice = f"in an unknown catalog. If a source reads that catalog, add {alias} to that source's `aliases`"
        elif not resolver.candidates(name):
            advice = "which no source reads. Add a source for it, or list its server under a source's `aliases`"
        elif len(resolver.named(name)) > 1:
            advice = "which several sources have. Leave its server under the `aliases` of only one"
        elif name in feeding:
            advice = (
                "which is not in Atlas, or was created only later, so no classification propagates from it. "
                "Sync it, or classify the tables that it feeds with a rule"
            )
        else:
            continue  # What it wrote is gone, or is still to be synced.
        by_advice[advice].append(repr(str(name)[:200]))
    return [
        f"names {', '.join(names[:MOST_NAMED])}{', ...' * (len(names) > MOST_NAMED)}, {advice}."
        for advice, names in by_advice.items()
    ]
