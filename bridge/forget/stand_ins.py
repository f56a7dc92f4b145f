"""Sources that stand in for those of a catalog which the config no longer has. They are never contacted."""

from collections.abc import Collection

from bridge.config import Config
from bridge.model import ConfigError
from bridge.model.settings import Unresolved
from bridge.sources import settings_class, source_types
from bridge.sources.base import SourceSettings

# Forgetting needs only a source's types and names, so the settings that say where it is get a placeholder.
_PLACEHOLDERS = {"projects": ["*"], "path": "unknown"}


def with_stand_ins(config: Config, readers: Collection[str], namespace: str | None) -> Config:
    """The config with one source for each reader, under the reader's name, in place of its own sources."""
    if unknown := sorted(set(readers) - set(source_types())):
        raise ConfigError(f"A source of type {unknown[0]} wrote this catalog. Install the package that has that type.")
    sources = {reader: _stand_in(reader, namespace) for reader in sorted(readers)}
    storage = namespace if "s3" in readers else config.path_namespace
    return config.model_copy(update={"sources": sources, "storage_namespace": storage})


def _stand_in(reader: str, namespace: str | None) -> SourceSettings:
    settings, absent = settings_class(reader), Unresolved("The config has no source for this catalog.")
    given = {"type": reader, "namespace": namespace, **_PLACEHOLDERS}
    required = (name for name, field in settings.model_fields.items() if field.is_required())
    return settings.model_validate({name: given.get(name, absent) for name in required})
