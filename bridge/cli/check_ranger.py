"""Runs the comparison with Ranger for the scopes that a command was given."""

from collections.abc import Sequence
from contextlib import closing

from bridge.config import Config
from bridge.graph.checks_ranger import Survey, Surveyor
from bridge.graph.model import Asset
from bridge.graph.reader import GraphReader
from bridge.model import Scope
from bridge.model.scope import matches
from bridge.ranger.client import RangerClient


def survey_of(config: Config, reader: GraphReader, assets: Sequence[Asset], names: Sequence[str] | None) -> Survey:
    """`assets` are those that `names` stand for. The config must have a `ranger` section."""
    assert config.ranger is not None
    scopes = [
        Scope.parse(name)
        for name in names or ["*"]
        if any(matches(name.strip().partition("/")[0], key) for key in config.sources)
    ]
    # A qualified name may belong to any source. Otherwise those out of scope stay shut, so they need no extra.
    named = {key for scope in scopes for key in config.keys_for(scope)}
    sources = config.open_sources(named if len(scopes) == len(names or scopes) else None)
    with closing(RangerClient(config.ranger)) as ranger:
        return Surveyor(reader, sources, scopes, assets).survey(ranger)
