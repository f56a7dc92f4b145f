"""Warns of a rule whose value the source may be hiding. Columns with that value would arrive untagged."""

from bridge.context.run import Run
from bridge.model import Scope, SourceError
from bridge.sources.base import Source
from bridge.sync.planning.rules import rule_matches


def warn_of_hidden_values(run: Run, source: Source) -> None:
    rules = {index: rule for index, rule in enumerate(run.config.tags.rules) if rule.value and not rule.ignore}
    try:
        visible = source.visible_tags() if rules else ()
        for index, rule in rules.items():
            any_value = rule.model_copy(update={"value": ()})
            keyed = [tag for tag in visible if rule_matches(any_value, tag)]
            if keyed and not any(rule_matches(rule, tag) for tag in keyed) and not source.sees_everything():
                run.warn(
                    Scope(source.name),
                    f"tags.rules[{index}] matches the {keyed[0].kind} key {keyed[0].key!r}, but none of the values "
                    "that this login can see. What has a hidden value arrives untagged: grant DESCRIBE on every value "
                    "of the key, or correct the rule. `doctor` lists the visible values.",
                )
    except SourceError as error:
        run.warn(Scope(source.name), f"The rules could not be checked for hidden values. {error}")
