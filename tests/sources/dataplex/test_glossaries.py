import pytest

from bridge.model import Container, SourceError, Term
from tests.sources.dataplex.reading import (
    COLUMNS,
    annotations,
    entries,
    readers,
    tables,
)
from tests.support.google_catalog import group_path


def test_glossary_terms_are_defined_and_attached(dataplex):
    revenue = dataplex.put_term("shop", "Finance", "Revenue", ["Measures", "Money"], "What came in")
    dataplex.link(revenue, dataplex.put_term("shop", "Finance", "Turnover"), "synonym")
    orders = dataplex.put_bigquery("shop.sales.orders", COLUMNS)
    dataplex.link(orders, revenue)
    for number in range(12):
        dataplex.link(orders, dataplex.put_term("central", "People", f"T{number:02}"), column="Buyer.email")
    others, bigquery = readers(dataplex, "shop", "central")

    table = tables(bigquery, "shop.sales")["orders"]

    assert table.terms == (("Finance", "Revenue"),)
    assert table.columns[2].terms == tuple(("People", f"T{number:02}") for number in range(12))
    assert list(others.glossary())[:2] == [
        Term("Finance", "Revenue", "What came in", ("Measures", "Money"), (("Finance", "Turnover"),)),
        Term("Finance", "Turnover", synonyms=(("Finance", "Revenue"),)),
    ]
    assert list(others.databases()) == []


def test_unreadable_terms_are_not_taken_for_none(dataplex):
    dataplex.link(dataplex.put_bigquery("shop.sales"), dataplex.put_term("shop", "Finance", "Revenue"))
    dataplex.refuse("ListGlossaryTerms *")

    assert "denied" in annotations(dataplex).database("shop.sales").tags_error
    with pytest.raises(SourceError, match="denied"):
        list(entries(dataplex).glossary())
    assert annotations(dataplex, terms=False).database("shop.sales") == Container("shop.sales")
    assert list(entries(dataplex, terms=False).glossary()) == []


def test_denied_links_name_the_permission_of_the_system_that_holds_the_data(dataplex):
    dataplex.put_topic("shop", "orders")
    dataplex.refuse("LookupEntryLinks *")

    (orders,) = entries(dataplex).tables_named("shop.global.@pubsub", ["orders"])

    assert "in the system that holds it" in orders.cause
    assert "`terms: false`" in orders.cause


def test_link_calls_follow_the_terms_and_not_the_entries(dataplex):
    dataplex.says_no_links_with_404 = True
    names = [dataplex.put_bigquery(f"shop.sales.t{number}", COLUMNS, "europe-west1") for number in range(40)]

    def terms_of_a_run():
        dataplex.calls.clear()
        source = annotations(dataplex, locations="europe-west1")
        assert list(source.databases()) == [source.database("shop.sales").name]
        return sum(len(table.terms) for table in tables(source, "shop.sales").values())

    assert (terms_of_a_run(), dataplex.calls["LookupEntryLinks"]) == (0, 0)
    revenue = dataplex.put_term("shop", "Finance", "Revenue")
    dataplex.put_term("shop", "Finance", "Unused")
    for name in names[:15]:
        dataplex.link(name, revenue)
    assert (terms_of_a_run(), dataplex.calls["LookupEntryLinks"]) == (15, 3)


@pytest.mark.parametrize("echoes_project", [False, True])
def test_a_term_does_not_reach_a_namesake_in_another_project(dataplex, echoes_project):
    dataplex.echoes_project = echoes_project
    ours, _ = (dataplex.put_entry(group_path(project, "us", "landing"), "orders") for project in ("shop", "hr"))
    dataplex.link(ours, dataplex.put_term("shop", "Finance", "Revenue"))
    source = entries(dataplex, "shop", "hr")

    terms = [tables(source, f"{project}.us.landing")["orders"].terms for project in ("shop", "hr")]

    assert terms == [(("Finance", "Revenue"),), ()]


def test_when_a_glossary_cannot_be_listed_each_entry_is_asked(dataplex):
    dataplex.link(dataplex.put_bigquery("shop.sales.orders"), dataplex.put_term("shop", "Finance", "Revenue"))
    dataplex.refuse("ListGlossaries *")

    assert tables(annotations(dataplex), "shop.sales")["orders"].terms == (("Finance", "Revenue"),)


def test_doctor_finds_a_glossary_that_the_config_leaves_out(dataplex):
    dataplex.link(dataplex.put_bigquery("shop.sales.orders"), dataplex.put_term("central", "People", "Buyer"))

    with pytest.raises(SourceError, match="has the term People/Buyer, which a full run misses"):
        [probe.attempt() for probe in entries(dataplex).probes()]
    assert "1 term" in [probe.attempt() for probe in entries(dataplex, "shop", "central").probes()]


def test_the_reading_that_confirms_a_loss_asks_the_entry_itself(dataplex):
    buyer = dataplex.put_term("not-configured", "People", "Buyer")
    for name in ("shop.sales", "shop.sales.orders"):
        dataplex.link(dataplex.put_bigquery(name), buyer)
    source = annotations(dataplex)
    source.database("shop.sales"), tables(source, "shop.sales")

    again = (source.database("shop.sales"), *source.tables_named("shop.sales", ["orders"]))

    assert [item.terms for item in again] == [(("People", "Buyer"),)] * 2
