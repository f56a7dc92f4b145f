import pytest

from bridge.sources.base import Context
from bridge.sources.bigquery import BigQuerySettings
from tests.sources.bigquery.official import RecordingBigQuery, check_replies, check_resources


@pytest.fixture
def bq():
    """Whatever a test puts into the mock, and each reply, must be valid by Google's description of the API."""
    with RecordingBigQuery() as fake:
        fake.put_dataset("shop.sales")
        yield fake
    check_resources(fake)
    check_replies(fake)


@pytest.fixture
def open_source(bq, tmp_path):
    def opened(**settings):
        defaults = bq.settings("shop") | {"retry_for": "0s", "requests_per_second": 10_000}
        (source,) = BigQuerySettings.model_validate(defaults | settings).open(Context("bq", tmp_path, "test"))
        return source

    return opened


@pytest.fixture
def source(open_source):
    return open_source()
