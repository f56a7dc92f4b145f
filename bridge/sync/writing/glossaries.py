"""Keeps the glossary terms that a source defines. A term is never deleted, since people may have assigned it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from bridge.atlas import writing
from bridge.atlas.glossary import TERM_TYPE, term_qualified_name
from bridge.atlas.limits import storable
from bridge.atlas.reading import Depth, by_name
from bridge.atlas.stored import Json, Stored, pointer
from bridge.context.report import Change, Detail
from bridge.context.run import Run
from bridge.model import Scope, Term
from bridge.model.annotations import term_name
from bridge.sources.base import Source
from bridge.state.group import FORMAT
from bridge.state.ownership import Owned, Ownership, ownership_of
from bridge.state.store import write_group

DESCRIPTION = "shortDescription"
_RELATIONSHIPS = {
    "categories": "AtlasGlossaryTermCategorization",
    "synonyms": "AtlasGlossarySynonym",
    "seeAlso": "AtlasGlossaryRelatedTerm",
}

Tie = tuple[str, str]  # A relationship attribute, and the term or category at its far end.


def sync_glossary(run: Run, source: Source) -> None:
    terms = {term_name(term.glossary, term.name): term for term in source.glossary()}
    if terms:
        _GlossarySync(run, source).sync(terms)


def _ties(terms: Mapping[str, Term]) -> dict[str, set[Tie]]:
    """Atlas shows a synonym or related term from both ends, whichever of them declares it."""
    ties: defaultdict[str, set[Tie]] = defaultdict(set)
    for name, term in terms.items():
        if term.category:
            path = (term_name(term.glossary, part.replace("/", "_")).partition("/")[2] for part in term.category)
            ties[name].add(("categories", "/".join((name.partition("/")[0], *path))))
        for attribute, others in (("synonyms", term.synonyms), ("seeAlso", term.related)):
            for other in {term_name(*other) for other in others} - {name}:
                ties[name].add((attribute, other))
                ties[other].add((attribute, name))
    return ties


class _GlossarySync:
    def __init__(self, run: Run, source: Source) -> None:
        self._run = run
        self._source = source
        self._done: set[tuple[str, frozenset[str]]] = set()  # Edges already made or removed from their other end.

    def sync(self, terms: Mapping[str, Term]) -> None:
        run, ties = self._run, _ties(terms)
        names = sorted({*terms, *ties})
        run.glossary.look_up(names)
        for name in [name for name in names if name not in run.glossary.guids]:
            if not run.options.dry_run:
                run.glossary.create(name)
            run.record(Change("add", "term", Scope(self._source.name), name))
        held = by_name(run.client, TERM_TYPE, map(term_qualified_name, names), Depth.LINKS)
        for name in names:
            run.checkpoint()
            if stored := held.get(term_qualified_name(name)):
                with run.failing_only(Scope(self._source.name)):
                    self._sync_term(name, stored, terms[name].description if name in terms else None, ties[name])

    def _sync_term(self, name: str, stored: Stored, description: str | None, ties: set[Tie]) -> None:
        run, reader = self._run, self._source.reader
        mine = (ownership_of(stored.group, reader) or Ownership()).owned.get("", Owned())
        wanted = {f"{attribute}:{far}": (attribute, self._guid(attribute, far)) for attribute, far in ties}
        present = {(attribute, end["guid"]): end for attribute in _RELATIONSHIPS for end in stored.related(attribute)}
        adding = {annotation: edge for annotation, edge in wanted.items() if edge not in present}
        # Each annotation of ours holds the guid at the far end, which is all that its removal needs.
        kept = {
            annotation: (edge[1] or "",)
            for annotation, edge in wanted.items()
            if annotation in adding or annotation in mine.annotations
        }
        leaving = {
            annotation: (annotation.partition(":")[0], far[0])
            for annotation, far in mine.annotations.items()
            if annotation not in wanted
        }
        text, held_text = storable(description), stored.attributes.get(DESCRIPTION) or None
        rewrites = text != held_text and (text is not None or DESCRIPTION in mine.attributes)
        details = [*_details("add", list(adding)), *_details("remove", list(leaving))]
        details += [Detail("change", "attribute", "description", old=held_text, new=text)] * rewrites
        ours = Owned((DESCRIPTION,) if text else (), kept)
        if not run.options.dry_run and (details or ours != mine):
            self._ownership(stored, mine | ours)
            if rewrites:
                run.client.write("PUT", f"v2/entity/guid/{stored.guid}", text or "", {"name": DESCRIPTION})
            self._retie(stored, adding.values(), {tie: present[tie] for tie in leaving.values() if tie in present})
            if ours != mine | ours:
                self._ownership(stored, ours)
        if details:
            run.record(Change("change", "term", Scope(self._source.name), name, stored.guid, tuple(details)))

    def _retie(self, term: Stored, adding: Iterable[tuple[str, str | None]], leaving: Mapping[Tie, Json]) -> None:
        """Each tie is given with the guid at its far end."""
        for attribute, far in adding:
            if far and self._is_first(attribute, far, term.guid):
                edge = {"typeName": _RELATIONSHIPS[attribute], "end1": pointer(far), "end2": pointer(term.guid)}
                self._run.client.write("POST", "v2/relationship", edge)
        for (attribute, far), end in leaving.items():
            if self._is_first(attribute, far, term.guid):
                writing.unlink(self._run.client, [end])

    def _guid(self, attribute: str, name: str) -> str | None:
        if attribute == "categories":
            return self._run.glossary.category_guid(name, create=not self._run.options.dry_run)
        return self._run.glossary.guids.get(name)

    def _is_first(self, attribute: str, *ends: str) -> bool:
        edge = attribute, frozenset(ends)
        is_new = edge not in self._done
        self._done.add(edge)
        return is_new

    def _ownership(self, term: Stored, applied: Owned) -> None:
        ownership = Ownership(owned={"": applied})
        write_group(self._run.client, term.guid, {"format": str(FORMAT), self._source.reader: ownership.encode()})


def _details(action: Literal["add", "remove"], annotations: Sequence[str]) -> Iterator[Detail]:
    for annotation in sorted(annotations):
        attribute, _, far = annotation.partition(":")
        old, new = (None, far) if action == "add" else (far, None)
        yield Detail(action, "attribute", attribute, old=old, new=new)
