"""The manual's command lines and Python snippets run as they are typed, on the real Atlas and the sample lake."""

import re
from functools import partial

import grpc
import pytest
from google.cloud import dataplex_v1
from google.longrunning.operations_pb2 import Operation

from bridge.sandbox.bigquery import FakeBigQuery
from tests.docs.examples import ALONE, COVERED_BY, FOLLOWED, LATER, QUICK_START, RUNBOOK, SNIPPETS, Example
from tests.docs.pages import PAGES, ROOT, blocks, each_page, shell_lines
from tests.docs.reader import Cloud, Reader
from tests.support.grpc_method import serving

RUN_HERE = {example.line for example in (*ALONE, *QUICK_START, *LATER)}


def untested(page):
    is_followed = page.parent.name == "guides" and page.name in FOLLOWED
    lines = [] if is_followed else shell_lines(page)
    lines = [line for line in lines if page.name != RUNBOOK or "atlas-bridge " in line]
    lines = [line for line in lines if line not in RUN_HERE and not re.fullmatch("|".join(COVERED_BY), line)]
    return lines + blocks(page, "python", "py")[page.name in SNIPPETS :]


@each_page
def test_every_example_has_a_test(page):
    assert untested(page) == [], "Add these to tests/docs/examples.py."


@pytest.mark.parametrize(
    "block",
    ["sh\natlas-bridge listen", "console\n$ atlas-bridge backfill", "sh\nterraform apply", "python\nimport bridge"],
)
def test_a_new_example_is_noticed(block, tmp_path):
    (page := tmp_path / "new.md").write_text(f"```{block}\n```\n")

    assert len(untested(page)) == 1


def test_no_test_is_listed_for_an_example_that_is_gone():
    assert RUN_HERE - {line for page in PAGES for line in shell_lines(page)} == set()


@pytest.mark.parametrize("test", [*COVERED_BY.values(), *SNIPPETS.values()])
def test_the_covering_test_exists(test):
    file, name = test.split("::")

    assert f"\ndef {name}(" in (ROOT / file).read_text()


@pytest.mark.parametrize("example", ALONE, ids=lambda example: example.line[-40:])
def test_a_line_works_in_an_empty_folder(example, tmp_path, namespace):
    Reader(tmp_path, {"url": "http://127.0.0.1:1", "password": ""}, namespace).follow(example)


def snippet(page):
    return blocks(ROOT / "docs" / page, "python")[0]


def test_a_reader_follows_the_manual(tmp_path, aws, atlas, atlas_settings, namespace):
    reader = Reader(tmp_path, atlas_settings, namespace)
    (tmp_path / "snippet.py").write_text(snippet("sync.md"))

    with FakeBigQuery() as bigquery:
        cloud = Cloud(aws, bigquery)
        for example in QUICK_START:
            reader.follow(example)
        cloud.move_on(reader)
        reader.follow(Example("python snippet.py", r"^0 \{.*'columns_added': 1\b"))
        for example in LATER:
            reader.follow(example)

    assert atlas.column_names(atlas.get("hive_table", f"sales.orders@{namespace}")) == ["id", "email", "channel"]
    assert atlas.get("bigquery_table", "bigquery:shop-prod.sales.orders")
    assert not atlas.business_metadata(atlas.get("hive_table", f"hr.people@{namespace}")).get("atlas_bridge")
    assert atlas.get("hive_table", f"sales.tmp_load@{namespace}") is None


def test_the_snippet_creates_a_metadata_feed(monkeypatch):
    requests = []

    def create(content):
        requests.append(dataplex_v1.CreateMetadataFeedRequest.deserialize(content))
        operation = Operation(name="created", done=True)
        operation.response.Pack(dataplex_v1.MetadataFeed.pb(requests[0].metadata_feed))
        return operation

    client = dataplex_v1.CatalogServiceClient
    with serving("google.cloud.dataplex.v1.CatalogService", "CreateMetadataFeed", create) as address:
        transport = client.get_transport_class("grpc")(channel=grpc.insecure_channel(address))
        monkeypatch.setattr(dataplex_v1, "CatalogServiceClient", partial(client, transport=transport))
        exec(snippet("gcp-module.md"), {})

    (request,) = requests
    assert request.metadata_feed.scope.projects == ["projects/shop-prod"]
    assert re.fullmatch("projects/[^/]+/topics/atlas-bridge-events", request.metadata_feed.pubsub_topic)
