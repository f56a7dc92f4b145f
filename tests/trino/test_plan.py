"""Properties of the plan for any Hive entities and any twins. No server is needed."""

from hypothesis import given
from hypothesis import strategies as st

from bridge.atlas.stored import Stored
from bridge.model.trino import TrinoCatalog
from bridge.state.trino_records import TwinRecord, record_in
from bridge.trino.entities import Classification, Original, Twin, parents, path_of
from bridge.trino.plan import View, plan

PATHS = [("d",), ("d", "s"), ("d", "t"), *(("d", table, column) for table in "st" for column in "ab")]


def classification(name, value):
    return Classification.of({"typeName": name, "attributes": {"value": value}, "propagate": False})


def by_name(names):
    values = st.dictionaries(st.sampled_from(names), st.sampled_from("xy"))
    return values.map(lambda held: {name: classification(name, value) for name, value in held.items()})


@st.composite
def views(draw, *, people):
    """Most entities inherit their parent's classifications, as under LF-tags."""
    view = View("ns")
    for path in PATHS:
        parent = view.originals.get(path[:-1])
        if (parent or len(path) == 1) and draw(st.integers(0, 5)):
            own = parent.classifications if parent and draw(st.booleans()) else tuple(draw(by_name("AB")).values())
            view.originals[path] = Original(str(path), own)
        if (len(path) == 1 or path[:-1] in view.twins) and draw(st.integers(0, 3)):
            ours, theirs = draw(by_name("AB")), draw(by_name("BP")) if people else {}
            record = TwinRecord("ns", created=draw(st.booleans()), classifications=frozenset(ours.keys() - theirs))
            view.twins[path] = [Twin(str(path), record, ours | theirs, is_disposable=record.created and not theirs)]
    return view


def stages(view):
    """The twins after each stage of the plan."""
    steps, twins = plan(view, {}), {path: twin for path, (twin,) in view.twins.items()}
    for step in steps:
        twin = twins.get(step.path, Twin(str(step.path), is_disposable=True))
        twins[step.path] = twin._replace(direct=twin.direct | {each.name: each for each in (*step.add, *step.change)})
    yield dict(twins)
    for step in steps:
        twin = twins.pop(step.path)
        if not step.delete:
            direct = {name: each for name, each in twin.direct.items() if name not in step.remove}
            twins[step.path] = twin._replace(direct=direct, record=step.record)
    yield twins


@given(views(people=False))
def test_each_name_ends_with_exactly_the_classifications_of_its_hive_entity(view):
    *_, twins = stages(view)
    in_hive = {path: set(each.classifications) for path, each in view.originals.items() if each.classifications}
    assert {path: set(twin.direct.values()) for path, twin in twins.items() if twin.direct} == in_hive


@given(views(people=True))
def test_no_stage_leaves_a_twin_without_a_classification_that_its_hive_entity_has(view):
    for twins in stages(view):
        for path, original in view.originals.items():
            assert all(each.name in twins[path].direct for each in original.classifications)


@given(views(people=True))
def test_only_what_is_ours_is_changed_and_no_twin_is_left_without_its_parent(view):
    *_, twins = stages(view)
    for path, (before,) in view.twins.items():
        assert before.is_disposable or path in twins
        assert all(twins[path].direct[name] == before.direct[name] for name in before.direct.keys() - before.ours)
    assert all(parent in twins for path in twins for parent in parents(path))


@given(views(people=True))
def test_a_second_plan_finds_nothing_to_do(view):
    *_, twins = stages(view)
    view.twins = {path: [twin] for path, twin in twins.items()}
    assert [step for step in plan(view, {}) if not step.is_idle] == []


@given(views(people=False))
def test_only_classified_entities_and_their_parents_get_twins(view):
    view.twins = {}
    classified = [path for path, original in view.originals.items() if original.classifications]
    assert {step.path for step in plan(view, {})} == {each for path in classified for each in (path, *parents(path))}


@given(st.lists(st.text("a.`@# ", min_size=1, max_size=4), min_size=1, max_size=3))
def test_a_name_gives_its_parts_back(parts):
    name = TrinoCatalog("hive", "prod").qualified_name(*parts)
    assert path_of(Stored({"attributes": {"qualifiedName": name}})) == ("hive", *parts)


def test_the_stored_form_of_a_record():
    text = '{"namespace":"ns","original":"g","created":true,"classifications":["A","B"],"link":"h","link_is_off":true}'
    record = TwinRecord("ns", "g", True, frozenset("BA"), "h", True)
    assert (record.group()["trino_twin"], record_in({"trino_twin": text})) == (text, record)
