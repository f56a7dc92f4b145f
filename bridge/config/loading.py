"""Finds, reads and checks the config."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bridge.common.errors import suggestion
from bridge.common.yaml_file import MAX_BYTES, load_yaml, parse_yaml
from bridge.config.aws import own_call, region_in
from bridge.config.overlaps import refuse_overlaps
from bridge.config.references import References
from bridge.config.schema import Config, DisabledSource
from bridge.config.tags import KINDS
from bridge.model import ConfigError
from bridge.model.scope import matches
from bridge.model.settings import explain
from bridge.sources import BUILT_IN
from bridge.sources.shared.aws import AwsError, translated

ENVIRONMENT_VARIABLE = "ATLAS_BRIDGE_CONFIG"
DEFAULT_FILE = "atlas-bridge.yaml"
IN_AWS = ("s3://", "ssm:")


def config_location(given: str | os.PathLike[str] | None = None) -> str:
    return os.fspath(given or os.environ.get(ENVIRONMENT_VARIABLE) or DEFAULT_FILE)


def load_config(location: str | os.PathLike[str] | None = None) -> Config:
    """Load a file, `s3://BUCKET/KEY` or `ssm:PARAMETER`."""
    return parse_config(*read_document(location))


def read_document(location: str | os.PathLike[str] | None) -> tuple[Any, str, Path]:
    """The config as it is written, where it came from, and the folder in which its relative paths start."""
    origin = config_location(location)
    if origin.startswith(IN_AWS):
        return parse_yaml(_fetch_from_aws(origin), origin), origin, Path()
    path = Path(origin).expanduser()
    if not path.exists():
        raise ConfigError(f"{origin}: no such file. Write one with `atlas-bridge init`, or name it with --config.")
    return load_yaml(path), origin, path.parent


def parse_config(document: Any, origin: str = "the config", folder: Path = Path(), *, discover: bool = True) -> Config:
    """Check a config that is already a mapping, and resolve its references."""
    if not isinstance(document, Mapping):
        raise ConfigError(f"{origin}: must be a mapping with the keys atlas and sources")
    references = References(origin, folder)
    values = references.resolve(_without_disabled_sources(document, references))
    for key in ("atlas", "ranger"):
        server = values.get(key)
        if isinstance(server, dict) and isinstance(server.get("ca_file"), str):
            server["ca_file"] = str(folder / Path(server["ca_file"]).expanduser())
            if not Path(server["ca_file"]).exists():
                raise ConfigError(f"{origin}: {key}.ca_file: there is no file {server['ca_file']}")
    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        raise ConfigError(explain(error, origin)) from None
    config._origin, config._folder = origin, folder
    refuse_overlaps(config.sources, origin)
    _refuse_unknown_kinds(config)
    _refuse_unknown_sources(config)
    if discover:
        config.discover()
    return config


def _refuse_unknown_kinds(config: Config) -> None:
    """A source from another package may have kinds of its own."""
    for index, rule in enumerate(config.tags.rules):
        unknown = [kind for kind in rule.kinds if kind not in KINDS]
        if unknown and all(source.type in BUILT_IN for source in config.sources.values()):
            cause = f"no tag is of the kind {unknown[0]!r}; the kinds are {', '.join(KINDS)}"
            raise ConfigError(f"{config.origin}: tags.rules[{index}].from: {cause}")


def _refuse_unknown_sources(config: Config) -> None:
    """A rule whose scope starts with the database, or with a misspelt source, would leave data unmasked."""
    for key, settings in config.sources.items():
        for name in (name for name in settings.sources_named() if name not in config.sources):
            cause = f"there is no source {name!r}.{suggestion(name, config.sources)}"
            raise ConfigError(f"{config.origin}: sources.{key}: {cause}")
    for index, rule in enumerate(config.tags.rules):
        for scope in rule.scopes_named.values():
            if not any(matches(scope.source.partition(":")[0], key) for key in config.sources):
                cause = (
                    f"the scope {scope} does not start with a source's key.{suggestion(scope.source, config.sources)}"
                )
                raise ConfigError(f"{config.origin}: tags.rules[{index}]: {cause}")


def is_disabled(source: Any) -> bool:
    return isinstance(source, Mapping) and str(source.get("enabled")).lower() in ("false", "no", "off")


def _without_disabled_sources(document: Mapping[str, Any], references: References) -> dict[str, Any]:
    """A disabled source's secrets need not exist, so only its type and namespace are kept."""
    values = dict(document)
    if isinstance(values.get("sources"), Mapping):
        values["sources"] = {
            key: _disabled(source, references, f"sources.{key}", names_paths="storage_namespace" not in values)
            if is_disabled(source)
            else source
            for key, source in values["sources"].items()
        }
    return values


def _disabled(source: Mapping[str, Any], references: References, where: str, *, names_paths: bool) -> DisabledSource:
    """Switching a source off must not rename the storage paths of the others."""
    kind, namespace = str(source.get("type")).lower(), None
    if names_paths and kind in ("glue", "athena", "s3"):
        try:
            namespace = references.resolve(source.get("namespace"), f"{where}.namespace")
        except ConfigError as error:
            raise ConfigError(
                f"{error}. Storage paths may be named after it, unless you set storage_namespace."
            ) from None
    return DisabledSource(type=kind, namespace=namespace)


def _fetch_from_aws(origin: str) -> bytes:
    try:
        if origin.startswith("s3://"):
            bucket, _, key = origin.removeprefix("s3://").partition("/")
            body = own_call("s3", "GetObject", Bucket=bucket, Key=key)["Body"]
            with translated("s3", "GetObject"):
                return bytes(body.read(MAX_BYTES + 1))
        name = parameter_name(origin)
        reply = own_call("ssm", "GetParameter", region_in(name), Name=name, WithDecryption=True)
        return str(reply["Parameter"]["Value"]).encode()
    except AwsError as error:
        raise ConfigError(f"{origin}: cannot be read: {error}") from None


def parameter_name(location: str) -> str:
    return location.removeprefix("ssm:").removeprefix("//")
