"""Each way to sign in, against a loopback stand-in for Google's token services."""

import json
import os
import ssl
import subprocess
import sys
from datetime import UTC, datetime
from ipaddress import ip_address
from urllib.parse import parse_qsl, unquote

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt
from pydantic import ValidationError

from bridge.model import SourceError
from bridge.sandbox.bigquery import FakeBigQuery
from bridge.sources.bigquery import BigQuerySettings

PROVIDER = "projects/123/locations/global/workloadIdentityPools/bridge/providers/from-aws"
ACCOUNT = "reader@ops.iam.gserviceaccount.com"
IMPERSONATION = f"/v1/projects/-/serviceAccounts/{ACCOUNT}:generateAccessToken"
LATER = "2099-01-01T00:00:00Z"
ANSWERS = {
    "/v1/token": {"access_token": "federated", "token_type": "Bearer", "expires_in": 3600},
    IMPERSONATION: {"accessToken": "impersonated", "expireTime": LATER},
    "/oauth": {"access_token": "from-key", "expires_in": 3600},
    "/task-role": {"AccessKeyId": "TASKKEY", "SecretAccessKey": "dummy", "Token": "task-token", "Expiration": LATER},
}


class WithTokenServices(FakeBigQuery):
    def answer(self, request):
        return ANSWERS.get(request.path) or super().answer(request)

    def sent_to(self, path):
        return next(request for request in self.requests if request.path.endswith(path))


@pytest.fixture
def bq(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    with WithTokenServices() as fake:
        fake.put_dataset("shop.sales")
        yield fake


@pytest.fixture(scope="module")
def private_key():
    key = rsa.generate_private_key(65537, 2048)
    encoding = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return key.private_bytes(*encoding).decode()


@pytest.fixture
def tokens(private_key, tmp_path, monkeypatch):
    """The token services over HTTPS, without which google-auth does not impersonate."""
    key = serialization.load_pem_private_key(private_key.encode(), None)
    name = x509.Name.from_rfc4514_string("CN=test")
    validity = (datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *validity)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = tmp_path / "server.pem"
    pem.write_bytes(certificate.public_bytes(serialization.Encoding.PEM) + private_key.encode())
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with WithTokenServices(tls=tls) as fake:
        yield fake


@pytest.mark.parametrize(
    ("runtime", "account", "token"), [("lambda", None, "federated"), ("fargate", ACCOUNT, "impersonated")]
)
def test_an_aws_role_is_traded_for_a_google_token(bq, tokens, open_source, monkeypatch, runtime, account, token):
    if runtime == "lambda":
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "TASKKEY")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        monkeypatch.setenv("AWS_SESSION_TOKEN", "task-token")
    else:
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{bq.url}/task-role")
    federation = {"workload_identity_provider": PROVIDER, "service_account": account, "token_endpoint": tokens.url}
    source = open_source(credentials=federation)
    assert list(source.databases()) == list(source.databases()) == ["shop.sales"]

    assert bq.sent_to("/datasets").headers["authorization"] == f"Bearer {token}"
    assert sum(request.path == "/v1/token" for request in tokens.requests) == 1
    exchange = dict(parse_qsl(tokens.sent_to("/v1/token").body.decode()))
    assert exchange["audience"] == f"//iam.googleapis.com/{PROVIDER}"
    proof = json.loads(unquote(exchange["subject_token"]))
    headers = {header["key"].lower(): header["value"] for header in proof["headers"]}
    assert proof["url"].startswith("https://sts.eu-west-1.amazonaws.com?Action=GetCallerIdentity")
    assert "Credential=TASKKEY/" in headers["authorization"]
    assert headers["x-amz-security-token"] == "task-token"


def test_federation_without_aws_credentials(open_source):
    with pytest.raises(SourceError, match="could not sign in to Google: there are no AWS credentials"):
        open_source(credentials={"workload_identity_provider": PROVIDER}).database("shop.sales")


@pytest.mark.parametrize(
    ("credentials", "encoding"),
    [("key.json", "utf-8"), ("key.json", "utf-8-sig"), ("key.json", "utf-16"), ("default", "utf-8")],
)
def test_a_key_file(bq, open_source, tmp_path, monkeypatch, private_key, credentials, encoding):
    key = {"type": "service_account", "client_email": ACCOUNT, "private_key": private_key, "project_id": "ops"}
    text = json.dumps(key | {"token_uri": f"{bq.url}/oauth"}, indent=2)
    (tmp_path / "key.json").write_text(text, encoding, newline="\r\n")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    assert list(open_source(credentials=credentials).databases()) == ["shop.sales"]
    assertion = dict(parse_qsl(bq.sent_to("/oauth").body.decode()))["assertion"]
    assert jwt.decode(assertion, verify=False)["iss"] == ACCOUNT
    assert bq.sent_to("/datasets").headers["authorization"] == "Bearer from-key"


@pytest.mark.parametrize(
    "content", [None, "", "[]", "hunter2", '{"type": "service_account", "private_key": "hunter2"}']
)
def test_a_bad_key_file_is_named_but_not_quoted(open_source, tmp_path, content):
    if content is not None:
        (tmp_path / "key.json").write_text(content)
    with pytest.raises(SourceError, match=r"key\.json") as caught:
        open_source(credentials="key.json").database("shop.sales")
    assert "hunter2" not in str(caught.value)


def test_a_file_that_impersonates_a_service_account(bq, tokens, open_source, tmp_path, private_key):
    key = {"type": "service_account", "client_email": ACCOUNT, "private_key": private_key}
    content = {
        "type": "impersonated_service_account",
        "service_account_impersonation_url": tokens.url + IMPERSONATION,
        "source_credentials": key | {"token_uri": f"{bq.url}/oauth"},
    }
    (tmp_path / "key.json").write_text(json.dumps(content))
    assert list(open_source(credentials="key.json").databases()) == ["shop.sales"]
    assert bq.sent_to("/datasets").headers["authorization"] == "Bearer impersonated"


def test_anonymous_sends_no_token(bq, source):
    source.database("shop.sales")
    assert "authorization" not in bq.requests[0].headers


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"projects": []}, "at least one project"),
        ({"projects": ["Shop Prod"]}, "is not a project id"),
        ({"projects": ["123456789"]}, "is not a project id"),
        ({"credentials": "anonymous"}, "set `endpoint` too"),
        ({"endpoint": "localhost:9050"}, "write a URL"),
        ({"endpoint": "http://emulator.invalid:9050"}, "unencrypted"),
        ({"credentials": '{"private_key": "hunter2hunter2"}'}, "not its content"),
        ({"credentials": {"service_account": ACCOUNT}}, r"credentials\.workload_identity_provider\n"),
        ({"credentials": {"workload_identity_provider": "aws"}}, "workloadIdentityPools/POOL"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message) as caught:
        BigQuerySettings.model_validate({"type": "bigquery", "projects": "shop"} | settings)
    assert "hunter2" not in str(caught.value)


def test_without_the_extra_settings_load_and_open_says_what_to_install():
    program = """
import sys
sys.modules["google"] = None
from bridge.sources.bigquery import BigQuerySettings
BigQuerySettings(type="bigquery", projects="shop").open(None)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "ConfigError: This needs the 'bigquery' extra" in result.stderr
