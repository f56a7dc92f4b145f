"""No imports form a circle. Those inside functions and under TYPE_CHECKING count too."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("bridge", "lambdas", cache_dir=None)
    pairs = ((module, other) for module in graph.modules for other in graph.find_modules_directly_imported_by(module))
    return list(pairs)


def circle_in(pairs):
    needs = defaultdict(set)
    for importer, imported in pairs:
        needs[imported].add(importer)
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return " -> ".join(error.args[1])
    return None


def as_siblings(importer, imported):
    """The two names, cut where they part. `a.b.c` importing `a.d.e` is `a.b` importing `a.d`."""
    first, second = importer.split("."), imported.split(".")
    for depth, (one, other) in enumerate(zip(first, second, strict=False), start=1):
        if one != other:
            return ".".join(first[:depth]), ".".join(second[:depth])
    return None


def test_no_modules_import_each_other(imports):
    assert circle_in(imports) is None


def test_no_packages_import_each_other(imports):
    assert circle_in(filter(None, (as_siblings(*pair) for pair in imports))) is None


def test_a_circle_between_packages_is_found():
    pairs = [("a.b.one", "a.c.one"), ("a.c.two", "a.b.two")]

    assert circle_in(pairs) is None
    assert circle_in(as_siblings(*pair) for pair in pairs) in ("a.b -> a.c -> a.b", "a.c -> a.b -> a.c")
