"""The classifications that a command's options name."""

from collections.abc import Sequence

from bridge.atlas.types import TypeRegistry
from bridge.cli.options import SENSITIVE
from bridge.common.errors import ConfigError, suggestion
from bridge.config import Config
from bridge.graph.exposure import Labels
from bridge.model.scope import matches


def classifications_like(types: TypeRegistry, patterns: Sequence[str], option: str | None = None) -> frozenset[str]:
    """With their subtypes. A pattern given with `option` must match one, or a slip would look like an all-clear."""
    names = types.names("CLASSIFICATION")
    for pattern in patterns if option else ():
        if not any(matches(pattern, name) for name in names):
            raise ConfigError(f"{option}: Atlas has no classification {pattern!r}.{suggestion(pattern, names)}")
    return frozenset(n for n in names if any(matches(p, kind) for p in patterns for kind in types.ancestry(n)))


def labels_of(
    config: Config, types: TypeRegistry, sensitive: Sequence[str] | None, cleared: Sequence[str] | None
) -> Labels:
    """Unless they are named, the sensitive ones are the usual names and those that a `looks_like` rule gives."""
    harmless = classifications_like(types, cleared or (), "--cleared")
    personal = [rule.classification for rule in config.tags.rules if rule.looks_like and rule.classification]
    guarded = classifications_like(types, sensitive or [*SENSITIVE, *personal], "--sensitive" if sensitive else None)
    return Labels(guarded - harmless, harmless)
