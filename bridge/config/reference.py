"""Writes the config reference and the JSON Schema from the settings: `python -m bridge.config.reference docs`."""

import json
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from bridge.config.json_schema import REFERENCE, SCHEMA_FILE, Json, config_schema, schema_text
from bridge.sources import BUILT_IN, settings_class
from bridge.sources.base import SourceSettings
from bridge.sources.shared.aws import AwsSettings
from bridge.sources.shared.google.settings import GoogleSettings

_INTRODUCTION = f"""\
# Config reference

<!-- Generated from the settings by `make docs`. Edit their docstrings, not this page. -->

The config is one YAML file: `--config`, else `$ATLAS_BRIDGE_CONFIG`, else `atlas-bridge.yaml`. It may also be
`s3://BUCKET/KEY` or `ssm:PARAMETER`. An unknown key is an error, and relative paths start at the file's folder.
`atlas-bridge init` writes a first one, with a [JSON Schema]({SCHEMA_FILE}) that gives editors completion.

| In any value | Stands for |
|---|---|
| `${{env:NAME}}` | An environment variable |
| `${{file:PATH}}` | A file's text, without its last line break |
| `${{aws-secret:NAME}}`, `${{aws-secret:NAME#key}}` | A secret in AWS Secrets Manager, or one key of its JSON |
| `$${{` | A literal `${{` |

Inside `[...]` or `{{...}}`, put quotes around a reference. A length of time is written `0s`, `30m`, `6h` or `2d`.
"""
# The settings that several types share: a heading, a text, their class and one such type.
_FAMILIES: tuple[tuple[str, str, type[SourceSettings], str], ...] = (
    ("## `sources.KEY`", "Every source has these settings, and those of its type.", SourceSettings, "file"),
    ("### AWS sources", "Credentials and AWS_ENDPOINT_URL work as in any AWS tool.", AwsSettings, "glue"),
    ("### Google sources", "Which projects to read, and as whom.", GoogleSettings, "bigquery"),
)
_KINDS = {"string": "text", "boolean": "true or false", "integer": "whole number", "number": "number"}


class _Page:
    def __init__(self) -> None:
        self._schema = config_schema()

    def lines(self) -> Iterator[str]:
        yield _INTRODUCTION
        yield "## Top level\n"
        yield from self._table(self._schema, nested=False)
        for key, setting in self._schema["properties"].items():
            if key == "sources":
                yield from self._sources(setting["additionalProperties"]["allOf"])
            for suffix, section in self._sections(setting):
                yield from self._section(f"## `{key}{suffix}`", section)

    def _sources(self, cases: list[Json]) -> Iterator[str]:
        types = {case["if"]["properties"]["type"]["const"]: self._resolved(case["then"]) for case in cases}
        shared: list[tuple[str, Json]] = []  # Each setting that a family's table has explained.
        for heading, text, family, example in _FAMILIES:
            settings = [item for item in types[example]["properties"].items() if item not in shared]
            own = {key: setting for key, setting in settings if key in family.model_fields}
            yield from self._section(heading, {**types[example], "description": text, "properties": own})
            shared += own.items()
        for name in BUILT_IN:
            told = [key for key, setting in types[name]["properties"].items() if (key, setting) in shared]
            more = f" See [{name}](sources/{name}.md)."
            for heading, _, family, _ in _FAMILIES[1:]:
                if issubclass(settings_class(name), family):
                    more += f" It has the settings of {heading.removeprefix('### ')}."
            yield from self._section(f"### `type: {name}`", types[name], told, more)

    def _section(self, heading: str, section: Json, without: Collection[str] = (), more: str = "") -> Iterator[str]:
        yield f"{heading}\n\n{_one_line(section.get('description', ''))}{more}\n"
        yield from self._table(section, without)

    def _table(self, section: Json, without: Collection[str] = (), *, nested: bool = True) -> Iterator[str]:
        if rows := list(self._rows(section, "", without, nested)):
            yield from ("| Key | Value | Default | Meaning |", "|---|---|---|---|", *rows, "")

    def _rows(self, section: Json, prefix: str, without: Collection[str], nested: bool) -> Iterator[str]:
        for key, setting in section.get("properties", {}).items():
            if key in without:
                continue
            default = "required" if key in section.get("required", ()) else _default(setting.get("default"))
            meaning = _one_line(setting.get("description", "")).replace("|", "\\|")
            yield f"| `{prefix}{key}` | {self._kind(setting)} | {default} | {meaning} |"
            for suffix, inner in self._sections(setting) if nested else ():
                yield from self._rows(inner, f"{prefix}{key}{suffix}.", (), nested)

    def _sections(self, setting: Json) -> Iterator[tuple[str, Json]]:
        """The mappings of settings that a value may be or hold, each with how its keys are reached."""
        if "$ref" in setting and "properties" in (section := self._resolved(setting)):
            yield "", section
        for choice in _choices(setting):
            yield from self._sections(choice)
        for keyword, suffix in (("items", "[]"), ("additionalProperties", ".NAME")):
            if isinstance(inner := setting.get(keyword), dict):
                yield from ((suffix + more, section) for more, section in self._sections(inner))

    def _kind(self, setting: Json) -> str:
        setting = self._resolved(setting)
        if choices := _choices(setting):
            return " or ".join(dict.fromkeys(map(self._kind, choices)))
        if values := setting.get("enum") or ([setting["const"]] if "const" in setting else ()):
            return ", ".join(f"`{value}`" for value in values)
        if setting.get("writeOnly"):
            return "secret"
        if "minimum" in setting and "maximum" in setting:
            return f"{setting['minimum']:,} to {setting['maximum']:,}"
        return {"array": "list", "object": "mapping", **_KINDS}.get(setting.get("type", ""), "any")

    def _resolved(self, setting: Json) -> Json:
        found: Json = self._schema["$defs"][setting["$ref"].rpartition("/")[2]] if "$ref" in setting else setting
        return found


def _choices(setting: Json) -> list[Json]:
    choices = setting.get("anyOf") or setting.get("oneOf") or ()
    return [choice for choice in choices if choice not in ({"type": "null"}, REFERENCE)]


def _default(value: object) -> str:
    if value in (None, "", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def generated_files() -> dict[str, str]:
    """The content of each generated file under docs/."""
    return {"config.md": "\n".join(_Page().lines()), SCHEMA_FILE: schema_text()}


if __name__ == "__main__":
    for file_name, content in generated_files().items():
        Path(sys.argv[1], file_name).write_text(content, encoding="utf-8")
