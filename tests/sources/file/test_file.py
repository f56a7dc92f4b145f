from contextlib import closing
from pathlib import Path

import pytest
import yaml

from bridge.config import load_config
from bridge.forget.forgetting import Forgetting
from bridge.model import ColumnEdge, Field, Gone, Reference, Scope, SourceError, Table, Tag, Term, Unreadable
from bridge.sources.base import History
from bridge.sync import run
from tests.support.reading import ask, column_types, open_source, read_tables, remarks, synced

SAMPLE = Path(__file__).with_name("assets.yaml").read_text(encoding="utf-8")
CONTACTS, MAILING = (Reference("source", "declared", ("crm", name)) for name in ("contacts", "mailing_list"))


@pytest.fixture
def declared(tmp_path):
    def write(text=SAMPLE, encoding="utf-8"):
        if text is not None:
            (tmp_path / "assets.yaml").write_bytes(text.encode(encoding))
        return open_source({"type": "file", "path": "assets.yaml", "namespace": "office"}, tmp_path, "declared")

    return write


def test_data_sets(declared):
    contacts = read_tables(declared(), "crm")["contacts"]
    assert column_types(contacts) == {"id": "string", "email": "string", "address": "record", "address.city": "string"}
    assert (contacts.tags, contacts.terms) == ((Tag("sensitivity", "internal"),), (("Sales", "Customer"),))
    email = contacts.columns[1]
    assert (email.tags, email.terms) == ((Tag("pii"),), (("Sales", "E-mail address"),))
    assert ask(declared(), "crm", "leads") == Gone("leads")
    assert remarks(declared()) == ["2 data sets, 2 lineage entries, 3 terms"]


def test_lineage(declared):
    mailing, nightly = declared().flows(History())
    sources = (Field(CONTACTS, "email"), Field(CONTACTS, "address.city"))
    assert mailing.columns == (ColumnEdge(Field(MAILING, "recipient"), sources),)
    assert nightly.inputs == (
        Reference("source", "shop", ("public", "customers")),
        Reference("kafka", "broker:9092", ("shop.signups",)),
    )


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        ("s3a://lake/raw/orders/", Reference("s3", "lake", ("raw", "orders"))),
        ("postgresql://me:secret@db:5432/shop/public/t", Reference("postgres", "db:5432", ("shop", "public", "t"))),
        ("bigquery://shop-prod.crm.people", Reference("bigquery", "", ("shop-prod", "crm", "people"))),
    ],
)
def test_uris(declared, uri, expected):
    (flow,) = declared(f"lineage: {{load: {{from: '{uri}', to: a/b/c}}}}").flows(History())
    assert flow.inputs == (expected,)


def test_columns_in_from_and_to(declared):
    (flow,) = declared("lineage: {copy: {from: a/b/c/x, to: d/e/f/y}}").flows(History())
    assert flow.columns == (ColumnEdge(Field(flow.outputs[0], "y"), (Field(flow.inputs[0], "x"),)),)


def test_glossary(declared):
    synonyms, related = (("Sales", "Client"),), (("Sales", "E-mail address"),)
    assert list(declared().glossary()) == [
        Term("Sales", "Customer", "Someone who has paid", ("People", "External"), synonyms, related),
        Term("Sales", "Client", "Another word for customer"),
        Term("Sales", "E-mail address"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(declared, encoding):
    expected = read_tables(declared(), "crm")
    assert read_tables(declared(SAMPLE.replace("\n", "\r\n"), encoding), "crm") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot be read"),
        ("", "declares nothing"),
        ("systems:\n", "declares nothing"),
        ("systems: [", "line 1: is not valid YAML"),
        (SAMPLE.replace("mailing_list:", "contacts:"), "line 19: the key 'contacts' appears twice"),
        (SAMPLE.replace("systems:", "sytems:"), "Did you mean 'systems'"),
        (SAMPLE.replace("datasets:", "dataset:"), "systems.crm: unknown key 'dataset'. Did you mean 'datasets'"),
        (SAMPLE.replace("synonyms: Client", "synonyms: Clent"), "glossaries.Sales.Customer: .* Did you mean 'Client'"),
        (SAMPLE.replace("assigned_to: declared", "assigned_to: shop"), "not declared in this file"),
        ("systems:\n  crm:\n    contacts\n", "systems.crm: must be a mapping"),
    ],
    ids=range(10),
)
def test_a_broken_file_says_nothing_is_gone(declared, text, message):
    source = declared(text)
    for question in (source.databases, lambda: ask(source, "crm", "contacts"), lambda: source.flows(History())):
        with pytest.raises(SourceError, match=f"assets.yaml.*{message}"):
            question()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("type: record", "typ: record", "contacts: fields.address: unknown key 'typ'. Did you mean 'type'"),
        ("Sales/E-mail address", "Sales/Email address", "Did you mean 'E-mail address'"),
        ("Sales/E-mail address", "E-mail address", "as Glossary/Term"),
    ],
)
def test_a_bad_data_set_costs_only_itself(declared, right, wrong, message):
    tables = read_tables(declared(SAMPLE.replace(right, wrong)), "crm")
    assert message in tables["contacts"].cause
    assert isinstance(tables["mailing_list"], Table)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("to: declared/crm/mailing_list", "to: declared/crm/mailinglist", "Did you mean 'mailing_list'"),
        ("[email, address.city]", "emial", "Did you mean 'email'"),
        ("from: declared/crm/contacts", "from: crm/contacts", "names no data set"),
    ],
)
def test_a_bad_lineage_entry_costs_only_itself(declared, right, wrong, message):
    mailing, nightly = declared(SAMPLE.replace(right, wrong)).flows(History())
    assert isinstance(mailing, Unreadable) and "lineage.weekly mailing" in mailing.cause and message in mailing.cause
    assert nightly.outputs == (CONTACTS,)


@pytest.fixture
def sync(tmp_path, atlas_settings, namespace):
    def write_and_sync(text):
        path = tmp_path / "assets.yaml"
        path.write_text(text.replace("Sales", namespace), encoding="utf-8")
        return synced(atlas_settings, declared={"type": "file", "path": str(path), "namespace": namespace})

    return write_and_sync


def test_in_atlas_terms_and_tags(sync, atlas, namespace):
    sync(SAMPLE)
    contacts = atlas.get("declared_dataset", f"crm.contacts@{namespace}")
    email = atlas.get("declared_field", f"crm.contacts.email@{namespace}")
    assert (atlas.terms(contacts), atlas.terms(email)) == ({f"{namespace}/Customer"}, {f"{namespace}/E-mail address"})
    assert set(atlas.classifications(email)) == {"tag_pii"}
    customer = atlas.get("AtlasGlossaryTerm", f"Customer@{namespace}")
    related = {
        relation: [end["attributes"]["name"] for end in atlas.related(customer, relation)]
        for relation in ("synonyms", "seeAlso", "categories")
    }
    assert related == {"synonyms": ["Client"], "seeAlso": ["E-mail address"], "categories": ["External"]}
    assert not sync(SAMPLE).changes


def test_in_atlas_lineage_goes_when_it_leaves_the_file(sync, atlas, namespace):
    sync(SAMPLE)
    city, recipient = f"crm.contacts.address.city@{namespace}", f"crm.mailing_list.recipient@{namespace}"
    contacts = atlas.get("declared_dataset", f"crm.contacts@{namespace}")
    assert (city, recipient) in atlas.lineage(atlas.get("declared_field", recipient))
    assert atlas.lineage(contacts, "OUTPUT") == {(f"crm.contacts@{namespace}", f"crm.mailing_list@{namespace}")}
    sync(SAMPLE[: SAMPLE.index("lineage:")] + SAMPLE[SAMPLE.index("glossaries:") :])
    assert not atlas.lineage(contacts, "OUTPUT")
    assert not atlas.lineage(atlas.get("declared_field", recipient))


def test_a_file_is_the_same_catalog_in_every_checkout(tmp_path):
    def identity(folder, path):
        return open_source({"type": "file", "namespace": "office", "path": path}, tmp_path / folder).identity()

    recorded = identity("laptop", "hr/assets.yaml")
    assert recorded == identity("build-4711", "./hr/../hr/assets.yaml") == "file:hr/assets.yaml@office"
    assert recorded != identity("laptop", "sales/assets.yaml")


def test_in_atlas_another_file_with_the_same_path_is_refused(tmp_path, atlas, atlas_settings, namespace):
    def checkout(folder, *names, **more):
        (tmp_path / folder).mkdir(exist_ok=True)
        jobs = {"load " + names[0]: {"from": f"s3://{namespace}/in", "to": f"declared/crm/{names[0]}"}}
        assets = {"systems": {"crm": {"datasets": {name: {} for name in names}}}, "lineage": jobs}
        source = {"type": "file", "path": "assets.yaml", "namespace": namespace, **more}
        config = {"atlas": atlas_settings, "sources": {"declared": source}, "deletes": {"after": "0s"}}
        (tmp_path / folder / "assets.yaml").write_text(yaml.safe_dump(assets))
        (tmp_path / folder / "config.yaml").write_text(yaml.safe_dump(config))
        return load_config(tmp_path / folder / "config.yaml")

    def live():
        system = atlas.get("declared_system", f"crm@{namespace}")
        return {each["attributes"]["name"] for each in atlas.related(system, "datasets")}

    assert run(checkout("sales", "leads", "deals")).exit_status == 0
    refused = run(checkout("hr", "staff"))
    assert (refused.changes, live()) == ([], {"leads", "deals"})
    assert ["another file" in failure.cause for failure in refused.failures] == [True]

    assert (run(checkout("sales-ci", "leads")).exit_status, live()) == (0, {"leads"})
    assert (run(checkout("sales", "rewritten")).exit_status, live()) == (0, {"rewritten"})
    claimed = checkout("moved", "renamed", catalog_id=f"file:assets.yaml@{namespace}")
    assert (run(claimed).exit_status, live()) == (0, {"renamed"})

    with closing(Forgetting(claimed, Scope("declared"), delete=True)) as forgetting:
        forgetting.preview()
        forgetting.carry_out()
    assert (run(checkout("hr", "staff")).exit_status, live()) == (0, {"staff"})
