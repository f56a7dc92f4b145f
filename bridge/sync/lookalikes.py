"""Refuses a source that has the identity of a catalog in Atlas, and nothing else in common with it."""

from bridge.context.run import Run
from bridge.model import SourceError
from bridge.sources.base import Source
from bridge.state.digests import token
from bridge.state.signs import read_signs, write_signs
from bridge.state.types import RUN

SIGNS_OF_A_RUN = 100
SIGNS_KEPT = 200  # Earlier ones stay, since one server may be reached at several addresses in turn.


def check_signs(run: Run, source: Source) -> None:
    """The first source to be synced under an identity leaves its signs. Each later one must show one of them."""
    signs = sorted({token(sign)[:12] for sign in source.signs()})
    if not signs or not run.types.exists(RUN):
        return
    identity = source.identity()
    known = read_signs(run.client, identity)
    if known and set(known).isdisjoint(signs):
        raise SourceError(
            f"the catalog {identity} was synced from {source.lookalike}. Give each catalog a namespace of its own. "
            f"If this is the same one, set its catalog_id to {identity}."
        )
    sample = signs[:SIGNS_OF_A_RUN]
    # A few new signs, such as the folder of each CI job, are not worth a write.
    if 2 * len(set(sample).intersection(known)) <= len(sample) and not run.options.dry_run:
        write_signs(run.client, identity, list(dict.fromkeys([*sample, *known]))[:SIGNS_KEPT])
