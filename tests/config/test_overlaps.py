import pytest

from bridge.config import parse_config
from bridge.config.overlaps import refuse_overlaps
from bridge.model import ConfigError
from bridge.sources import settings_class

GLUE = {"type": "glue", "namespace": "lake"}
ATHENA = {"type": "athena", "namespace": "lake"}
DATAPLEX = {"type": "dataplex", "projects": ["shop", "hr"]}
BIGQUERY = {"type": "bigquery", "projects": ["shop"]}
MONGODB = {"type": "mongodb", "namespace": "docs", "url": "mongodb://db"}
MYSQL = {"type": "sql", "namespace": "shop", "url": "mysql://reader:hush@one"}
KAFKA = {"type": "kafka", "namespace": "bus", "bootstrap_servers": "k:9092"}
REDIS = {"type": "redis", "namespace": "cache", "url": "redis://r/0"}


def check(base, first, second):
    sections = {"a": base | first, "b": base | second}
    refuse_overlaps({key: settings_class(one["type"]).model_validate(one) for key, one in sections.items()}, "config")


@pytest.mark.parametrize(
    ("base", "first", "second", "message"),
    [
        (DATAPLEX, {}, {"type": "datacatalog", "projects": "hr"}, r"hr\.x.*`type`.*keep only one"),
        (DATAPLEX, {"locations": "us"}, {"terms": False}, "`terms`"),
        (GLUE, {"include": "sales*"}, {"include": "*_eu", "parameters": "*"}, "salesx_eu.*`parameters`"),
        (GLUE, {"include": "hr/pay"}, {"include": "hr/people", "lake_formation": False}, "such as hr,"),
        (BIGQUERY, {"include": "*.sales"}, {"policy_tags": False}, r"shop\.xx?\.sales|shop\..*sales"),
        (MONGODB, {}, {"include": "shop/cart?", "sample": 0}, "shop/cartx.*`sample`"),
        (MYSQL, {}, {"url": "mysql://reader:hush@two"}, "namespace of its own"),
        (KAFKA, {"include": "orders*"}, {"registry": {"url": "http://r"}}, "`registry`"),
        (REDIS, {}, {"url": "redis://r", "guess": False}, "db0/x"),
    ],
)
def test_sources_that_would_undo_each_other_are_refused(base, first, second, message):
    with pytest.raises(ConfigError, match=f"sources.a and sources.b .*({message})") as error:
        check(base, first, second)
    assert "hush" not in str(error.value)


@pytest.mark.parametrize(
    ("base", "first", "second"),
    [
        (DATAPLEX, {}, {"type": "datacatalog", "projects": "other"}),
        (DATAPLEX, {}, {"type": "datacatalog", "enabled": False}),
        (DATAPLEX, {"locations": "us"}, {"locations": "eu", "terms": False}),
        (GLUE, {}, {"concurrency": 2}),
        (GLUE, {}, {"type": "athena", "column_lineage": False}),
        (GLUE, {"region": "eu-west-1"}, {"region": "us-east-1", "parameters": "*"}),
        (GLUE, {"exclude": "hr"}, {"include": "hr", "parameters": "*"}),
        (GLUE, {"include": "sales*"}, {"include": "hr*", "parameters": "*"}),
        (ATHENA, {}, {"tables": False, "column_lineage": False}),
        (MONGODB, {"exclude": "shop/carts"}, {"include": "shop/carts", "sample": 0}),
        (MYSQL, {}, {"url": "mysql://two", "namespace": "other"}),
        (KAFKA, {"exclude": "orders*"}, {"include": "orders*", "registry": {"url": "http://r"}}),
        (REDIS, {}, {"url": "redis://r/1", "guess": False}),
    ],
)
def test_sources_that_agree_or_keep_apart_are_allowed(base, first, second):
    assert check(base, first, second) is None


def test_loading_a_config_refuses_them():
    atlas = {"url": "https://atlas.example.com", "username": "bridge", "password": "dummy"}
    with pytest.raises(ConfigError, match="keep only one"):
        parse_config({"atlas": atlas, "sources": {"new": DATAPLEX, "old": DATAPLEX | {"type": "datacatalog"}}})
