import codecs
import json
from datetime import timedelta

import pytest

from bridge.config import load_config, parse_config
from bridge.model import ConfigError

CLEAN = """\
atlas:
  url: https://atlas.example.com:21443
  username: bridge
  password: ${env:ATLAS_PASSWORD}
sources:
  lake:
    type: glue
    region: eu-west-1
    account: 012345670123
    namespace: primary
    include: ["sales*", "hr/people"]
deletes:
  after: 1h 30m
tags:
  define:
    PII: {parent: Sensitive, description: Données personnelles}
    Sensitive:
  rules:
    - {key: pii, value: true, classification: PII}
    - {key: level, value: [1.10, no], classification: Sensitive}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("ATLAS_PASSWORD", "correct horse")

    def write_and_load(content):
        path = tmp_path / "atlas-bridge.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return write_and_load


def test_unquoted_values_stay_as_written(load):
    config = load(CLEAN)

    assert config.sources["lake"].account == "012345670123"
    assert [rule.value for rule in config.tags.rules] == [("true",), ("1.10", "no")]
    assert config.deletes.after == timedelta(minutes=90)
    assert config.atlas.password.get_secret_value() == "correct horse"
    assert "correct horse" not in repr(config)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        f"---\n{CLEAN}\n...\n",
    ],
    ids=["crlf", "bom", "utf-16", "markers"],
)
def test_a_file_saved_another_way_reads_the_same(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    "tail",
    [
        "/",
        "/index.html#!/search/searchResult?type=hive_table",
        "/login.jsp;ATLASSESSIONID=1",
        "/api/atlas/v2/",
        "/n/index.html",
    ],
)
@pytest.mark.parametrize("base", ["https://atlas.example.com:21443", "https://knox.example.com/gateway/cdp/atlas"])
def test_a_url_from_the_browser(load, base, tail):
    assert load(CLEAN.replace("https://atlas.example.com:21443", base + tail)).atlas.url == (base,)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("username", "usrname", r"atlas: unknown key 'usrname'. Did you mean 'username'\? Allowed: url,"),
        ("type: glue", "type: gleu", r"sources.lake: 'gleu' is not a known type of source. Did you mean 'glue'"),
        ("    type: glue\n", "", r"sources.lake: needs a type. Allowed: glue,"),
        ("    namespace: primary\n", "", r"sources.lake.namespace: is required"),
        ("namespace: primary", "namespace: a@b", r"sources.lake.namespace: .*@"),
        ("include", "inclde", r"sources.lake: unknown key 'inclde'. Did you mean 'include'"),
        ("1h 30m", "90", r"deletes.after: write a number and a unit"),
        ("https://", "", r"atlas.url: write the whole address"),
        ("https://", "https://bridge:hunter2@", r"atlas.url: put the login in username and password"),
        ("  username: bridge\n", "", r"username and password go together"),
        ("ATLAS_PASSWORD", "UNSET", r"atlas.password: the environment variable UNSET is not set"),
        ("env:", "evn:", r"Did you mean 'env'"),
        (", classification: PII", "", r"tags.rules\[0\]: give either ignore"),
        ("classification: PII", "classification: P-I-I", r"tags.rules\[0\].classification: .*letter"),
        ("Sensitive:\n", "Sensitive: {parent: PII}\n", r"form a loop"),
        ("deletes:", "atlas:", r"line 12: the key 'atlas' appears twice\. Merge the two"),
        ("  after", "\tafter", r"line 13: .*Indent with spaces"),
        ('["sales*", "hr/people"]', "[*/tmp]", r"line 11: .*Put quotes around"),
        (CLEAN, "", r"must be a mapping with the keys atlas and sources"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_remedy(load, old, new, message):
    with pytest.raises(ConfigError, match=rf"atlas-bridge\.yaml.*{message}") as raised:
        load(CLEAN.replace(old, new))

    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "Save it as UTF-8"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested deeper"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "more than the limit",
        ),
    ],
    ids=["cp1252", "deep", "aliases"],
)
def test_what_cannot_be_read_is_refused(load, content, message):
    with pytest.raises(ConfigError, match=message):
        load(content)


def test_a_secret_from_a_file_beside_the_config(load, tmp_path):
    (tmp_path / "password.txt").write_bytes(codecs.BOM_UTF8 + b"pa${env:ss} \r\n")

    config = load(CLEAN.replace("env:ATLAS_PASSWORD", "file:password.txt"))

    assert config.atlas.password.get_secret_value() == "pa${env:ss} "


def test_a_disabled_source_needs_no_secret_and_keeps_the_storage_namespace(load):
    disabled = "sources:\n  old:\n    type: glue\n    namespace: first\n    enabled: false\n    profile: ${env:UNSET}\n"

    config = load(CLEAN.replace("sources:\n", disabled))

    assert [source.name for source in config.open_sources()] == ["lake"]
    assert config.path_namespace == "first"


def test_a_disabled_sources_namespace_is_resolved_if_it_names_the_storage_paths(load, monkeypatch):
    disabled = "sources:\n  old:\n    type: Glue\n    namespace: ${env:NS}\n    enabled: false\n"
    text = CLEAN.replace("sources:\n", disabled)
    monkeypatch.setenv("NS", "first")
    assert load(text).path_namespace == "first"

    monkeypatch.delenv("NS")
    with pytest.raises(ConfigError, match=r"sources\.old\.namespace: .* NS is not set.*storage_namespace"):
        load(text)
    assert load(text + "storage_namespace: paths\n").path_namespace == "paths"
    assert load(text.replace("Glue", "sql")).path_namespace == load(CLEAN).path_namespace


def test_a_secret_without_a_region_does_not_ask_for_the_sources(aws, monkeypatch):
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    config = {
        "atlas": {"url": "http://127.0.0.1:1", "username": "bridge", "password": "${aws-secret:atlas#password}"},
        "sources": {"lake": {"type": "glue", "region": aws.region, "namespace": "primary"}},
    }

    with pytest.raises(ConfigError, match=r"secret atlas cannot be read: No AWS Region is set\. Set AWS_REGION\."):
        parse_config(config)


@pytest.mark.parametrize("unset", ["AWS_REGION", "AWS_DEFAULT_REGION"])
def test_config_and_secrets_come_from_aws(aws, monkeypatch, unset):
    monkeypatch.delenv(unset)
    text = CLEAN.replace("env:ATLAS_PASSWORD", "aws-secret:atlas#password")
    aws.client("secretsmanager").create_secret(Name="atlas", SecretString=json.dumps({"password": "from aws"}))
    aws.client("ssm").put_parameter(Name="/bridge/config", Value=text, Type="SecureString")
    aws.client("s3").create_bucket(Bucket="configs", CreateBucketConfiguration={"LocationConstraint": aws.region})
    aws.client("s3").put_object(Bucket="configs", Key="a/bridge.yaml", Body=text.encode())

    for location in ("ssm:/bridge/config", "s3://configs/a/bridge.yaml"):
        assert load_config(location).atlas.password.get_secret_value() == "from aws"
    with pytest.raises(ConfigError, match=r"s3://configs/other\.yaml: cannot be read.*NoSuchKey"):
        load_config("s3://configs/other.yaml")
