"""What Terraform makes of a config, against what the product makes of it. One apply evaluates every case."""

import itertools
import json
import random

import pytest
import yaml

from bridge.common.yaml_file import parse_yaml
from bridge.config import parse_config
from bridge.model import ConfigError
from bridge.sources import settings_class, source_types
from bridge.sources.base import SourceSettings
from tests.support.terraform import Terraform

pytestmark = pytest.mark.server

ROLE = "arn:aws:iam::444455556666:role/team/reader"
LOGIN = {"region": ["us-east-1"], "role_arn": [ROLE]}
COMMON = {**LOGIN, "account": ["012345670123"], "lineage": [False]}
CHOICES = {
    "glue": {
        **COMMON,
        "catalog": [
            *("AwsDataCatalog", "s3tablescatalog/my-bucket", "*", "*", "S3*", "s3tablescatalog/shop-[ab]?", "red*/dev"),
            ["awsdatacatalog", "s3tablescatalog/a"],
        ],
        **{name: [True, False, "no"] for name in ("lake_formation", "crawlers", "jobs")},
    },
    "athena": {
        **COMMON,
        "catalog": ["awsdatacatalog", "Partner", "s3tablescatalog/my-bucket"],
        "workgroup": ["atlas"],
        "output_location": ["s3://results", "s3://results/atlas/"],
        "history_workgroups": ["etl", ["etl", "bi-*"]],
        **{name: [True, False] for name in ("tables", "jobs", "catalog_lineage")},
    },
    "s3": {
        **COMMON,
        "include": ["lake*", ["lake", "lake-[ab]/raw/*"]],
        "prefixes": ["lake", ["s3://lake/raw/*/", "lake/a//b", "lake-[ab]/x/y?/z/"], "s3a://lake/cost$/"],
        "objects": ["lake/reference/", ["lake*/", "lake/é/*.d"]],
    },
    "openlineage": {**COMMON, "paths": ["s3://events", ["events/*.jsonl", "s3://events/spark/", "s3://more/run-"]]},
    "dbt": {**COMMON, "manifest": ["manifest.json", "s3://dbt/a/manifest.json", ["m.json", "s3://b/m.json"]]},
    "kafka": {"glue_registry": [{}, {"name": "shop"}, {"name": "shop", "region": "us-east-1", "role_arn": ROLE}]},
}
REQUIRED = {
    "glue": {"namespace": "a"},
    "athena": {"namespace": "a"},
    "kafka": {"namespace": "a", "bootstrap_servers": "broker:9092"},
}
SAMPLES_OF_A_TYPE = 40

ATLAS = "atlas: {url: 'https://atlas.example.com'}\n"
LAKE = "sources:\n  lake: {type: glue, namespace: a}\n"
LOGGED_IN = "atlas:\n  url: https://atlas.example.com\n  username: bridge\n"
REFUSED = {
    "password": (f"{LOGGED_IN}  password: hunter2\n{LAKE}", "`password`"),
    "digits": (f"{LOGGED_IN}  password: 20202020\n{LAKE}", "`password`"),
    "token": (f"atlas: {{url: 'https://a', token: hunter2}}\n{LAKE}", "`token`"),
    "knox": (f"atlas: {{url: 'https://a', knox_jwt: hunter2}}\n{LAKE}", "`knox_jwt`"),
    "url": (ATLAS + "sources: {db: {type: sql, url: 'postgresql://me:hunter2@db/shop'}}", "`url`"),
    "query": (ATLAS + "sources: {db: {type: sql, url: 'mysql://db/shop?user=me&password=hunter2'}}", "`url`"),
    "disabled": (ATLAS + "sources: {db: {type: sql, enabled: false, password: hunter2}}", "`password`"),
    "kafka": (ATLAS + "sources: {k: {type: kafka, client: {sasl.password: hunter2}}}", "`sasl.password`"),
    "webhook": (ATLAS + LAKE + "notifications: [{type: slack, url: 'https://chat.example.com/hunter2'}]", "`url`"),
    "ranger": (ATLAS + LAKE + "ranger: {url: 'https://r', username: me, password: hunter2}", "`password`"),
    "variable": (f"{LOGGED_IN}  password: ${{env:ATLAS_PASSWORD}}\n{LAKE}", "ATLAS_PASSWORD"),
    "profile": (ATLAS + "sources: {lake: {type: glue, profile: mine}}", "sources.lake.profile"),
}
SECRET_ARN = "arn:aws:secretsmanager:us-east-1:444455556666:secret:shop-AbCdEf"
TOPIC = "arn:aws:sns:eu-west-1:111122223333:changes"
ACCEPTED = f"""{LOGGED_IN}  password: ${{aws-secret:prod/atlas#password}}
sources:
  lake:
    type: Glue
    namespace: a
    account: 012345670123
    region:
  db: {{type: sql, url: "postgresql://me:${{aws-secret:{SECRET_ARN}}}@db/shop", namespace: b}}
  old: {{type: s3, enabled: false, external_id: "${{env:GONE}}"}}
tags: {{rules: [{{key: password, classification: Secret}}]}}
notifications: [{{type: sns, topic: "{TOPIC}"}}]
ranger: {{url: "https://r", username: me, password: "${{aws-secret:prod/ranger}}"}}
"""
MANY_BUCKETS = [f"lake-{number:058}" for number in range(45)]
PREFIXES = ["lake/raw/*/", "lake/raw/", "all/*/", "all/a/", *(f"long/{number}{'x' * 900}/" for number in range(30))]

ROOT = """
module "case" {
  for_each = fileset(path.module, "*.yaml")
  source   = "../aws/modules/config"
  file     = each.key
  home     = { partition = "aws", region = "*", account = "*" }

  link_target_arns = each.key == "links.yaml" ? ["arn:aws:glue:us-west-2:444455556666:catalog"] : []
}
output "cases" { value = module.case }
"""


def random_sources(kind):
    choose = random.Random(kind).choice
    while True:
        chosen = {key: choose(values) for key, values in CHOICES[kind].items() if choose([True, False])}
        source = {"type": kind, **REQUIRED.get(kind, {}), **chosen}
        text = ATLAS + yaml.safe_dump({"sources": {"it": source}})
        try:
            yield text, parse_config(parse_yaml(text.encode(), kind)).sources["it"]
        except ConfigError:
            continue


@pytest.fixture(scope="module")
def sampled():
    return {
        f"{kind}-{number}": case
        for kind in CHOICES
        for number, case in enumerate(itertools.islice(random_sources(kind), SAMPLES_OF_A_TYPE))
    }


@pytest.fixture(scope="module")
def outputs(sampled, tmp_path_factory):
    texts = {name: text for name, (text, _) in (sampled | REFUSED).items()} | {
        "accepted": ACCEPTED,
        "links": ATLAS + LAKE,
        "estate": ATLAS + "sources: {lake: {type: glue, namespace: a, catalog: '*'}}",
        "prefixes": ATLAS + yaml.safe_dump({"sources": {"s3": {"type": "s3", "prefixes": PREFIXES}}}),
        "notepad": "\ufeff" + ACCEPTED.replace("\n", "\r\n"),
        "buckets": ATLAS + yaml.safe_dump({"sources": {"s3": {"type": "s3", "prefixes": [*MANY_BUCKETS, "z-?[ab]"]}}}),
    }
    terraform = Terraform("aws/modules/config", tmp_path_factory.mktemp("config"), [])
    terraform.folder = terraform.folder.parents[2] / "cases"
    terraform.folder.mkdir()
    for name, text in texts.items():
        (terraform.folder / f"{name}.yaml").write_bytes(text.encode())
    (terraform.folder / "main.tf").write_text(ROOT)
    terraform.run("init")
    terraform.run("apply", "-auto-approve")
    cases = json.loads(terraform.run("output", "-json", "cases"))
    return {name.removesuffix(".yaml"): output for name, output in cases.items()}


def grants(statements):
    """Each (action, resource, prefix). The main module allows sts:AssumeRole itself, for every type of source."""
    return {
        grant
        for statement in statements
        for grant in itertools.product(
            set(statement["Action"]) - {"sts:AssumeRole"},
            statement["Resource"],
            statement["Condition"]["StringLike"]["s3:prefix"] if "Condition" in statement else [None],
        )
    }


def test_every_type_that_needs_aws_permissions_is_sampled():
    asking = {kind for kind in source_types() if settings_class(kind).iam_statements != SourceSettings.iam_statements}
    assert asking == CHOICES.keys()


def test_terraform_grants_exactly_what_each_source_asks_for_to_the_role_that_it_uses(sampled, outputs):
    for name, (text, settings) in sampled.items():
        granted = {role: grants(map(json.loads, found)) for role, found in outputs[name]["statements"].items()}
        asked = grants(settings.iam_statements())
        assert granted == ({ROLE if ROLE in text else "": asked} if asked else {}), text


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_deployed_is_named_but_not_quoted(outputs, name):
    (problem,) = outputs[name]["problems"]
    assert REFUSED[name][1] in problem
    assert "hunter2" not in json.dumps(outputs[name])


def test_references_are_accepted_and_only_their_secrets_may_be_read(outputs):
    accepted = outputs["accepted"]
    assert accepted["problems"] == []
    assert accepted["secret_arns"] == [
        "arn:aws:secretsmanager:*:*:secret:prod/atlas-??????",
        SECRET_ARN,
        f"{SECRET_ARN}-??????",
        "arn:aws:secretsmanager:*:*:secret:prod/ranger-??????",
    ]
    assert accepted["topic_arns"] == [TOPIC]
    granted = grants(map(json.loads, accepted["statements"][""]))
    assert ("glue:GetTable", "arn:aws:glue:*:012345670123:table/*", None) in granted
    assert not [action for action, _, _ in granted if action.startswith("s3:")]


def test_a_file_from_notepad_gives_the_same(outputs):
    assert outputs["notepad"] == outputs["accepted"]


def test_rules_follow_the_sources_and_stay_within_a_patterns_length(outputs):
    patterns = outputs["buckets"]["event_patterns"]
    assert patterns.keys() == {"tags", "bucket-calls", "objects-1", "objects-2", "objects-3"}
    assert max(map(len, patterns.values())) <= 2048
    names = [name for n in "123" for name in json.loads(patterns[f"objects-{n}"])["detail"]["bucket"]["name"]]
    assert names == [*MANY_BUCKETS, {"wildcard": "z-*"}]


def test_object_events_pass_only_from_below_the_prefixes(outputs):
    patterns = outputs["prefixes"]["event_patterns"]
    details = [json.loads(text)["detail"] for name, text in sorted(patterns.items()) if name.startswith("objects")]
    assert details[:2] == [
        {"bucket": {"name": ["all"]}},
        {"bucket": {"name": ["lake"]}, "object": {"key": [{"prefix": "raw/"}]}},
    ]
    assert sum(len(detail["object"]["key"]) for detail in details[2:]) == 30
    assert max(map(len, patterns.values())) <= 2048


def test_further_catalogs_get_their_events(outputs):
    added = outputs["estate"]["event_patterns"].keys() - outputs["links"]["event_patterns"].keys()
    assert added == {"table-calls", "catalog-calls"}
    assert "s3tables" in outputs["estate"]["event_patterns"]["tags"]


def test_the_targets_of_links_may_be_read(outputs):
    granted = grants(map(json.loads, outputs["links"]["statements"][""]))
    for resource in ("catalog", "database/*", "table/*"):
        assert ("glue:GetTables", f"arn:aws:glue:us-west-2:444455556666:{resource}", None) in granted
