"""Terms that a source defines."""

from bridge.model import Term
from tests.support.memory import MemorySource


def test_terms_follow_the_source_and_keep_what_people_linked(catalog, atlas, namespace, proxy, monkeypatch):
    def sync(*terms):
        monkeypatch.setattr(MemorySource, "glossary", lambda _: terms)
        proxy.clear()
        catalog.sync(dry_run=True)
        assert proxy.writes == []
        catalog.sync()
        proxy.clear()
        assert catalog.sync().changes == []
        assert proxy.writes == []

    def revenue():
        return atlas.get("AtlasGlossaryTerm", f"Revenue@{namespace}")

    def linked(attribute):
        return {far["attributes"]["qualifiedName"].partition("@")[0] for far in atlas.related(revenue(), attribute)}

    sales = Term(namespace, "Sales", synonyms=((namespace, "Revenue"),))
    sync(Term(namespace, "Revenue", "Money in", ("Finance", "Income"), related=((namespace, "Cost"),)), sales)
    assert revenue()["attributes"]["shortDescription"] == "Money in"
    assert (linked("categories"), linked("synonyms"), linked("seeAlso")) == ({"Income.Finance"}, {"Sales"}, {"Cost"})

    ends = {"end1": {"guid": revenue()["guid"]}, "end2": {"guid": atlas.define_term(f"{namespace}/Turnover")}}
    atlas.call("POST", "relationship", {"typeName": "AtlasGlossarySynonym", **ends})
    sync(Term(namespace, "Revenue", category=("Finance",)), Term(namespace, "Sales"))

    assert not revenue()["attributes"]["shortDescription"]
    assert (linked("categories"), linked("synonyms"), linked("seeAlso")) == ({"Finance"}, {"Turnover"}, set())
