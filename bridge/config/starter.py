"""The first config, as `init` writes it."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bridge.common.secrets import is_secret_name, redact_patterns, without_login
from bridge.config.json_schema import SCHEMA_FILE
from bridge.model import ConfigError
from bridge.sources import settings_class

Value = str | list[str]

PASSWORD_VARIABLE = "ATLAS_PASSWORD"
_REFERENCE = re.compile(r"\$\{(env|file|aws-secret):[^{}]+\}")
_PLAIN = re.compile(r"(?!null$)\w[\w./@-]*(://[\w.-]+(:\d+)?[\w./-]*)?", re.ASCII | re.IGNORECASE)
_LAYOUT = """\
# yaml-language-server: $schema={schema}
# Every setting is in docs/config.md. A value may be ${{env:NAME}}, ${{file:PATH}} or ${{aws-secret:NAME#key}}.
atlas:
  url: {url}
  username: {username}
  password: ${{env:{password}}}

sources:
  {key}:
{source}
    # exclude: ["*/tmp_*"]  # database or database/table, with globs

# With no rule, the cloud tag KEY becomes the classification tag_KEY. Only a rule attaches any other.
# tags:
#   define:
#     PII: {{description: Personal data}}
#   rules:
#     - {{key: sensitivity, value: pii, classification: PII, propagate: true}}
"""


class Starter(NamedTuple):
    atlas_url: str
    username: str
    key: str
    source: Mapping[str, Value]  # Its settings, `type` among them.

    def text(self) -> str:
        return _LAYOUT.format(
            schema=SCHEMA_FILE,
            url=_scalar(self.atlas_url),
            username=_scalar(self.username),
            password=PASSWORD_VARIABLE,
            key=_scalar(self.key),
            source="\n".join(self._source_lines()),
        )

    def _source_lines(self) -> Iterator[str]:
        fields = settings_class(str(self.source["type"])).model_fields
        for name, value in self.source.items():
            _refuse_a_secret(name, value)
            if name in fields and name != "type" and fields[name].description:
                yield f"    # {str(fields[name].description).splitlines()[0]}"
            written = _scalar(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"    {_scalar(name)}: {written}"


def _scalar(text: str) -> str:
    is_plain = (_PLAIN.fullmatch(text) and not text.isdecimal()) or re.fullmatch(r"\$\{env:\w+\}", text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _refuse_a_secret(name: str, value: Value) -> None:
    for text in [value] if isinstance(value, str) else value:
        bare = _REFERENCE.sub("", text)
        is_secret = (is_secret_name(name) and name != "credentials") or without_login(bare) != bare
        if bare and (is_secret or redact_patterns(bare) != bare):
            raise ConfigError(f"{name} holds a secret, which init does not write. Give it as '{name}=${{env:NAME}}'.")
