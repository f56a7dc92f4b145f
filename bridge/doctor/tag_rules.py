"""Finds tag rules that name what is not defined, or that match nothing."""

from collections.abc import Iterator, Sequence
from functools import partial

from bridge.atlas.types import TypeRegistry
from bridge.common.errors import suggestion
from bridge.common.text import counted
from bridge.config import Config
from bridge.config.tags import Rule
from bridge.doctor.checks import Check, tried
from bridge.doctor.sample import Sample
from bridge.model import Tag
from bridge.model.scope import matches
from bridge.sync.planning.rules import rule_matches
from bridge.sync.writing.definitions import check_rules, rule_definitions


def rule_checks(config: Config, types: TypeRegistry | None, samples: Sequence[Sample]) -> Iterator[Check]:
    if types and (config.tags.rules or config.tags.define):
        fix = "Correct the name, or add it to tags.define."
        yield tried("tags", "the names in the rules are defined", partial(_require_definitions, config, types), fix)
    yield from _idle_rules(config.tags.rules, samples)


def _require_definitions(config: Config, types: TypeRegistry) -> None:
    check_rules(config.tags, types, config.origin)
    types.ensure(rule_definitions(config.tags, types))


def _idle_rules(rules: Sequence[Rule], samples: Sequence[Sample]) -> Iterator[Check]:
    tables = sum(sample.tables for sample in samples)
    extent = "the" if all(sample.is_whole for sample in samples) else "a sample of"
    tags = {tag for sample in samples for tag in sample.tags}
    for index, rule in enumerate(rules):
        name = f"rules[{index}] ({', '.join(rule.key or rule.column or rule.comment or rule.looks_like or rule.scope)})"
        if any(index in sample.matched for sample in samples):
            yield Check("tags", name, "ok", "It matches.")
        elif not tables:
            yield Check("tags", name, "skipped", "No table could be read.")
        else:
            detail = f"It matches {'no tag on' if rule.key else 'nothing in'} {extent} {counted(tables, 'table')} read."
            yield Check("tags", name, "warning", detail, _why_idle(rule, tags))


def _why_idle(rule: Rule, tags: set[Tag]) -> str:
    if not rule.key:
        return "Correct its conditions, or remove it. A pattern must match the whole name or comment, as *email* does."
    keyed = [tag for tag in tags if any(matches(pattern, tag.key) for pattern in rule.key)]
    if not keyed:
        keys = sorted({tag.key for tag in tags})
        return f"Correct its key, or remove it.{suggestion(rule.key[0], keys)}".replace("Allowed:", "Keys seen:")
    if any(rule_matches(rule, tag) for tag in keyed):
        if rule.column or rule.comment or rule.looks_like or rule.scope or rule.exceptions:
            return "Its tag is in use, but its other conditions do not hold there, or an earlier rule ignores the tag."
        return "An earlier rule ignores its tags: move it above that one."
    if rule.kinds and not any(tag.kind in rule.kinds for tag in keyed):
        return f"Correct `from`. That key was seen only as: {', '.join(sorted({tag.kind for tag in keyed}))}."
    # A parameter's value may be a secret, so values are not shown.
    return "Its key is in use, with other values: correct `value`."
