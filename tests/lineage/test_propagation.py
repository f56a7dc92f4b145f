"""Classifications travel along column edges, and only along those that are true."""

import pytest

from bridge.model import Column, ColumnEdge, Field
from tests.lineage.lake import at
from tests.sync.builders import tags

TAG = "LineageSecret"


@pytest.fixture
def lake(lake):
    rule = {"key": "pii", "classification": TAG, "propagate": True}
    lake.config["tags"] = {"define": {TAG: {}}, "rules": [rule]}
    lake.add("raw", Column("email", "string", tags=tags(pii="yes")), "id")
    return lake


def test_a_tag_reaches_a_view_through_a_job_but_not_through_a_hash(lake):
    lake.add("clean", "mail")
    lake.add_view("v", "SELECT mail, sha256(mail) AS hashed FROM clean", "mail", "hashed")
    lake.flows = [lake.job("spark", ["raw"], "clean", mail="raw.email")]

    lake.sync()

    assert (lake.inherited("v.mail"), lake.inherited("v.hashed")) == ({TAG}, set())
    assert ("clean.mail", "v.hashed") in lake.edges("v.hashed")
    lake.atlas.add_classification(lake.entity("raw.email"), "LineageLater", propagate=True)
    assert (lake.inherited("v.mail"), lake.inherited("v.hashed")) == ({TAG, "LineageLater"}, set())


def test_a_tag_reaches_a_table_that_reads_its_files_whichever_came_first(lake):
    flow = lake.job("engine", ["s3://lake/raw"], "reader")
    edge = ColumnEdge(Field(flow.outputs[0], "email"), (Field(flow.inputs[0], "email"),))
    lake.add("reader", "email", flows=(flow._replace(operation="S3", columns=(edge,)),))
    lake.sync()
    assert lake.edges("reader") == {("s3://lake/raw/", "reader")}

    lake.put("db", lake.tables["db"]["raw"]._replace(location="s3://lake/raw"))
    lake.sync()

    assert lake.edges("reader") == {("s3://lake/raw/", "raw"), ("raw", "reader")}
    assert lake.inherited("reader.email") == {TAG}


def test_a_tag_reaches_links_and_copies_by_name_but_not_the_output_of_any_job(lake, proxy):
    lake.add("link", "EMAIL", "id", flows=(lake.job("link", ["raw"], "link")._replace(operation="LINK"),))
    lake.add("copy", "email")
    lake.add("other", "email")
    lake.flows = [lake.job("copy", ["link"], "copy")._replace(operation="COPY"), lake.job("job", ["raw"], "other")]

    lake.sync()

    columns = ("link.EMAIL", "copy.email", "link.id", "other.email")
    assert [lake.inherited(name) for name in columns] == [{TAG}, {TAG}, set(), set()]
    proxy.clear()
    lake.sync()
    assert proxy.writes == []


def test_a_tag_reaches_another_column_of_its_own_table(lake):
    lake.flows = [lake.query("UPDATE raw SET id = lower(email)", at(1))]

    lake.sync()

    assert (lake.inherited("raw.id"), lake.edges("raw")) == ({TAG}, set())


def test_a_tag_never_lapses_while_an_edge_carries_it_and_goes_with_the_last(lake, proxy):
    lake.add_view("v", "SELECT email AS x FROM raw", "x")
    lake.add_view("w", "SELECT x FROM v", "x")
    lake.sync()
    seen = []

    def watch(request):
        reply = request.forward()
        if request.is_write:
            seen.append(lake.inherited("w.x"))
        return reply

    lake.add_view("v", "SELECT concat(email, id) AS x FROM raw", "x")
    proxy.hook = watch
    lake.sync()
    proxy.hook = None
    assert len(seen) > 3
    assert all(held == {TAG} for held in seen)
    assert "PROPAGATED_CLASSIFICATION_DELETE" not in {e["action"] for e in lake.atlas.audit(lake.entity("w.x"))}

    lake.add_view("v", "SELECT id AS x FROM raw", "x")
    report = lake.sync()

    assert (lake.inherited("v.x"), lake.inherited("w.x"), report.warnings) == (set(), set(), [])


@pytest.mark.parametrize("dropped", ["table", "column"])
def test_a_tag_goes_when_the_middle_of_its_path_is_dropped(lake, dropped):
    lake.add_view("v", "SELECT email AS x, id FROM raw", "x", "id")
    lake.add_view("w", "SELECT x FROM v", "x")
    lake.sync()
    assert lake.inherited("w.x") == {TAG}

    lake.add_view("v", "SELECT id FROM raw", "id")
    if dropped == "table":
        del lake.tables["db"]["v"]
    report = lake.sync()

    assert (lake.inherited("w.x"), report.counts["lineage_stale_tags"]) == (set(), 0)


def test_ranger_gets_every_classification_that_meets_in_one_column(lake, tagsync):
    other = {"key": "pay", "classification": "LineagePay", "propagate": True}
    lake.config["tags"] = {"define": {TAG: {}, "LineagePay": {}}, "rules": [*lake.config["tags"]["rules"], other]}
    lake.add("pay", Column("amount", "string", tags=tags(pay="yes")))
    lake.add_view("b_both", "SELECT concat(email, amount) AS text FROM raw, pay", "text")
    lake.add_view("c_mail", "SELECT email FROM raw", "email")
    lake.add_view("a_chained", "SELECT concat(email, amount) AS text FROM c_mail, pay", "text")

    lake.sync()

    assert lake.inherited("b_both.text") == lake.inherited("a_chained.text") == {TAG, "LineagePay"}
    assert tagsync.differences() == []
