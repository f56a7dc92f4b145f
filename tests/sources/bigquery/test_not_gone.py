"""The ways in which BigQuery can look empty when it is not."""

import threading
from bisect import bisect_left
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from bridge.model import Gone, SourceError, Table, Unreadable
from bridge.sandbox.bigquery import field
from bridge.sandbox.bigquery_server import BROKEN, DENIED, THROTTLED
from bridge.sandbox.processes import free_port


def ask(source, name="t"):
    (answer,) = source.tables_named("shop.sales", [name])
    return answer


def test_gone_when_bigquery_says_so(source):
    assert ask(source) == Gone("t")
    assert source.database("shop.none") == Gone("shop.none")
    assert set(source.tables_named("shop.none", ["t", "e_*"])) == {Gone("t"), Gone("e_*")}


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (DENIED, "denied"),
        (THROTTLED, "throttled"),
        (BROKEN, "did not answer"),
        ((404, "notFound", "Not found: Project shop"), "Project shop"),
        ((404, "notFound", "Project shop is not found. Make sure it references valid GCP project"), "Project shop"),
        ((404, "notFound", "Not found: Connection shop.us.glue"), "Connection"),
        ((404, "notFound", "Requested entity was not found."), "Requested entity"),
        ((401, "authError", "Invalid credentials"), "could not sign in"),
    ],
)
def test_any_other_refusal_is_unreadable(bq, source, refusal, cause):
    bq.refuse("*", refusal)
    for answer in (ask(source), ask(source, "e_*"), *source.databases()):
        assert isinstance(answer, Unreadable)
        assert cause in answer.cause
    with pytest.raises(SourceError, match=cause):
        source.database("shop.sales")
    with pytest.raises(SourceError, match=cause):
        list(source.tables("shop.sales", lambda _: True))


def test_a_404_from_something_that_is_not_bigquery(open_source, tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request).start()
        assert isinstance(ask(open_source(endpoint=f"http://127.0.0.1:{server.server_port}")), Unreadable)


def test_nothing_listening(open_source):
    assert "did not answer" in ask(open_source(endpoint=f"http://127.0.0.1:{free_port()}")).cause


def test_a_403_that_is_throttling_is_waited_out_and_a_denial_is_not(bq, open_source):
    source = open_source(retry_for="30s")
    bq.put_table("shop.sales.t", field("a"))
    bq.refuse("*/t", THROTTLED, times=1)
    assert isinstance(ask(source), Table)
    bq.refuse("*/t", DENIED, times=1)
    assert isinstance(ask(source), Unreadable)


def test_an_outage_is_not_waited_out_for_every_table(bq, open_source):
    source = open_source(retry_for="0.4s")
    bq.refuse("*", BROKEN)
    list(source.tables_named("shop.sales", [f"t{number}" for number in range(45)]))
    bq.requests.clear()
    list(source.tables_named("shop.sales", [f"t{number}" for number in range(30)]))
    assert len(bq.requests) == 30


def test_an_unreachable_location_is_reported_beside_the_others(bq, source):
    bq.page_size = 1
    bq.put_dataset("shop.web")
    bq.put_dataset("shop.asia", location="asia-east1")
    bq.unreachable = {"asia-east1"}
    expected = ["shop.sales", "shop.web", Unreadable("shop", "these locations did not answer: asia-east1")]
    assert list(source.databases()) == expected


def test_a_denied_data_set_vanishes_from_the_listing_but_is_not_gone(bq, source):
    bq.refuse("*/datasets/sales*")
    assert list(source.databases()) == []
    with pytest.raises(SourceError, match="denied"):
        source.database("shop.sales")


def test_one_project_or_table_costs_only_itself(bq, open_source):
    source = open_source(projects=["typo", "shop"])
    assert [type(name) for name in source.databases()] == [Unreadable, str]
    bq.put_table("shop.sales.broken", {"name": "no_type"})
    bq.put_table("shop.sales.fine", field("a"))
    assert [type(table) for table in source.tables("shop.sales", lambda _: True)] == [Unreadable, Table]


def test_another_spelling_in_a_case_insensitive_data_set_is_no_second_table(bq, source):
    bq.put_dataset("shop.sales", isCaseInsensitive=True)
    bq.put_table("shop.sales.Orders", field("a"))
    assert ask(source, "orders") == Gone("orders")


@pytest.mark.parametrize("name", ["a/data", "..", "a?b", "a#b", "a%2Fb"])
def test_a_name_cannot_change_the_url(bq, source, name):
    assert "is not a name that BigQuery allows" in ask(source, name).cause
    assert bq.requests == []


def test_covers_only_its_own_projects(open_source):
    source = open_source(exclude=["*.tmp", "shop.sales/scratch_*"])
    assert source.covers("shop.sales", "orders")
    others = [("other.sales",), ("sales",), ("shop.tmp",), ("shop._script1",), ("shop.sales", "scratch_1")]
    assert [names for names in others if source.covers(*names)] == []


def test_the_server_never_sees_more_than_the_limit_in_a_second(bq, open_source):
    list(open_source(requests_per_second=20).tables_named("shop.sales", [f"t{number}" for number in range(15)]))
    times = sorted(request.at for request in bq.requests)
    assert len(times) == 30
    assert max(bisect_left(times, start + 1) - index for index, start in enumerate(times)) <= 20


def test_probes_find_each_missing_permission(bq, open_source):
    def failures():
        failed = []
        for probe in open_source().probes():
            try:
                if (probe.attempt() or "").startswith("Could not"):
                    failed.append(probe.fix)
            except SourceError:
                failed.append(probe.fix)
        return " ".join(failed)

    bq.put_table("shop.sales.t", field("a", policy_tag=bq.taxonomies.add("Risk", "High")))
    assert failures() == ""
    roles = {
        "*/jobs": "resourceViewer",
        "*/sales*": "metadataViewer",
        "*/t": "metadataViewer",
        "/v1/*": "datacatalog",
        "*/routines": "metadataViewer",
    }
    for path, role in roles.items():
        bq.allow_all()
        bq.refuse(path)
        assert role in failures()
