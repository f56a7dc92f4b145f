"""The config file's settings."""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PrivateAttr, SerializeAsAny

from bridge.atlas.settings import AtlasSettings
from bridge.common.errors import suggestion
from bridge.config.events import EventSettings
from bridge.config.lineage import LineageSettings
from bridge.config.neo4j import Neo4jSettings
from bridge.config.notifications import NotificationSettings
from bridge.config.tags import TagSettings
from bridge.model import ConfigError, Scope
from bridge.model.scope import matches
from bridge.model.settings import Duration, Namespace, Settings, written_as
from bridge.ranger.settings import RangerSettings
from bridge.sources import settings_class, source_types
from bridge.sources.base import Context, Source, SourceSettings

DEFAULT_NAMESPACE = "primary"


class DeleteSettings(Settings):
    """How long to wait before something is deleted from Atlas."""

    after: Duration = timedelta(hours=6)
    """How long a table must be missing before it is deleted, and how long a rebuilt one keeps its classifications."""


class DisabledSource(SourceSettings):
    """Stands in for a source with `enabled: false`."""

    enabled: bool = False
    namespace: str | None = None

    def open(self, context: Context) -> Sequence[Source]:
        return ()

    def storage_namespace(self) -> str | None:
        return self.namespace


def _typed_source(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    name = str(value.get("type") or "").lower()
    try:
        settings = settings_class(name)
    except KeyError:
        problem = f"{value['type']!r} is not a known type of source." if name else "needs a type."
        raise ValueError(f"{problem}{suggestion(name, source_types())}") from None
    return settings.model_validate({**value, "type": name})


SourceKey = Annotated[str, written_as(r"\w[\w.-]*", "a key of letters, digits, _, - and dots")]


class Config(Settings):
    """A whole config file."""

    atlas: AtlasSettings
    """Where Atlas is and how to log in."""
    sources: dict[SourceKey, Annotated[SerializeAsAny[SourceSettings], BeforeValidator(_typed_source)]] = Field(
        min_length=1
    )
    """The catalogs to read, each under a key of your choice. That key is the first part of a scope."""
    deletes: DeleteSettings = Field(default_factory=DeleteSettings)
    """How long to wait before something is deleted from Atlas."""
    tags: TagSettings = Field(default_factory=TagSettings)
    """How cloud tags and the names of columns lead to classifications."""
    lineage: LineageSettings = Field(default_factory=LineageSettings)
    """How the table names in lineage are matched to entities."""
    events: EventSettings = Field(default_factory=EventSettings)
    """Where `listen` gets change events."""
    notifications: tuple[NotificationSettings, ...] = ()
    """Where to send a digest of each run's notable changes."""
    ranger: RangerSettings | None = None
    """Lets `doctor`, `check` and `audit` see what Ranger holds."""
    neo4j: Neo4jSettings | None = None
    """Where `export neo4j` writes."""
    storage_namespace: Namespace | None = None
    """The text after @ in the names of storage paths. By default, that of the first Glue, Athena or S3 source."""

    _origin: str = PrivateAttr("the config")
    _folder: Path = PrivateAttr(default_factory=Path)

    @property
    def origin(self) -> str:
        """Where the config came from, for messages."""
        return self._origin

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def path_namespace(self) -> str:
        offered = (settings.storage_namespace() for settings in self.sources.values())
        return self.storage_namespace or next(filter(None, offered), DEFAULT_NAMESPACE)

    def source_keys(self, pattern: str) -> list[str]:
        """The enabled sources that the first part of a scope names."""
        keys = [pattern] if pattern in self.sources else [key for key in self.sources if matches(pattern, key)]
        if not keys:
            raise ConfigError(f"{self.origin} has no source {pattern!r}.{suggestion(pattern, self.sources)}")
        enabled = [key for key in keys if self.sources[key].enabled]
        if not enabled:
            raise ConfigError(f"{self.origin}: sources.{keys[0]} has enabled: false.")
        return enabled

    def keys_for(self, scope: Scope) -> list[str]:
        """As `source_keys`, with the discovered sources that the scope names too."""
        discovered = (key for key in self.sources if ":" in key and scope.names_source(key))
        return list(dict.fromkeys((*self.source_keys(scope.source), *discovered)))

    def discover(self) -> None:
        """Add the sources that others stand for, such as one for each catalog that a glob matches."""
        configured = dict(self.sources)
        for key, settings in configured.items():
            self.sources.update({f"{key}:{name}": found for name, found in settings.discover(configured).items()})

    def open_sources(self, keys: Iterable[str] | None = None) -> list[Source]:
        """Fresh readers for the enabled sources, or for some of them. It does no I/O."""
        chosen = self.sources if keys is None else set(keys)
        return [
            source
            for key, settings in self.sources.items()
            if settings.enabled and key in chosen
            for source in settings.open(self.context(key))
        ]

    def context(self, key: str) -> Context:
        alone = partial(Context, folder=self.folder, storage_namespace=self.path_namespace)

        def others(keys: Collection[str]) -> list[Source]:
            named = (name for name in self.sources if not keys or name in keys or name.partition(":")[0] in keys)
            chosen = (name for name in named if name != key and self.sources[name].enabled)
            return [source for name in chosen for source in self.sources[name].open(alone(name))]

        return alone(key, others=others)
