"""Qualified names, for any text."""

from itertools import product
from random import Random

import pytest

from bridge.model import HiveNaming, Naming
from bridge.model.spelling import first_spelling, respelled
from bridge.ranger.resources import resource_of
from bridge.state.names import is_parked, parked, true_name

GUID = "0123abcd-0000-4000-8000-00000000cafe"
PIECES = ("a", ".", "`", "@", "#", "@n", "\n")  # So few that different paths often read alike.
NAMESPACES = ("n", "a", "n.a", "n#", "`n`")


def paths(seed):
    """Every short path, and a seeded sample of longer ones."""
    random = Random(seed)
    short = {path for depth in range(1, 4) for path in product(PIECES, repeat=depth)}

    def part():
        return "".join(random.choices(PIECES, k=random.randint(1, 4)))

    return short | {tuple(part() for _ in range(random.randint(1, 4))) for _ in range(4000)}


def name_of(naming, path):
    return naming.qualified_name(*path[:2], column=path[2:])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kinds", [[Naming], [HiveNaming], [Naming, HiveNaming]], ids=["own", "hive", "migrating"])
def test_different_objects_never_share_a_qualified_name(seed, kinds):
    owners = {}
    for kind, namespace, path in product(kinds, NAMESPACES, paths(seed)):
        assert owners.setdefault(name_of(kind(namespace), path), (namespace, path)) == (namespace, path)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_each_spelling_gives_the_other_and_the_same_key(namespace):
    first, hive = Naming(namespace), HiveNaming(namespace)
    for path in paths(0):
        old, new = name_of(first, path), name_of(hive, path)
        assert (respelled("hive_column", old), respelled("hive_column", new)) == (new, new)
        assert (first_spelling("hive_column", old), first_spelling("hive_column", new)) == (old, old)
        assert (respelled("rdbms_column", old), first_spelling("rdbms_column", new)) == (old, new)
        if len(path) > 2:
            heads = (name_of(naming, path[:2]) for naming in (first, hive))
            keys = {hive.member_key(head, name) for head in heads for name in (old, new)}
            assert keys == {first.column_key(path[2:])}


def test_hive_names_are_the_hooks_unless_they_hold_a_dot_or_a_backtick():
    naming = HiveNaming("prod", folds_case=True)

    assert naming.qualified_name("Shop#1", "orders@EU", ["card#"]) == "shop#1.orders@eu.card#@prod"
    assert naming.qualified_name("a.b#", "c`@") == "`a.b#`.`c``@`@prod"


@pytest.mark.parametrize("namespace", [None, *NAMESPACES])
def test_a_parked_name_tells_the_true_one(namespace):
    for path in paths(0):
        name = name_of(HiveNaming(namespace), path)
        assert not is_parked(name)
        assert is_parked(parked(name, GUID))
        assert true_name(parked(name, GUID)) == name


@pytest.mark.parametrize("marker", [f"#{GUID}", "~merging0123abcd", f"#{GUID}~merging0123abcd"])
def test_the_first_releases_parked_names_are_recognised(marker):
    assert true_name(f"db.t.c@prod{marker}") == "db.t.c@prod"
    assert parked(f"db.t.c@prod{marker}", GUID) == parked("db.t.c@prod", GUID)


@pytest.mark.parametrize(
    ("type_name", "name"),
    [("hive_db", "d@prod"), ("hive_table", "d.t@x@prod"), ("hive_column", "d.t.c@prod"), ("kafka_topic", "t@prod")],
)
def test_ranger_takes_a_parked_name_for_another_resource_of_the_same_service(type_name, name):
    aside, own = resource_of(type_name, parked(name, GUID)), resource_of(type_name, name)

    assert aside.service == own.service
    assert aside.values != own.values
