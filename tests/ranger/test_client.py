"""The `ranger` section of the config, and the client against a server that misbehaves."""

import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import trustme

from bridge.common.secrets import redact
from bridge.config import parse_config
from bridge.model import ConfigError
from bridge.ranger.client import RangerClient, RangerError
from bridge.ranger.records import Service, Tag, Tagged
from bridge.sandbox.processes import free_port
from tests.support.proxy import Fault, Proxy, Reply, first

PASSWORD = "dummy-client-password"
SERVICES, LINKS, TAGS = "/service/public/v2/api/service/", "/service/tags/tagresourcemaps/", "/service/tags/tags/"
RESOURCES = "/service/tags/resources/service/prod_hive"
REPLIES = {
    SERVICES: [{"name": "prod_hive"}],
    f"{SERVICES}name/PROD_hive": {"name": "prod_hive", "type": "hive", "isEnabled": True, "tagService": "tags"},
    LINKS: [{"tagId": 7, "resourceId": 1}, {"tagId": 7, "resourceId": 2}, {"tagId": 8, "resourceId": 1}],
    TAGS: [{"id": 7, "type": "PII"}],
    RESOURCES: [
        {"id": 1, "guid": "g", "resourceElements": {"table": {"values": ["t"]}, "database": {"values": ["d"]}}},
        {"id": 2, "resourceElements": {"database": {"values": ["d"]}, "udf": {"values": ["f"]}}},
        {"id": 3, "resourceElements": {"database": {"values": ["d"], "isExcludes": True}}},
    ],
}


def settings(folder=Path(), **values):
    ranger = {"url": "https://ranger.example.com", "username": "bridge", "password": PASSWORD, **values}
    sources = {"lake": {"type": "glue", "namespace": "prod"}}
    document = {"atlas": {"url": "https://atlas.example.com"}, "sources": sources, "ranger": ranger}
    return parse_config(document, folder=folder).ranger


def read(fault=lambda request: None, **values):
    def answer(request):
        return fault(request) or (Reply(body=REPLIES[request.path]) if request.path in REPLIES else Reply(404))

    with Proxy("", hook=answer) as server, closing(RangerClient(settings(url=server.url, **values))) as client:
        return client.read(["PROD_hive", "absent_hive"])


@pytest.mark.parametrize("tail", ["", "/", "/index.html#/policymanager/resource", "/login.jsp", "/service/public/v2/"])
def test_an_address_may_be_copied_from_the_browser(tail):
    assert settings(url=f"https://knox:8443/gateway/ranger{tail}").url == "https://knox:8443/gateway/ranger"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"url": "ranger:6080"}, "ranger.url: write the whole address"),
        ({"url": f"https://bridge:{PASSWORD}@ranger"}, "with no login in it"),
        ({"password": None}, "ranger.password: is required"),
        ({"services": {"primary": "cm_hive"}}, "such as primary_hive"),
        ({"ca_file": "absent.pem"}, "ranger.ca_file: there is no file"),
    ],
)
def test_a_mistake_in_the_section_is_named(values, message):
    with pytest.raises(ConfigError, match=message):
        settings(**values)


def test_the_password_is_masked():
    assert PASSWORD not in repr(settings()) + redact(f"It said {PASSWORD}.")


def test_the_lists_are_joined_and_ranger_decides_whether_case_matters():
    tagged = Tagged("g", (("database", "d"), ("table", "t")), (Tag("PII", {}),))

    assert read(first(2, Reply(503))).services == {"PROD_hive": Service("prod_hive", "hive", True, "tags", (tagged,))}


@pytest.mark.parametrize("path", [SERVICES, LINKS, TAGS, RESOURCES])
@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (Reply(419), "refused the login"),
        (Reply(302, headers={"Location": "/login.jsp"}), "as a login page does"),
        (Reply(404), "does not answer as Ranger Admin does"),
        (Reply(200), "does not answer as Ranger Admin does"),
        (Reply(body={"statusCode": 0}), "does not answer as Ranger Admin does"),
        (Reply(body=["text"]), "does not answer as Ranger Admin does"),
        (Reply(400, {"msgDesc": "The database is down"}), "answered 400 .* The database is down"),
        (Fault.RESET, "cannot be reached"),
    ],
)
def test_no_bad_reply_passes_for_an_empty_list(path, outcome, message):
    with pytest.raises(RangerError, match=message):
        read(lambda request: outcome if request.path == path else None)


def test_a_silent_or_absent_server_is_named():
    with pytest.raises(RangerError, match="did not answer in time"):
        read(lambda request: Fault.HANG, timeout="0.2s")
    with pytest.raises(RangerError, match="cannot be reached: Connection refused"):
        RangerClient(settings(url=f"http://127.0.0.1:{free_port()}")).read([])


def test_a_private_certificate_needs_its_authority(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        try:
            with pytest.raises(RangerError, match=r"certificate verify failed.*ranger\.ca_file"):
                RangerClient(settings(url=url)).read([])
            with pytest.raises(RangerError, match="answered 501"):
                RangerClient(settings(tmp_path, url=url, ca_file="ca.pem")).read([])
        finally:
            server.shutdown()
