"""Decides what an entity's cloud tags, and the rules that hold for it, stand for in Atlas."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from bridge.atlas.limits import storable
from bridge.config.tags import Rule, TagSettings
from bridge.model import Tag
from bridge.model.annotations import Annotation, TagEffects, term_name
from bridge.model.records import BY_RULE_ONLY
from bridge.model.scope import matches
from bridge.state.origins import origin_of
from bridge.sync.planning.conditions import Conditions, Match

DEFAULT_PREFIX = "tag_"
_SEPARATORS = re.compile(r"[\W_]+")
_PLACEHOLDER = re.compile(r"\{(key|value)\}")
_NO_EFFECTS = TagEffects({}, {})


def default_classification(key: str) -> str:
    return DEFAULT_PREFIX + _SEPARATORS.sub("_", key.lower())


def rule_matches(rule: Rule, tag: Tag) -> bool:
    value = (tag.unmasked or tag.value).strip()
    return (
        any(matches(pattern, tag.key) for pattern in rule.key)
        and (not rule.value or any(matches(pattern, value) for pattern in rule.value))
        and (not rule.kinds or tag.kind in rule.kinds)
    )


class TagRules:
    def __init__(self, settings: TagSettings) -> None:
        self._rules = settings.rules
        self.conditions = Conditions(settings.rules)
        # Columns inherit their table's tags, so the same few sets come up again and again.
        self.effects = lru_cache(maxsize=4096)(self._effects)

    def applying(self, held: Iterable[Match], tag: Tag | None) -> Iterator[Match]:
        """Of the rules that hold for an entity, those for this tag of it. With None, those that ask for no tag."""
        for match in held:
            rule = self._rules[match.rule]
            if rule_matches(rule, tag) if tag else not rule.key:
                yield match
                if rule.ignore:
                    return

    def _effects(
        self, tags: tuple[Tag, ...], terms: tuple[tuple[str, str], ...] = (), held: Sequence[Match] = ()
    ) -> TagEffects:
        annotations: defaultdict[str, list[Annotation]] = defaultdict(list)
        attributes: defaultdict[str, set[str]] = defaultdict(set)
        for tag in tags:
            rules = [self._rules[match.rule] for match in self.applying(held, tag)]
            for annotation in _annotations_by_rule(tag, rules) if rules else _default_annotation(tag):
                annotations[annotation.id].append(annotation._replace(origins=(origin_of(tag),)))
            for rule in rules:
                if rule.attribute and tag.value:
                    attributes[rule.attribute].add(tag.value)
        for index, origin in self.applying(held, None):
            for annotation in _annotations_by_rule(Tag(""), [self._rules[index]]):
                annotations[annotation.id].append(annotation._replace(origins=(origin,)))
        for term in terms:
            annotation = Annotation("term", term_name(*term), {})
            annotations[annotation.id].append(annotation)
        if not annotations and not attributes:
            return _NO_EFFECTS
        merged = {annotation_id: _merged(same) for annotation_id, same in sorted(annotations.items())}
        return TagEffects(merged, {name: _joined(values) for name, values in attributes.items()})


def _default_annotation(tag: Tag) -> Iterator[Annotation]:
    if tag.kind not in BY_RULE_ONLY:
        values = {_SEPARATORS.sub("_", name): value for name, value in tag.fields} | {"value": tag.value}
        yield Annotation("tag", default_classification(tag.key), values)


def _annotations_by_rule(tag: Tag, rules: list[Rule]) -> Iterator[Annotation]:
    for rule in rules:
        if rule.classification:
            yield Annotation("tag", rule.classification, {}, rule.propagate)
        if rule.business_metadata and tag.value:
            yield Annotation("metadata", rule.business_metadata, {"value": tag.value})
        if rule.term:
            glossary, _, pattern = rule.term.partition("/")
            term = storable(_PLACEHOLDER.sub(lambda match: getattr(tag, match[1]), pattern))
            if term.strip():
                yield Annotation("term", term_name(glossary, term), {})


def _merged(annotations: list[Annotation]) -> Annotation:
    """An entity holds a classification once, while several tags may stand for it."""
    names = sorted({name for annotation in annotations for name, value in annotation.values.items() if value})
    return annotations[0]._replace(
        values={name: _joined({annotation.values.get(name, "") for annotation in annotations}) for name in names},
        propagate=any(annotation.propagate for annotation in annotations),
        origins=tuple(sorted({origin for annotation in annotations for origin in annotation.origins})),
    )


def _joined(values: set[str]) -> str:
    return str(storable(", ".join(sorted(filter(None, values)))))
