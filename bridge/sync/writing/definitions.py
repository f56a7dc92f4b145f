"""Checks the tag rules against Atlas's types, and defines the classifications, terms and groups that they need."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from bridge.atlas import typedefs
from bridge.atlas.batches import halving
from bridge.atlas.stored import Json
from bridge.atlas.typedefs import TypeChange
from bridge.atlas.types import TypeRegistry
from bridge.common.errors import suggestion
from bridge.config.tags import TagSettings
from bridge.context.run import Run
from bridge.model import ConfigError, Scope
from bridge.model.annotations import Annotation
from bridge.sync.planning.mapping import Asset
from bridge.sync.planning.plan import Plan
from bridge.sync.planning.rules import DEFAULT_PREFIX


def with_definitions(run: Run, plans: Sequence[Plan], scope_of: Callable[[Asset], Scope]) -> list[Plan]:
    """Define what the plans need. Returns them without those for which that failed."""
    defined: list[Plan] = []

    def define(some: Sequence[Plan]) -> None:
        needed = [each for plan in some for step in plan.steps for each in (*step.attach, *step.refresh)]
        run.define(default_definitions(needed))
        for name in sorted({each.name for each in needed if each.kind == "term"} - run.glossary.guids.keys()):
            if not run.options.dry_run:
                run.glossary.create(name)
            if (term := TypeChange(name, "TERM", new=True)) not in run.report.types:
                run.report.types.append(term)
        defined.extend(some)

    halving(plans, define, lambda plan, error: run.fail(scope_of(plan.asset), error))
    return defined


def check_rules(settings: TagSettings, types: TypeRegistry, origin: str) -> None:
    """A misspelt classification would leave data unmasked, so nothing runs until the rules are right."""
    classifications = [*settings.define, *types.names("CLASSIFICATION")]
    for name, definition in settings.define.items():
        if definition.parent and definition.parent not in classifications:
            raise _unknown(f"{origin}: tags.define.{name}.parent", definition.parent, classifications)
    for index, rule in enumerate(settings.rules):
        where = f"{origin}: tags.rules[{index}]"
        if rule.classification and rule.classification not in classifications:
            raise _unknown(f"{where}.classification", rule.classification, classifications)
        if rule.attribute:
            known = {name for type_name in types.names("ENTITY") for name in types.attributes(type_name)}
            if rule.attribute not in known:
                hint = suggestion(rule.attribute, known)
                raise ConfigError(f"{where}.attribute: no type in Atlas has {rule.attribute!r}.{hint}")
        group, _, attribute = (rule.business_metadata or "").partition(".")
        if _is_foreign(types, group) and not types.metadata_attribute(group, attribute):
            hint = suggestion(attribute, types.attributes(group))
            raise ConfigError(f"{where}.business_metadata: the group {group} has no {attribute!r}.{hint}")


def rule_definitions(settings: TagSettings, types: TypeRegistry) -> Iterator[Json]:
    """The classifications and business metadata that the config asks for."""
    for name, definition in settings.define.items():
        # From 2.2 on, a parent cannot gain an attribute that its child has. So the topmost has it from the start.
        is_topmost = name.startswith(DEFAULT_PREFIX) and not (definition.parent or "").startswith(DEFAULT_PREFIX)
        attributes = ["value"] if is_topmost and not types.get(name) else []
        yield typedefs.classification(name, attributes, definition.parent, definition.description)
    groups: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for rule in settings.rules:
        group, _, attribute = (rule.business_metadata or "").partition(".")
        if group and not _is_foreign(types, group):
            groups[group][attribute] = "Set from a cloud tag."
    yield from (typedefs.metadata_group(group, attributes) for group, attributes in groups.items())


def default_definitions(annotations: Iterable[Annotation]) -> list[Json]:
    """The `tag_KEY` classifications behind these annotations."""
    fields: defaultdict[str, set[str]] = defaultdict(set)
    for annotation in annotations:
        if annotation.kind == "tag" and annotation.name.startswith(DEFAULT_PREFIX):
            fields[annotation.name].update(annotation.values)
    return [
        typedefs.classification(name, ["value", *sorted(names - {"value"})], description="A cloud tag.")
        for name, names in fields.items()
    ]


def _is_foreign(types: TypeRegistry, name: str) -> bool:
    found = types.get(name)
    return found is not None and found.get("serviceType") != typedefs.SERVICE_TYPE


def _unknown(where: str, name: str, classifications: list[str]) -> ConfigError:
    chosen = [known for known in classifications if not known.startswith(DEFAULT_PREFIX)]
    return ConfigError(f"{where}: {name!r} is neither in Atlas nor under tags.define.{suggestion(name, chosen)}")
