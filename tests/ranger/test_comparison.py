"""The comparison of Atlas with Ranger, on plain records."""

import pytest

from bridge.ranger.comparison import compare
from bridge.ranger.records import Cause, Entity, Holdings, Service, Subject, Tag, Tagged
from bridge.ranger.tags import differences

PII = (Tag("PII"),)
EMAIL = Entity("g", "hive_column", "crm.people.email@prod", PII)
TWIN = Entity("twin", "trino_column", "hive.crm.people.email@prod", PII)


def tagged(name, guid="g", tags=PII):
    parts = name.split(".")
    levels = ("catalog", "schema", "table", "column") if len(parts) == 4 else ("database", "table", "column")
    return Tagged(guid, tuple(zip(levels, parts, strict=True)), tags)


def gaps(*resources, entity=EMAIL, twin=None, **changes):
    kind = "trino" if twin else "hive"
    service = Service("s", kind, True, "tags", resources)._replace(**changes)
    return compare([Subject(entity, "s", f"{kind}_column", twin)], Holdings({"s": service}))


def test_letter_case_and_repeated_tags_make_no_gap():
    assert gaps(tagged("CRM.People.email", tags=PII * 2)) == []


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"type": "hdfs"}, "of the type hdfs"),
        ({"enabled": False}, "disabled"),
        ({"tag_service": None}, "no tag service"),
    ],
)
def test_a_service_that_holds_the_tag_but_cannot_apply_it_is_a_gap(changes, reason):
    (gap,) = gaps(tagged("crm.people.email"), **changes)
    assert gap.cause is Cause.SERVICE
    assert reason in gap.reason


def test_a_dropped_rename_and_a_name_held_for_another_entity_are_told_apart():
    (gap,) = gaps(tagged("crm.people.mail"))
    assert "still knows it as crm.people.mail" in gap.reason
    (gap,) = gaps(tagged("crm.people.email", "other", (Tag("Old"),)))
    assert "holds that name for another entity" in gap.reason


def test_in_trino_the_truth_is_the_hive_column():
    held = tagged("hive.crm.people.email", "twin")
    assert gaps(held, twin=TWIN) == []
    assert [gap.cause for gap in gaps(twin=TWIN)] == [Cause.TAGSYNC]
    assert [gap.cause for gap in gaps(twin=TWIN._replace(tags=()))] == [Cause.TWIN]
    assert [gap.cause for gap in gaps(held, twin=TWIN._replace(guid="", tags=()))] == [Cause.TWIN]
    assert [gap.cause for gap in gaps(held, entity=EMAIL._replace(tags=()), twin=TWIN)] == [Cause.TWIN]


def test_a_twin_cannot_hold_two_values_of_one_classification():
    both = (Tag("PII", {"kind": "a"}), Tag("PII", {"kind": "b"}))
    held = tagged("hive.crm.people.email", "twin", both[:1])

    (gap,) = gaps(held, entity=EMAIL._replace(tags=both), twin=TWIN._replace(tags=both[:1]))

    assert gap.difference == "has PII(kind=b), which Ranger's s lacks"
    assert "can be given only one" in gap.reason


@pytest.mark.parametrize(
    ("value", "same", "other"),
    [
        ("a", "a", "A"),
        (None, "", "null"),
        (True, "true", "false"),
        (30, "30", "31"),
        (1e10, "1.0E10", "1.0E11"),
        (["a", "b"], "[a, b]", "[b, a]"),
        ({"a": 1, "b": 2}, "{b=2, a=1}", "{a=2, b=1}"),
        (1800000000000, "2027/01/15", "2027/01/17"),
        (1800000000000, "2027-01-15T08:00:00.000Z", "2027-01-15T09:00:00.000Z"),
    ],
)
def test_a_value_is_compared_with_the_text_that_tagsync_makes_of_it(value, same, other):
    wanted, held = [Tag("T", {"x": value})], [Tag("T", {"x": other})]
    assert differences(wanted, [Tag("T", {"x": same})]) == ([], [])
    assert differences(wanted, held) == (wanted, held)
