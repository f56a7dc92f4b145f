"""Finds and creates glossary terms, and assigns them to entities."""

import threading
from collections.abc import Iterable, Sequence

from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasError
from bridge.atlas.reading import Depth, by_guid, by_name
from bridge.atlas.stored import Json, Stored

TERM_TYPE = "AtlasGlossaryTerm"
GLOSSARY_TYPE = "AtlasGlossary"
CATEGORY_TYPE = "AtlasGlossaryCategory"
NOT_ASSIGNED = "ATLAS-400-00-080"
_DUPLICATE = "duplicateGuid"  # Our own key on an assignment: the term that it really points to.


def term_qualified_name(name: str) -> str:
    glossary, _, term = name.partition("/")
    return f"{term}@{glossary}"


class Glossary:
    """Terms are named GLOSSARY/TERM. One instance serves one run."""

    def __init__(self, client: AtlasClient) -> None:
        self._client = client
        self._lock = threading.RLock()
        self.guids: dict[str, str] = {}
        self._asked: set[str] = set()
        self._namesakes: dict[str, str] = {}  # Qualified names by guid, of terms with the plain name of one in `guids`.
        self._categories: dict[str, str | None] = {}

    def look_up(self, names: Iterable[str]) -> None:
        """Add to `guids` those of the terms that exist."""
        with self._lock:
            unknown = {term_qualified_name(name): name for name in names if name not in self._asked}
            for qualified_name, term in by_name(self._client, TERM_TYPE, unknown).items():
                self.guids[unknown[qualified_name]] = term.guid
            self._asked.update(unknown.values())

    def look_up_terms_among(self, annotation_ids: Iterable[str]) -> None:
        self.look_up(
            annotation.removeprefix("term:") for annotation in annotation_ids if annotation.startswith("term:")
        )

    def equate_duplicates(self, entities: Iterable[Stored]) -> None:
        """Racing writers can create a term twice. An assignment of the other is made to read as one of ours."""
        ends = [end for entity in entities for end in entity.related("meanings", live=False)]
        with self._lock:
            known = {term_qualified_name(name): guid for name, guid in self.guids.items() if ends}
            labels, guids = {name.partition("@")[0] for name in known}, set(known.values())
            ends = [end for end in ends if end["guid"] not in guids and end.get("displayText") in labels]
            unread = (end["guid"] for end in ends if end["guid"] not in self._namesakes)
            self._namesakes |= {term.guid: term.qualified_name for term in by_guid(self._client, unread)}
            for end in ends:
                if guid := known.get(self._namesakes.get(end["guid"], "")):
                    end[_DUPLICATE], end["guid"] = end["guid"], guid

    def create(self, name: str) -> None:
        glossary, _, term = name.partition("/")
        with self._lock:
            if name not in self.guids:
                body = {"name": term, "anchor": {"glossaryGuid": self._glossary_guid(glossary)}}
                self.guids[name] = self._find_or_create(TERM_TYPE, term_qualified_name(name), "v2/glossary/term", body)

    def category_guid(self, path: str, *, create: bool) -> str | None:
        """The category GLOSSARY/OUTER/INNER."""
        if path not in self._categories:
            glossary, *names = path.split("/")
            qualified_name = ".".join(reversed(names)) + f"@{glossary}"
            if create:
                body: Json = {"name": names[-1], "anchor": {"glossaryGuid": self._glossary_guid(glossary)}}
                if len(names) > 1:
                    body["parentCategory"] = {"categoryGuid": self.category_guid(path.rpartition("/")[0], create=True)}
                self._categories[path] = self._find_or_create(
                    CATEGORY_TYPE, qualified_name, "v2/glossary/category", body
                )
            else:
                found = by_name(self._client, CATEGORY_TYPE, [qualified_name]).get(qualified_name)
                self._categories[path] = found.guid if found else None
        return self._categories[path]

    def _glossary_guid(self, glossary: str) -> str:
        return self._find_or_create(GLOSSARY_TYPE, glossary, "v2/glossary", {"name": glossary})

    def _find_or_create(self, type_name: str, qualified_name: str, path: str, body: Json) -> str:
        found = by_name(self._client, type_name, [qualified_name])
        if not found:
            try:
                return str(self._client.write("POST", path, body)["guid"])
            except AtlasError:
                # Another process may have created it meanwhile.
                found = by_name(self._client, type_name, [qualified_name])
                if not found:
                    raise
        return found[qualified_name].guid


def assign(client: AtlasClient, term_guid: str, entity_guids: Sequence[str]) -> None:
    client.write("POST", f"v2/glossary/terms/{term_guid}/assignedEntities", [{"guid": guid} for guid in entity_guids])


def unassign(client: AtlasClient, term_guid: str, entity: Stored) -> None:
    """Racing writers can assign a term twice. Atlas then knows one assignment at a time, and does not say which."""
    ends = [end for end in entity.related("meanings") if end["guid"] == term_guid]
    removed: list[Json] = []
    for end in ends * len(ends):
        if end not in removed and _dissociate(client, entity.guid, end):
            removed.append(end)


def _dissociate(client: AtlasClient, entity_guid: str, end: Json) -> bool:
    """Whether the assignment is gone. Atlas may answer 500 for one that had gone already, as after a lost reply."""
    body = [{"guid": entity_guid, "relationshipGuid": end["relationshipGuid"]}]
    try:
        client.write("PUT", f"v2/glossary/terms/{end.get(_DUPLICATE, end['guid'])}/assignedEntities", body)
    except AtlasError as error:
        held = (other for entity in by_guid(client, [entity_guid], Depth.LINKS) for other in entity.related("meanings"))
        remains = any(other["relationshipGuid"] == end["relationshipGuid"] for other in held)
        if remains and error.code != NOT_ASSIGNED:
            raise
        return not remains
    return True
