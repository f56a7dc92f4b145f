"""The report names the classified entities that Ranger's tagsync cannot map."""

from bridge.model import Column, Container, Scope
from tests.lineage import conftest as lineage_fixtures
from tests.sync.builders import table, tags

lake = lineage_fixtures.lake

DOT = "its name holds a dot, and tagsync cuts names at every dot"


def tagged(name):
    return Column(name, "string", tags=tags(pii="yes"))


def warned(report):
    return {(str(scope), cause.removeprefix("Ranger cannot map the classified ")) for scope, cause in report.warnings}


def test_every_plan_and_run_names_them_until_the_tag_goes(lake):
    lake.add("users", tagged("home.phone"), tagged("work.phone"), tagged("card#"), tagged("e@mail"), "plain.text")
    expected = {("mem/db/users", f"column home.phone, column work.phone: {DOT}")}

    assert warned(lake.sync(dry_run=True)) == expected
    assert warned(lake.sync()) == expected
    assert warned(lake.sync()) == expected
    assert warned(lake.sync(Scope("mem", "db", "users", exact=True))) == expected

    lake.add("users", "home.phone", tagged("card#"), tagged("e@mail"))
    assert warned(lake.sync(allow_deletes=5)) == set()


def test_a_dot_higher_up_costs_all_below_it(lake):
    lake.put("a.b", table("users", "id", tagged("email"), tags=tags(tier="gold")))
    lake.containers["a.b"] = Container("a.b", tags=tags(tier="raw"))

    assert warned(lake.sync()) == {("mem/a.b", f"database: {DOT}"), ("mem/a.b/users", f"column email, table: {DOT}")}


def test_a_persons_classification_on_an_unchanged_table_counts(lake, atlas, proxy):
    lake.add("users", Column("home.phone", "string", partition_key=True))
    assert warned(lake.sync()) == set()
    atlas.add_classification(atlas.get("hive_column", lake.name("db.users.`home.phone`")), "HandChecked")
    proxy.clear()

    assert warned(lake.sync()) == {("mem/db/users", f"column home.phone: {DOT}")}
    assert proxy.writes == []


def test_a_classification_that_this_runs_lineage_brings_counts(lake, atlas):
    lake.add("users", "phone")
    lake.sync()
    atlas.add_classification(lake.entity("users.phone"), "HandChecked", propagate=True)
    lake.add_view("calls", 'SELECT phone AS "home.phone" FROM users', "home.phone")

    assert warned(lake.sync()) == {("mem/db/calls", f"column home.phone: {DOT}")}


def test_only_a_table_with_such_a_name_costs_a_request(lake, proxy):
    def requests_of_a_rerun(table, column):
        lake.add(table, tagged(column))
        lake.sync()
        proxy.clear()
        lake.sync()
        return [request for request in proxy.requests if "minExtInfo=false" in request.target]

    assert len(requests_of_a_rerun("users", "card#")) == 0
    assert len(requests_of_a_rerun("cards", "card.number")) == 1
