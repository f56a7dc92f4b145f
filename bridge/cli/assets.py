"""How the commands that question Atlas name its assets."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from urllib.parse import quote_plus

from bridge.atlas.connection import Atlas
from bridge.atlas.limits import URL_BUDGET
from bridge.config import Config
from bridge.graph.model import Asset
from bridge.graph.names import NotFound, by_qualified_name, in_scope
from bridge.graph.reader import GraphReader
from bridge.model import ConfigError, Scope
from bridge.model.scope import MAX_SCOPE_LENGTH, matches


@contextmanager
def connected(config: Config) -> Iterator[tuple[Atlas, GraphReader]]:
    atlas = Atlas(config.atlas)
    with closing(atlas.client):
        yield atlas, GraphReader(atlas.client, atlas.types)


def find_assets(config: Config, reader: GraphReader, names: Sequence[str] | None) -> list[Asset]:
    """The tables or columns that scopes or qualified names stand for. No name means all that the config covers."""
    guids = [guid for name in names or ["*"] for guid in _find(config, reader, name.strip())]
    return [reader[guid] for guid in dict.fromkeys(guids)]


def _find(config: Config, reader: GraphReader, name: str) -> list[str]:
    if not name or name != name.encode(errors="replace").decode():
        raise ConfigError(f"{name[:80]!r} is not a valid name. Write a scope or a qualified name, in UTF-8.")
    if len(name) > MAX_SCOPE_LENGTH or len(quote_plus(name)) > URL_BUDGET:
        raise ConfigError(f"{name[:80]!r}... is too long to look up in Atlas.")
    if not any(matches(name.partition("/")[0], key) for key in config.sources):
        return [asset.guid for asset in by_qualified_name(reader, name, config.sources)]
    scope = Scope.parse(name)
    try:
        return list(in_scope(reader, config.open_sources(config.keys_for(scope)), scope))
    except NotFound:
        with suppress(NotFound):  # Someone's qualified name may look like a scope.
            return [asset.guid for asset in by_qualified_name(reader, name, guess=False)]
        raise
