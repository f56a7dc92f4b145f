import pytest


@pytest.fixture(autouse=True)
def one_attempt(monkeypatch):
    """Retries wait for seconds. A test of retries asks for more."""
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")


@pytest.fixture
def own_clients(monkeypatch, namespace):
    """Clients are shared while the AWS variables stay the same, and a throttled one stays slow."""
    monkeypatch.setenv("AWS_SDK_UA_APP_ID", namespace)


@pytest.fixture
def aws(aws):
    with aws.checking_replies():
        yield aws
