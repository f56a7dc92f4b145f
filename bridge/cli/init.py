"""The command `init`."""

import os
import re
import sys
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bridge.config.lenient import Document
    from bridge.config.starter import Value

_DEFAULT_KEYS = {"glue": "lake", "bigquery": "bq"}
_LISTS = ("projects", "locations", "bootstrap_servers", "include", "exclude", "paths", "prefixes", "objects")


def init(
    atlas_url: Annotated[str | None, typer.Option(metavar="URL", help="Atlas's address, as in the browser.")] = None,
    username: Annotated[str | None, typer.Option(metavar="NAME", help="The Atlas user. Default: admin.")] = None,
    source_type: Annotated[str | None, typer.Option("--type", help="The kind of source. Default: glue.")] = None,
    name: Annotated[str | None, typer.Option(metavar="KEY", help="The source's key in the config.")] = None,
    namespace: Annotated[str | None, typer.Option(help="The text after @ in qualified names.")] = None,
    profile: Annotated[str | None, typer.Option(help="An AWS profile. Default: $AWS_PROFILE.")] = None,
    region: Annotated[str | None, typer.Option(help="An AWS Region. Default: that of the profile.")] = None,
    project: Annotated[list[str] | None, typer.Option(metavar="ID", help="A Google project. Repeatable.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any other setting of the source.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the config and its JSON Schema.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Only print the config's JSON Schema.")] = False,
    config: Annotated[
        str | None,
        typer.Option("--config", "-c", metavar="FILE", help="Default: $ATLAS_BRIDGE_CONFIG, else atlas-bridge.yaml."),
    ] = None,
) -> None:
    """Write a first config, and a JSON Schema for editors. On a terminal it asks for what the flags leave out.

    \b
    Examples:
      atlas-bridge init
      atlas-bridge init --atlas-url https://atlas.example.com:21443 --region eu-west-1
      atlas-bridge init --atlas-url http://localhost:21000 --type bigquery --project shop-prod
      atlas-bridge init --schema > atlas-bridge.schema.json
    """
    from bridge.config.json_schema import schema_text
    from bridge.config.starter import Starter

    if schema:
        print(schema_text(), end="")
        return
    path = _destination(config, force)
    atlas_url = _address(atlas_url) if atlas_url else _ask("Atlas's address", None, "--atlas-url", _address)
    username = username or _ask("Atlas user", "admin")
    kinds = "Type of source (glue, bigquery, sql, kafka, ...)"
    source_type = _known_type(source_type) if source_type else _ask(kinds, "glue", check=_known_type)
    key = name or _DEFAULT_KEYS.get(source_type, source_type)
    flags = {"type": source_type, "namespace": namespace, "profile": profile, "region": region, "projects": project}
    given: dict[str, Value] = {setting: value for setting, value in flags.items() if value}
    given |= dict(map(_assignment, settings or ()))
    _write(path, Starter(atlas_url, username, key, _completed(source_type, key, given)).text(), force, config)


def _destination(location: str | None, force: bool) -> Path:
    from bridge.config.loading import IN_AWS, config_location
    from bridge.model import ConfigError

    origin = config_location(location)
    if origin.startswith(IN_AWS):
        raise ConfigError(f"{origin}: init writes a local file. Name one with --config, and upload it afterwards.")
    path = Path(origin).expanduser()
    if os.path.lexists(path) and not force:
        raise ConfigError(f"{origin} exists already. Replace it with --force, or name another file with --config.")
    return path


def _ask(question: str, default: str | None, flag: str = "", check: Callable[[str], str] = str) -> str:
    """On a terminal it asks until `check` takes the answer, so that a slip does not cost the earlier ones."""
    from bridge.model import ConfigError

    while sys.stdin.isatty():
        try:
            return check(typer.prompt(question, default=default, show_default=bool(default)).strip())
        except ConfigError as error:
            print(error, file=sys.stderr)
    if default is None:
        raise ConfigError(f"There is no terminal to ask on, so give {flag}.")
    return default


def _address(url: str) -> str:
    from bridge.atlas.settings import base_url
    from bridge.model import ConfigError

    try:
        return base_url(url)
    except ValueError as error:
        raise ConfigError(f"Atlas's address: {error}") from None


def _known_type(name: str) -> str:
    from bridge.sources import source_types

    return _one_of(source_types(), "type of source", name.lower())


def _one_of(choices: Collection[str], noun: str, answer: str) -> str:
    from bridge.common.errors import ConfigError, suggestion

    if answer not in choices:
        raise ConfigError(f"{answer!r} is not a known {noun}.{suggestion(answer, choices)}")
    return answer


def _valid_setting(source_type: str, name: str, answer: str) -> str:
    from pydantic import TypeAdapter, ValidationError

    from bridge.model import ConfigError
    from bridge.model.settings import explain
    from bridge.sources import settings_class

    annotation = settings_class(source_type).model_fields[name].rebuild_annotation()
    try:
        TypeAdapter(annotation).validate_python(_value(name, answer))
    except ValidationError as error:
        raise ConfigError(explain(error, name)) from None
    return answer


def _assignment(text: str) -> tuple[str, "Value"]:
    from bridge.model import ConfigError

    name, equals, value = text.partition("=")
    if not equals or name == "type":
        raise ConfigError("--set takes KEY=VALUE, such as include='sales*,hr/people'. The type is set by --type.")
    return name, _value(name, value)


def _value(name: str, text: str) -> "Value":
    return [item.strip() for item in text.split(",")] if name in _LISTS else text


def _completed(source_type: str, key: str, given: dict[str, "Value"]) -> dict[str, "Value"]:
    """The source's settings, with an answer for each that it requires."""
    from bridge.sources import settings_class
    from bridge.sources.shared.aws import AwsSettings

    settings = settings_class(source_type)
    is_aws = issubclass(settings, AwsSettings)
    values = given | (_aws_login(given) if is_aws and source_type != "openlineage" else {})
    for name, field in settings.model_fields.items():
        if name in values or not field.is_required():
            continue
        check = partial(_valid_setting, source_type, name)
        if name == "url":  # It usually holds a password.
            values[name] = "${env:" + re.sub(r"\W", "_", key).upper() + "_URL}"
        elif name == "namespace":
            question = "Namespace (the text after @, as Ranger knows it)"
            values[name] = _ask(question, "primary" if is_aws else key, check=check)
        else:
            flag = "--project" if name == "projects" else f"--set {name}=VALUE"
            values[name] = _value(name, _ask(str(field.description).rstrip("."), None, flag, check))
    return values


def _aws_login(given: dict[str, "Value"]) -> dict[str, "Value"]:
    """Offers what the AWS config files and the environment hold. It calls nothing."""
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    try:
        profiles = Session().full_config["profiles"]
    except BotoCoreError:
        profiles = {}
    profile = str(given.get("profile") or os.environ.get("AWS_PROFILE") or "")
    if "profile" not in given and profiles.keys() - {"default"}:
        known = partial(_one_of, sorted({"default", *profiles}), "AWS profile")
        profile = _ask(f"AWS profile ({', '.join(profiles)})", profile or "default", check=known)
    regions = [os.environ.get("AWS_REGION"), os.environ.get("AWS_DEFAULT_REGION")]
    found = next(filter(None, (*regions, profiles.get(profile or "default", {}).get("region"))), None)
    region = given.get("region") or _ask("AWS Region", found, "--region", partial(_valid_setting, "glue", "region"))
    # Naming the default profile would hide credentials in the environment.
    return {"region": region, **({"profile": profile} if profile not in ("", "default") else {})}


def _write(path: Path, text: str, force: bool, location: str | None) -> None:
    from shlex import quote

    from bridge.common.yaml_file import parse_yaml
    from bridge.config.json_schema import SCHEMA_FILE, schema_text
    from bridge.config.lenient import Document, load_leniently
    from bridge.model import BridgeError

    document = Document(parse_yaml(text.encode(errors="replace"), str(path)), f"{path} was not written", path.parent)
    load_leniently(document, fetch_secrets=False)
    schema = path.with_name(SCHEMA_FILE)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w" if force else "x", encoding="utf-8", errors="replace") as file:
            file.write(text)
        if force or not schema.exists():
            schema.write_text(schema_text(), encoding="utf-8")
    except OSError as error:
        raise BridgeError(f"{error.filename}: cannot be written: {error.strerror}") from None
    print(f"Wrote {path}; {schema.name} beside it gives editors completion.")
    _tell_what_is_left_out(document)
    print("Next:")
    for variable in re.findall(r"^ +\w+: \$\{env:(\w+)\}", text, re.MULTILINE):
        if variable not in os.environ:
            print(f"  export {variable}=...")
    for command in ("doctor", "plan", "sync"):
        print(f"  atlas-bridge {command}" + (f" --config {quote(location)}" if location else ""))


def _tell_what_is_left_out(document: "Document") -> None:
    """What exists beside the source. The config is written whether or not its system answers."""
    from bridge.common.text import printable
    from bridge.config.lenient import load_leniently
    from bridge.doctor.diagnosis import coverage_checks

    if [source["type"] for source in document.values["sources"].values()] != ["glue"]:
        return
    os.environ.setdefault("AWS_MAX_ATTEMPTS", "1")  # Someone is waiting, and may not have signed in yet.
    sources = load_leniently(document).config.open_sources()
    for check in (check for source in sources for check in coverage_checks(source, sources)):
        if check.status == "warning":
            print(printable(f"{check.name.capitalize()}: {check.detail} {check.fix}"))
