import json
import os
import pty

import jsonschema
import pytest
import yaml
from typer.testing import CliRunner

from bridge.cli.app import app
from bridge.config import load_config
from bridge.model import ConfigError
from bridge.sources import BUILT_IN

URL = ["--atlas-url", "https://atlas.example.com:21443/index.html#!/search"]
REQUIRED = {
    "bigquery": ["--project", "shop-prod"],
    "dataplex": ["--project", "shop-prod"],
    "datacatalog": ["--project", "shop-prod"],
    "datalineage": ["--project", "shop-prod", "--set", "locations=eu,us"],
    "kafka": ["--set", "bootstrap_servers=a:9092,b:9092"],
    "dbt": ["--set", "manifest=target/manifest.json"],
    "file": ["--set", "path=assets.yaml"],
}


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ATLAS_PASSWORD", "never-written-down")
    return lambda *arguments: CliRunner().invoke(app, ["init", *arguments], catch_exceptions=False)


@pytest.fixture
def profiles(tmp_path, monkeypatch):
    (tmp_path / "aws").write_text("[default]\nregion = us-east-2\n[profile prod]\nregion = eu-central-1\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws"))
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_DEFAULT_REGION")


@pytest.mark.parametrize("kind", BUILT_IN)
def test_what_it_writes_loads_and_fits_its_schema(init, tmp_path, monkeypatch, kind):
    monkeypatch.setenv("MINE_URL", f"{'redis' if kind == 'redis' else 'https'}://server.example.com")

    init(*URL, "--type", kind, "--name", "mine", *REQUIRED.get(kind, ()))

    config, text = load_config(), (tmp_path / "atlas-bridge.yaml").read_text()
    assert (config.atlas.url, config.sources["mine"].type) == (("https://atlas.example.com:21443",), kind)
    assert "never-written-down" not in text
    schema = json.loads((tmp_path / text.splitlines()[0].partition("$schema=")[2]).read_text())
    jsonschema.validate(yaml.safe_load(text), schema)


def test_its_commented_examples_load_too(init, tmp_path):
    init(*URL)
    path = tmp_path / "atlas-bridge.yaml"
    text = path.read_text().replace("# exclude", "exclude").replace("# tags:", "tags:").replace("\n#   ", "\n  ")
    path.write_text(text)

    config = load_config()

    assert (config.sources["lake"].exclude, config.tags.rules[0].classification) == (("*/tmp_*",), "PII")


@pytest.mark.parametrize("text", ["null", "a: b # c", "'\"", "[x", "007", "Zoë\nsources: {}", "*", "~"])
def test_any_text_stays_that_text(init, text):
    init(*URL, "--username", text)

    assert load_config().atlas.username == text


def test_it_replaces_nothing_without_force(init, tmp_path):
    config, schema = tmp_path / "atlas-bridge.yaml", tmp_path / "atlas-bridge.schema.json"
    config.write_text("mine")
    schema.write_text("mine")

    with pytest.raises(ConfigError, match="--force"):
        init(*URL)
    init(*URL, "--config", "other.yaml")
    assert (config.read_text(), schema.read_text()) == ("mine", "mine")

    init(*URL, "--force")
    assert load_config().sources["lake"].namespace == "primary"
    assert schema.read_text() == init("--schema").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give --atlas-url"),
        (["--atlas-url", "https://me:hunter2@atlas"], "put the login in username and password"),
        ([*URL, "--type", "gleu"], "Did you mean 'glue'"),
        ([*URL, "--type", "bigquery"], "give --project"),
        ([*URL, "--region", "Ireland"], "Region such as"),
        ([*URL, "--set", "inclde=a"], "Did you mean 'include'"),
        ([*URL, "--type", "sql", "--set", "url=postgresql://me:hunter2@db/shop"], "holds a secret"),
        ([*URL, "--type", "sql", "--set", "password=hunter2"], "holds a secret"),
        ([*URL, "--config", "s3://bucket/config.yaml"], "local file"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(init, tmp_path, arguments, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        init(*arguments)

    assert "hunter2" not in str(raised.value)
    assert list(tmp_path.iterdir()) == []


def test_it_takes_the_region_of_the_profile(init, profiles, monkeypatch):
    init(*URL)
    assert (load_config().sources["lake"].profile, load_config().sources["lake"].region) == (None, "us-east-2")

    monkeypatch.setenv("AWS_PROFILE", "prod")
    init(*URL, "--force")
    assert (load_config().sources["lake"].profile, load_config().sources["lake"].region) == ("prod", "eu-central-1")


def test_on_a_terminal_it_offers_what_it_finds_and_asks_again_after_a_slip(cli, profiles, tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"localhost\nhttp://localhost:21000/\nbridge\ngleu\n\nprd\nprod\nIreland\n\nmy emr\nemr\n")

    said = cli("init", stdin=terminal, timeout=60).stdout

    os.close(keyboard)
    os.close(terminal)
    assert "(default, prod)" in said
    assert "[eu-central-1]" in said
    assert "export ATLAS_PASSWORD=" in said
    assert yaml.safe_load((tmp_path / "atlas-bridge.yaml").read_text()) == {
        "atlas": {"url": "http://localhost:21000", "username": "bridge", "password": "${env:ATLAS_PASSWORD}"},
        "sources": {"lake": {"type": "glue", "region": "eu-central-1", "profile": "prod", "namespace": "emr"}},
    }
