import time

import pytest
from pydantic import ValidationError

from bridge.model import Gone, SourceError, Table, Unreadable
from bridge.sandbox.processes import free_port
from tests.support.reading import ask, open_source, read_tables, remarks, synced
from tests.support.redis import LEAST_PERMISSIONS, redis_server

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def server():
    with redis_server() as running:
        yield running


@pytest.fixture
def source(server):
    server.reset()
    for number in range(50):
        server.client.hset(f"user:secret{number}@example.com", "secret", "secret")
        server.client.rpush(f"sku:{number}", "secret")
    server.client.set(b"user:\xff\xfe", "secret")
    return lambda **more: open_source({"type": "redis", "namespace": "cache", "url": server.url, **more})


def types(source):
    return {name: table.attributes["valueType"] for name, table in read_tables(source, "db0").items()}


def test_families_with_their_types(source):
    assert source().databases() == ["db0"]
    assert types(source()) == {"sku:*": "list", "user:*": "hash | string"}
    assert remarks(source()) == ["1 database"]


def test_stated_families_alone(server, source):
    server.client.set("fx:eur", 1)
    assert types(source(families="fx:eur", guess=False)) == {"fx:eur": "string"}


def test_a_family_is_gone_only_after_a_whole_scan(server, source):
    assert ask(source(), "db0", "cart:*") == Gone("cart:*")
    assert "max_keys" in ask(source(max_keys=10), "db0", "cart:*").cause
    assert read_tables(source(max_keys=10), "db0") == read_tables(source(max_keys=10), "db0")


def test_a_family_lasts_while_one_key_fits_it(server, source):
    server.client.delete(*(f"sku:{number}" for number in range(49)))
    assert "sku:*" not in types(source(guess=False))
    assert isinstance(ask(source(guess=False), "db0", "sku:*"), Table)


@pytest.mark.parametrize("rules", ["~sku:* +info +scan +type", "~* +info +type", "~* +scan +type"])
def test_denied_is_unreadable_and_quotes_no_key(server, source, rules):
    server.permit(rules)
    answer = ask(source(), "db0", "user:*")
    assert isinstance(answer, Unreadable) and "denied" in answer.cause and "secret" not in answer.cause


def test_a_database_in_the_url_is_the_only_one(server, source):
    assert not source(url=f"{server.url}/3").covers("db0")
    assert source().database("db3") == Gone("db3")


@pytest.mark.parametrize("url", ["127.0.0.1:1", "redis://127.0.0.1:1?db=3"])
def test_a_bad_url_is_refused(source, url):
    with pytest.raises(ValidationError, match="write "):
        source(url=url)


@pytest.mark.parametrize("option", ["socket_timeout=secret", "pasword=secret"])
def test_a_bad_option_is_not_quoted(server, source, option):
    with pytest.raises(SourceError, match=r"options after the \? in `url`"):
        source(url=f"{server.url}?{option}").databases()


def test_a_wrong_password(server, source):
    with pytest.raises(SourceError, match="does not accept"):
        source(url=server.url.replace("dummy", "wrong")).databases()


def test_a_cluster():
    options = ["--cluster-enabled", "yes", "--cluster-port", free_port(), "--cluster-announce-ip", "127.0.0.1"]
    with redis_server(*options) as node:
        node.permit(f"{LEAST_PERMISSIONS} +cluster|slots +command")
        node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        while "cluster_state:ok" not in str(node.client.execute_command("CLUSTER", "INFO")):
            time.sleep(0.1)
        node.client.set("user:1", "secret")
        assert types(open_source({"type": "redis", "namespace": "cache", "url": node.url})) == {"user:*": "string"}


def test_in_atlas_a_family_goes_with_its_last_key(server, source, atlas, atlas_settings, namespace):
    cache = {"type": "redis", "namespace": namespace, "url": server.url}
    synced(atlas_settings, cache=cache)
    assert atlas.get("redis_key_family", f"db0.sku:*@{namespace}")["attributes"]["valueType"] == "list"
    server.client.delete(*server.client.keys("sku:*"))
    synced(atlas_settings, cache=cache)
    assert atlas.names("redis_key_family", f"@{namespace}") == [f"db0.user:*@{namespace}"]
