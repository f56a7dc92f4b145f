"""Replaces `${env:NAME}`, `${file:PATH}` and `${aws-secret:NAME#key}` in the config's values."""

import json
import os
import re
from pathlib import Path
from typing import Any

from bridge.common.errors import suggestion
from bridge.common.secrets import remember
from bridge.config.aws import own_call, region_in
from bridge.model import ConfigError
from bridge.sources.shared.aws import AwsError

_REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")


class References:
    """`$${` stands for a literal `${`. What a reference gives is never searched for further references."""

    def __init__(self, origin: str, folder: Path) -> None:
        self._origin = origin
        self._folder = folder
        self._aws_secrets: dict[str, str] = {}
        self._readers = {"env": self._environment, "file": self._file, "aws-secret": self._aws_secret}

    def resolve(self, value: Any, where: str = "") -> Any:
        if isinstance(value, dict):
            return {key: self.resolve(item, f"{where}.{key}".lstrip(".")) for key, item in value.items()}
        if isinstance(value, list):
            return [self.resolve(item, f"{where}[{index}]") for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        try:
            return _REFERENCE.sub(self._replacement, value)
        except ConfigError as error:
            raise ConfigError(f"{self._origin}: {where}: {error}") from None

    def _replacement(self, match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        kind, colon, name = match[2].partition(":")
        if not colon:
            raise ConfigError("write ${env:NAME}, ${file:PATH} or ${aws-secret:NAME#key}; $${ is a literal ${")
        if kind not in self._readers:
            raise ConfigError(f"{kind!r} is not a known kind of reference.{suggestion(kind, self._readers)}")
        return self._readers[kind](name.strip())

    def _environment(self, name: str) -> str:
        if name not in os.environ:
            raise ConfigError(f"the environment variable {name} is not set")
        return os.environ[name]

    def _file(self, name: str) -> str:
        path = self._folder / Path(name).expanduser()
        try:
            return path.read_text("utf-8-sig").rstrip("\n")
        except OSError as error:
            raise ConfigError(f"{path} cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise ConfigError(f"{path} is not UTF-8 text") from None

    def _aws_secret(self, reference: str) -> str:
        name, _, key = reference.partition("#")
        if name not in self._aws_secrets:
            self._aws_secrets[name] = _fetch_aws_secret(name)
        if not key:
            remember(self._aws_secrets[name])
            return self._aws_secrets[name]
        try:
            return str(json.loads(self._aws_secrets[name])[key])
        except (ValueError, KeyError, TypeError):
            raise ConfigError(f"the AWS secret {name} is not a JSON object with the key {key!r}") from None


def _fetch_aws_secret(name: str) -> str:
    try:
        secret = own_call("secretsmanager", "GetSecretValue", region_in(name), SecretId=name)
    except AwsError as error:
        raise ConfigError(f"the AWS secret {name} cannot be read: {error}") from None
    if "SecretString" not in secret:
        raise ConfigError(f"the AWS secret {name} is binary. Store it as text.")
    return str(secret["SecretString"])
