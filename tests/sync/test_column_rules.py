"""What a rule on names and comments has classified leaves only as a tag's classification would."""

import pytest

from bridge.model import Column
from tests.sync.builders import table


def users(name="email", comment="Personal data"):
    return table("users", "id", Column(name, "string", stable_id="2"), Column("notes", "string", comment))


@pytest.fixture
def classified(catalog, atlas, entity, namespace):
    """The names of the columns that have the rules' classification, after a first sync."""
    name = f"Personal{namespace}"
    rules = [{"looks_like": "email", "classification": name}, {"comment": "personal*", "classification": name}]
    catalog.config["tags"] = {"define": {name: {}}, "rules": rules}
    catalog.put("shop", users())
    catalog.sync()
    names = ("id", "email", "e", "notes")
    return lambda: {n for n in names if (found := entity(f"shop.users.{n}")) and name in atlas.classifications(found)}


@pytest.mark.parametrize("rule", [0, 1], ids=["name", "comment"])
def test_a_changed_rule_waits(catalog, classified, rule, proxy):
    proxy.clear()
    assert (catalog.sync().changes, proxy.writes) == ([], [])
    catalog.config["tags"]["rules"][rule]["except"] = "mem/shop/users"

    (held,) = catalog.sync(expect=3).held
    assert (held.count, "config's rules" in held.reason, classified()) == (1, True, {"email", "notes"})

    catalog.sync(allow_deletes=1)
    assert classified() == [{"notes"}, {"email"}][rule]


def test_a_withdrawn_comment_goes_at_once_but_a_rename_declassifies_nothing(catalog, classified):
    catalog.put("shop", users(comment="Public"))
    catalog.sync()
    assert classified() == {"email"}

    catalog.put("shop", users("e", comment="Public"))
    catalog.sync(expect=3)
    assert classified() == {"e"}
