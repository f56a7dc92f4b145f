"""Reaching the real Atlas: logins, gateways, TLS, fail-over and retries."""

import base64
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasError, AtlasLoginError, AtlasUnavailable
from bridge.atlas.reading import search
from bridge.atlas.settings import AtlasSettings
from bridge.sandbox.processes import free_port
from tests.support.proxy import Fault, Reply, first

HIVE_TABLE = "v2/types/typedef/name/hive_table"


@pytest.fixture
def connect(atlas_settings, proxy):
    return lambda **settings: AtlasClient(
        AtlasSettings(**{**atlas_settings, "url": proxy.url, "retries": 2, **settings})
    )


def gateway(atlas_settings, accepts, prefix=""):
    """A hook that acts as Knox does: it checks a token, strips its prefix and logs in to Atlas itself."""
    login = base64.b64encode(f"{atlas_settings['username']}:{atlas_settings['password']}".encode()).decode()

    def hook(request):
        if not accepts(request.headers):
            return Reply(302, headers={"Location": "https://sso.example.com/websso?originalUrl=/api/atlas/x"})
        if not request.target.startswith(prefix):
            return Reply(404)
        request.target = request.target.removeprefix(prefix)
        request.headers["Authorization"] = f"Basic {login}"
        return request.forward()

    return hook


def test_the_session_cookie_is_returned(connect, proxy):
    client = connect()
    client.get(HIVE_TABLE)
    client.get(HIVE_TABLE)

    assert "ATLASSESSIONID" in proxy.requests[1].headers["Cookie"]


def test_a_wrong_password_is_one_clear_error(connect, proxy):
    with pytest.raises(AtlasLoginError, match=r"refused the login.*atlas\.password") as raised:
        connect(password="not-the-password").get(HIVE_TABLE)

    assert "not-the-password" not in str(raised.value)
    assert len(proxy.requests) <= 2


def test_an_expired_session_logs_in_again(connect, proxy):
    client = connect()
    client.get(HIVE_TABLE)
    proxy.hook = lambda request: Reply(401) if "Cookie" in request.headers else None

    assert client.get(HIVE_TABLE)["name"] == "hive_table"


def test_a_bearer_token(connect, proxy, atlas_settings):
    proxy.hook = gateway(atlas_settings, lambda headers: headers.get("Authorization") == "Bearer t0ken")

    assert connect(username=None, password=None, token="t0ken").get(HIVE_TABLE)["name"] == "hive_table"


def test_knox_keeps_its_prefix_and_gets_its_cookie_on_every_request(connect, proxy, atlas_settings):
    proxy.hook = gateway(atlas_settings, lambda h: "hadoop-jwt=j.w.t" in h.get("Cookie", ""), "/gateway/cdp/atlas")
    knox = {"url": f"{proxy.url}/gateway/cdp/atlas/index.html#!/search", "username": None, "password": None}
    client = connect(**knox, knox_jwt="j.w.t")

    assert [client.get(HIVE_TABLE)["name"] for _ in range(2)] == ["hive_table"] * 2
    with pytest.raises(AtlasLoginError, match=r"redirected to https://sso\.example\.com/websso\. .*expired"):
        connect(**knox, knox_jwt="old").get(HIVE_TABLE)


def test_tls_is_verified_unless_the_ca_is_given(connect, proxy, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    proxy._server.socket = context.wrap_socket(proxy._server.socket, server_side=True)
    url = proxy.url.replace("http:", "https:")

    with pytest.raises(AtlasUnavailable, match=r"not trusted.*atlas\.ca_file"):
        connect(url=url).get(HIVE_TABLE)
    assert connect(url=url, ca_file=str(tmp_path / "ca.pem")).get(HIVE_TABLE)["name"] == "hive_table"


def test_it_fails_over_from_a_dead_and_a_passive_node(connect, proxy, atlas_server):
    def passive(request):
        if request.path.endswith("admin/status"):
            return Reply(200, {"Status": "PASSIVE"})
        return Reply(302, headers={"Location": atlas_server.url + request.target})

    proxy.hook = passive
    for first_node in (f"http://127.0.0.1:{free_port()}", proxy.url):
        client = connect(url=[first_node, proxy.url, atlas_server.url])
        assert client.get(HIVE_TABLE)["name"] == "hive_table"
        assert client.url == atlas_server.url
    with pytest.raises(AtlasUnavailable, match="is passive"):
        connect(retries=0).get(HIVE_TABLE)


@pytest.mark.parametrize("fault", [Reply(500, b"error id 1f"), Reply(503), Reply(429), Fault.RESET, Fault.HANG])
def test_a_passing_fault_is_retried(connect, proxy, fault):
    proxy.hook = first(1, fault)

    assert connect(timeout="2s", retries=4).get(HIVE_TABLE)["name"] == "hive_table"


def test_a_write_that_times_out_is_its_own_fault_only_while_atlas_is_up(connect, proxy, monkeypatch):
    monkeypatch.setattr("bridge.atlas.client.SLOW_WRITES_TOLERATED", 2)
    client = connect(timeout="1s", retries=0)
    proxy.hook = lambda request: Fault.HANG if request.is_write else Reply(200, {"Status": "ACTIVE"})

    with pytest.raises(AtlasError, match=r"Raise atlas\.timeout"):
        client.write("POST", "v2/entity/bulk", {})
    proxy.hook = lambda request: Reply(504) if request.is_write else Reply(200, {"Status": "ACTIVE"})
    with pytest.raises(AtlasUnavailable, match="finishes no write"):
        client.write("POST", "v2/entity/bulk", {})
    proxy.hook = lambda request: Reply(504)
    with pytest.raises(AtlasUnavailable, match=r"atlas\.url"):
        client.write("POST", "v2/entity/bulk", {})


def test_a_refusal_is_not_retried_and_keeps_its_code(connect, proxy):
    with pytest.raises(AtlasError) as raised:
        connect().write("POST", "v2/entity/bulk", {"entities": [{"typeName": "hive_db", "attributes": {}}]})

    assert raised.value.code == "ATLAS-404-00-007"
    assert len(proxy.requests) == 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(403, b"<html>Forbidden</html>"), "refused the login"),
        (Reply(200, b"<html>Welcome</html>"), "does not answer as Atlas"),
        (Reply(404, b"<html>Not found</html>"), "has no Atlas API"),
    ],
)
def test_an_unusable_atlas_names_the_cause(connect, proxy, reply, message):
    proxy.hook = lambda _: reply

    with pytest.raises(AtlasUnavailable, match=message):
        connect().get(HIVE_TABLE)


def test_no_request_outlasts_the_deadline():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = AtlasClient(AtlasSettings(url=f"http://127.0.0.1:{silent.getsockname()[1]}"))
        client.deadline = time.monotonic() + 0.2

        with pytest.raises(AtlasUnavailable, match="Time ran out"):
            client.get(HIVE_TABLE)


def test_fewer_writes_go_at_once_while_atlas_fails(connect, proxy):
    client = connect(max_writers=8)
    proxy.hook = first(2, Reply(503))

    client.write("DELETE", "v2/entity/bulk", params={"guid": "none"})
    assert client.gate.limit == 2
    for _ in range(20):
        client.write("DELETE", "v2/entity/bulk", params={"guid": "none"})
    assert client.gate.limit > 3


@pytest.mark.parametrize(
    ("settings", "path", "most"),
    [({}, "classifications", 8), ({}, "businessmetadata", 4), ({"max_writers": 4}, "classification/PII", 4)],
)
def test_only_the_default_lets_more_small_writes_go_at_once(connect, proxy, settings, path, most):
    client, together, under_way, seen = connect(**settings), threading.Barrier(most, timeout=60), [], []

    def write(_):
        client.write("PUT", f"v2/entity/guid/none/{path}")

    def hold(request):
        under_way.append(request)
        together.wait()
        time.sleep(0.05)
        seen.append(len(under_way))
        under_way.pop()
        return Reply(204)

    proxy.hook = lambda _: Reply(204)
    write(None)  # The first use of a call goes alone.
    proxy.hook = hold
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(16)))

    assert max(seen) == most


def test_a_search_is_read_to_its_end_when_atlas_caps_its_pages(connect, proxy):
    headers = [{"guid": str(number)} for number in range(230)]
    proxy.hook = lambda request: Reply(200, {"entities": headers[request.json()["offset"] :][:100]})

    assert list(search(connect(), {"typeName": "hive_db"})) == headers
