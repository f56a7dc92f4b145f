"""A field's classification reaches its column and the copies of either, but never its siblings or their copies."""

from dataclasses import replace

import pytest

from bridge.model import Column, Scope
from bridge.model.shape import HIVE
from bridge.sources.shared.google.shape import BIGQUERY_SHAPE
from tests.lineage.lake import Lake
from tests.sync.builders import tags

CONTACT = "struct<phone:string,city:string>"
PII, SECRET = "NestedPersonal", "NestedSecret"
PEOPLE = {"people.contact", "people.contact.phone", "people.contact.city"}
OF_THE_PHONE = {"people.contact", "people.contact.phone", "whole.c", "whole.c.phone", "parts.p", "parts.j"}


def people(lake, data_type=CONTACT, name="contact", **fields):
    lake.add("people", Column(name, data_type, stable_id="1", **fields), "id")


@pytest.fixture
def lake(lake):
    rules = [{"looks_like": "phone", "scope": "mem/db/people", "classification": PII, "propagate": True}]
    rules.append({"key": "secret", "classification": SECRET, "propagate": True})
    lake.config["tags"] = {"define": {PII: {}, SECRET: {}}, "rules": rules}
    people(lake)
    return lake


def add_copies(lake):
    lake.add_view("whole", "SELECT contact AS c, id FROM people", Column("c", CONTACT), "id")
    lake.add_view("parts", "SELECT c.phone p, c.city t, json_format(CAST(c AS json)) j FROM whole", "p", "t", "j")


def having(lake, classification):
    tables = (lake.entity(name) for name in lake.tables["db"])
    members = (each for table in tables for link in ("columns", "fields") for each in lake.atlas.related(table, link))
    found = (each for each in members if classification in {tag["typeName"] for tag in each.get("classifications", ())})
    return {each["attributes"]["qualifiedName"].partition("@")[0].removeprefix("db.") for each in found}


def test_classifications_of_rules_and_people_reach_what_they_should(lake, atlas):
    add_copies(lake)
    everything = PEOPLE | OF_THE_PHONE | {"whole.c.city", "parts.t"}
    planned, done = lake.sync(dry_run=True), lake.sync()
    assert planned.counts["column_edges_added"] == done.counts["column_edges_added"] == 7
    assert having(lake, PII) == OF_THE_PHONE
    assert atlas.column_names(lake.entity("people")) == ["contact", "id"]

    atlas.add_classification(lake.entity("people.contact"), "NestedOnColumn", {"by": "stewards"}, propagate=True)
    atlas.add_classification(lake.entity("people.contact.phone"), "NestedOnField", propagate=True)
    lake.sync()
    assert (having(lake, "NestedOnColumn"), having(lake, "NestedOnField")) == (everything, OF_THE_PHONE)
    assert atlas.classifications(lake.entity("people.contact.city"))["NestedOnColumn"] == {"by": "stewards"}
    assert lake.sync().changes == []

    atlas.remove_classification(lake.entity("people.contact.phone"), "NestedOnField")
    people(lake, tags=tags(secret="yes"))
    lake.sync()
    assert (having(lake, "NestedOnField"), having(lake, SECRET)) == (set(), everything)


def test_a_job_that_names_only_columns_reaches_the_fields_even_of_a_later_event(lake):
    lake.add("copy", Column("c", "struct<city:string,phone:string>"), "text")
    lake.flows = [lake.job("spark", ["people"], "copy", c="people.contact", text="people.contact")]
    people(lake, "struct<city:string>", tags=tags(secret="yes"))
    lake.sync()

    people(lake, tags=tags(secret="yes"))
    lake.sync(Scope("mem", "db", "people", exact=True))

    assert having(lake, PII) == {"people.contact", "people.contact.phone", "copy.c", "copy.c.phone", "copy.text"}


def test_fields_follow_their_column_and_leave_with_it(lake, proxy):
    lake.sync()
    phone = lake.entity("people.contact.phone")["guid"]
    proxy.clear()
    lake.sync()
    assert not [each for each in proxy.requests if "minExtInfo=false" in each.target]

    people(lake, name="reach")
    lake.sync()
    assert lake.entity("people.reach.phone")["guid"] == phone

    rule = lake.config["tags"]["rules"].pop(0)
    assert lake.sync(expect=3).held[0].count == 1
    assert having(lake, PII) == {"people.reach", "people.reach.phone"}
    lake.config["tags"]["rules"].append(rule)

    people(lake, "struct<city:string>", name="reach")
    lake.sync()
    assert (lake.entity("people.reach.phone"), having(lake, PII)) == (None, set())


def test_a_classification_that_only_columns_may_have_still_reaches_the_copy_of_a_field(lake, atlas, namespace):
    name = f"ColumnsOnly{namespace}"
    atlas.create_typedefs(classificationDefs=[{"name": name, "entityTypes": ["hive_column"]}])
    lake.add_view("cities", "SELECT contact.city FROM people", "city")
    lake.sync()

    atlas.add_classification(lake.entity("people.contact"), name, propagate=True)
    lake.sync()

    assert (having(lake, name), lake.inherited("cities.city")) == ({"people.contact", "cities.city"}, {name})

    lake.add("people", Column("contact", CONTACT, stable_id="1"))
    assert lake.sync().counts["columns_removed"] == 1


def test_a_catalog_that_was_synced_without_fields_loses_nothing(lake, atlas):
    add_copies(lake)
    lake.shape, rules = replace(HIVE, field=None), lake.config.pop("tags")
    lake.sync()
    atlas.add_classification(lake.entity("people.contact"), "NestedOnColumn", propagate=True)
    lake.shape = HIVE

    report = lake.sync()

    assert (report.counts["tags_removed"], lake.inherited("parts.t")) == (0, {"NestedOnColumn"})
    assert atlas.classifications(lake.entity("parts.t")) == {}
    lake.config["tags"] = rules
    assert (lake.sync().counts["column_edges_added"], having(lake, PII)) == (0, OF_THE_PHONE)


def test_a_value_that_waits_on_its_column_waits_on_the_fields(lake, atlas):
    def tagged(level):
        lake.add(
            "people", Column("contact", CONTACT, tags=tags(level=level)), tags=tags(level="low"), incarnation=level
        )

    lake.config["deletes"] = {"after": "1h"}
    tagged("high")
    lake.sync()

    tagged("low")  # A rebuilt table has only what it inherits, until somebody tags its column again.
    lake.sync()

    values = [atlas.classifications(lake.entity(name))["tag_level"]["value"] for name in sorted(PEOPLE)]
    assert values == ["high"] * 3


def test_a_source_that_only_annotates_classifies_the_relatives_too(lake, atlas, atlas_settings, namespace):
    lake.config["tags"]["rules"].pop(0)
    lake.add("other", Column("contact", CONTACT))
    lake.sync()
    notes = Lake(atlas, atlas_settings, namespace)
    notes.shape, notes.reader, notes.config = replace(HIVE, annotates=True), "notes", lake.config
    notes.add("people", Column("phone", parents=("contact",), tags=tags(secret="yes")))
    notes.add("other", Column("contact", tags=tags(secret="yes")))
    others = {"other.contact", "other.contact.phone", "other.contact.city"}

    notes.sync()
    assert having(lake, SECRET) == {"people.contact", "people.contact.phone", *others}
    assert lake.sync().changes == []

    notes.add("people")
    notes.sync()
    assert having(lake, SECRET) == others


def test_what_reaches_only_the_column_reaches_the_copy_of_a_field_and_outlasts_its_source(lake, atlas):
    lake.add("raw", Column("json", "string", tags=tags(secret="yes")), "town")
    lake.add("hooked", Column("contact", CONTACT))
    lake.add("declared", Column("contact", CONTACT))
    lake.flows = [lake.job("parse", ["raw"], "declared", **{"contact": "raw.json", "contact.city": "raw.town"})]
    lake.add_view("v", "SELECT h.contact.phone AS h, d.contact.phone AS d FROM hooked h, declared d", "h", "d")
    lake.sync()
    source, target = ({"guid": lake.entity(name)["guid"]} for name in ("raw.json", "hooked.contact"))
    atlas.await_tasks(atlas.create("Process", lake.name("hook"), {"inputs": [source], "outputs": [target]}))
    atlas.await_search()
    lake.sync()
    copies = having(lake, SECRET) - {"raw.json"}
    assert {"v.h", "v.d"} <= copies and "declared.contact.city" not in copies

    del lake.tables["db"]["raw"]
    lake.sync()
    lake.sync()

    assert having(lake, SECRET) == copies


def test_fields_that_are_listed_as_columns_carry_what_their_record_has(lake, atlas):
    def record(**fields):
        return Column("contact", "record", **fields), *(Column(n, parents=("contact",)) for n in ("phone", "city"))

    lake.shape = BIGQUERY_SHAPE
    lake.add("people", *record())
    lake.add("tagged", *record(tags=tags(secret="yes")))
    lake.add("copy", *record())
    lake.flows = [lake.job("spark", ["people"], "copy", contact="people.contact")]
    lake.add_view("v", "SELECT t.contact.city a, k.contact.phone b, k.contact.city c FROM tagged t, copy k", *"abc")

    lake.sync()

    columns = (atlas.get("bigquery_column", lake.name("db", "v", name)) for name in "abc")
    assert [set(atlas.classifications(each, propagated=True)) for each in columns] == [{SECRET}, {PII}, set()]


def test_a_table_that_is_planned_again_gives_no_field_its_sibling_s_classification(lake, monkeypatch):
    people(lake, "struct<city:string>")
    lake.sync()
    monkeypatch.setattr("bridge.sync.chunk.STALE_PLAN_SECONDS", -1)

    people(lake)
    lake.sync()

    assert having(lake, PII) == {"people.contact", "people.contact.phone"}
