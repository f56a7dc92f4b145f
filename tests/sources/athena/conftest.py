from pathlib import Path

import pytest

from bridge.sources.athena import AthenaSettings
from bridge.sources.base import Context
from tests.support.athena import api, trino  # noqa: F401


@pytest.fixture
def athena_source(api):  # noqa: F811
    def make(**settings):
        (source,) = AthenaSettings(type="athena", namespace="test", **settings).open(Context("athena", Path(), "test"))
        return source

    return make


@pytest.fixture
def aws(aws):
    with aws.checking_replies():
        yield aws
