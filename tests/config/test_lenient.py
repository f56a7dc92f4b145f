"""A login that cannot be read stops only the work that needs it."""

import pytest

from bridge.config.lenient import Document, load_leniently
from bridge.config.policy import iam_policies
from bridge.model import ConfigError, SourceError

UNSET = "${env:NOT_SET_ANYWHERE}"
CAUSE = "the environment variable NOT_SET_ANYWHERE is not set"
ATLAS = {"url": "http://127.0.0.1:1"}
ROLE = "arn:aws:iam::111122223333:role/reader"
SERVERS = {
    "sql": {"url": UNSET, "password": UNSET},
    "kubeflow": {"url": UNSET},
    "mongodb": {"url": UNSET},
    "redis": {"url": UNSET},
    "clickhouse": {"url": UNSET, "username": UNSET},
    "cdap": {"url": UNSET, "token": UNSET},
    "kafka": {"bootstrap_servers": [UNSET], "client": {"sasl.password": UNSET}, "registry": {"url": UNSET}},
}


def document(sources, **sections):
    return Document({"atlas": ATLAS, "sources": sources, **sections}, "config")


@pytest.mark.parametrize("kind", SERVERS)
def test_a_source_opens_and_names_its_tables_but_fails_when_it_is_asked(kind):
    section = {"type": kind, "namespace": "shop", **SERVERS[kind]}
    loaded = load_leniently(document({"one": section, "two": section}))
    source, _ = loaded.config.open_sources()

    assert len(loaded.lacks("sources.one")) == len(SERVERS[kind])
    assert (source.covers("db0", "orders"), source.naming.suffix) == (True, "@shop")
    with pytest.raises(SourceError, match=CAUSE):
        source.identity()


def test_every_login_may_be_missing_from_a_config_whose_policy_is_printed():
    sources = {
        "lake": {"type": "glue", "namespace": "lake", "role_arn": ROLE, "external_id": UNSET},
        "bq": {"type": "bigquery", "projects": "shop", "credentials": UNSET},
        "jobs": {"type": "openlineage", "token": UNSET},
        "bus": {
            "type": "kafka",
            "namespace": "bus",
            "bootstrap_servers": UNSET,
            "glue_registry": {"external_id": UNSET},
        },
    }
    written = document(
        sources,
        atlas={"url": [UNSET], "token": UNSET},
        ranger={"url": UNSET, "username": UNSET, "password": UNSET},
        neo4j={"url": UNSET, "password": UNSET},
        notifications=[{"type": "json", "url": UNSET, "token": UNSET}],
    )

    assert {"atlas.url", "notifications[0].token"} < load_leniently(written).unread.keys()
    assert iam_policies(written).keys() == {None, ROLE}


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"type": "redis", "url": UNSET, "namespace": UNSET}, f"sources.url.namespace: {CAUSE}"),
        ({"type": "redis", "url": UNSET, "namespace": "a b"}, "sources.url.namespace: write a word"),
        ({"type": "redis", "url": "nonsense", "namespace": "shop"}, "sources.url.url: write redis://"),
    ],
)
def test_any_other_mistake_is_still_refused(section, message):
    with pytest.raises(ConfigError, match=message):
        load_leniently(document({"url": section}))
