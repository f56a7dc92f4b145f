"""Loads a config whose logins cannot all be read, for the commands that can do without them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bridge.config.loading import is_disabled, parse_config, read_document
from bridge.config.references import References
from bridge.config.schema import Config
from bridge.model import ConfigError
from bridge.model.settings import Unresolved

# No qualified name or permission depends on these keys.
_LOGIN_KEYS = {"url", "username", "password", "token", "knox_jwt", "external_id", "bootstrap_servers"}
_LOGIN_KEYS |= {"client", "credentials"}
_AWS_SECRET = re.compile(r"(?<!\$)\$\{aws-secret:([^{}#]*)")


class Document(NamedTuple):
    """A config as it is written."""

    values: Any
    origin: str
    folder: Path = Path()

    @classmethod
    def read(cls, location: str | None) -> "Document":
        return cls(*read_document(location))

    def aws_secrets(self) -> list[str]:
        """The names of the secrets that loading it would fetch."""
        values = self.values
        if isinstance(values, Mapping) and isinstance(values.get("sources"), Mapping):
            values = {**values, "sources": [item for item in values["sources"].values() if not is_disabled(item)]}
        return sorted({name.strip() for text in _texts(values) for name in _AWS_SECRET.findall(text)})

    def disabled_sources(self) -> list[str]:
        sources = self.values.get("sources") if isinstance(self.values, Mapping) else None
        return [key for key, item in sources.items() if is_disabled(item)] if isinstance(sources, Mapping) else []

    def enabling(self, keys: list[str]) -> "Document":
        if not keys:
            return self
        woken = {key: {**self.values["sources"][key], "enabled": True} for key in keys}
        return self._replace(values={**self.values, "sources": {**self.values["sources"], **woken}})


class Lenient(NamedTuple):
    config: Config
    unread: dict[str, ConfigError]  # By key, such as `sources.shop.url`: the logins that are `Unresolved`.

    def lacks(self, section: str) -> list[ConfigError]:
        return [error for key, error in self.unread.items() if key.startswith(f"{section}.")]

    def reaching_atlas(self) -> Config:
        """The config, for a command that cannot do without Atlas's login."""
        if errors := self.lacks("atlas"):
            raise errors[0]
        return self.config


def load_leniently(document: Document, *, fetch_secrets: bool = True, discover: bool = True) -> Lenient:
    """A login that cannot be read fails only when it is used. Any other mistake raises ConfigError.

    Without `fetch_secrets` it contacts nothing, and without `discover` no source.
    """
    references = References(document.origin, document.folder)
    unread: dict[str, ConfigError] = {}

    def error_in(value: Any, where: str) -> ConfigError | None:
        if not fetch_secrets and any(map(_AWS_SECRET.search, _texts(value))):
            return ConfigError(
                f"{document.origin}: {where}: is needed, but this command fetches no secret. Write it out."
            )
        try:
            references.resolve(value, where)
        except ConfigError as error:
            return error
        return None

    def visit(value: Any, where: str, is_login: bool = False) -> Any:
        if is_login and (error := error_in(value, where)):
            unread[where] = error
            return Unresolved(str(error))
        if isinstance(value, dict) and not is_disabled(value):
            return {
                key: visit(item, f"{where}.{key}".lstrip("."), _is_login(where, key)) for key, item in value.items()
            }
        if isinstance(value, list):
            return [visit(item, f"{where}[{index}]") for index, item in enumerate(value)]
        if isinstance(value, str) and (error := error_in(value, where)):
            raise error
        return value

    values = visit(document.values, "")
    config = parse_config(values, document.origin, document.folder, discover=fetch_secrets and discover)
    return Lenient(config, unread)


def _is_login(section: str, key: str) -> bool:
    return key in _LOGIN_KEYS and section != "sources"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
