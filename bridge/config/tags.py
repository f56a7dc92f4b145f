"""The `tags` section of the config."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bridge import personal
from bridge.atlas.stored import GROUP
from bridge.common.errors import suggestion
from bridge.model import ConfigError, Scope
from bridge.model.records import BY_RULE_ONLY
from bridge.model.settings import Settings, Texts, written_as

ClassificationName = Annotated[str, written_as(r"[^\W\d_][\w .]*", "a letter, then letters, digits, _, spaces or dots")]
ANY_KIND = "personal"
_IDENTITY_ATTRIBUTES = ("name", "qualifiedName")
KINDS = (
    "lf-tag",
    "tag",
    "label",
    "policy-tag",
    "governance-tag",
    "data-policy",
    "data-profile",
    "aspect",
    "confluent-tag",
    *BY_RULE_ONLY,
)


def _single_words(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """YAML reads `pii, personal` as one text, which would match neither."""
    if listed := next((pattern for pattern in patterns if re.search(r"(?<!\[),", pattern)), None):
        raise ValueError(f'write [{listed}] for a list, or "{listed.replace(",", "[,]")}" to match a comma')
    return patterns


def _scopes(patterns: tuple[str, ...]) -> tuple[str, ...]:
    try:
        for pattern in patterns:
            Scope.parse(pattern)
    except ConfigError as error:
        raise ValueError(str(error)) from None
    return patterns


def _personal_kinds(kinds: tuple[str, ...]) -> tuple[str, ...]:
    known = (ANY_KIND, *personal.KINDS)
    if unknown := [kind for kind in kinds if kind not in known]:
        raise ValueError(f"{unknown[0]!r} is not a known kind of personal data.{suggestion(unknown[0], known)}")
    return kinds


Patterns = Annotated[Texts, AfterValidator(_single_words)]


class Definition(Settings):
    """A classification to create if Atlas lacks it."""

    parent: ClassificationName | None = None
    """The classification that it is a kind of."""
    description: str = ""
    """Shown in Atlas."""


class Rule(Settings):
    """Conditions, which must all hold, and what follows. Each rule that matches applies, up to the first `ignore`."""

    key: Patterns = Field(default=(), min_length=1)
    """The tag's key, or a list of keys: globs, in any letter case. Table and column parameters match too."""
    value: Patterns = ()
    """The tag's value, or a list of values, written like `key`. By default, any value matches."""
    kinds: Texts = Field(default=(), alias="from")
    """Only tags of these kinds: `lf-tag`, `tag`, `label`, `policy-tag`, `governance-tag`, `data-policy`,
    `data-profile`, `aspect`, `confluent-tag`, `parameter` or `dbt`."""
    column: Patterns = Field(default=(), min_length=1)
    """Only columns of this name: globs, in any letter case. A nested field matches by its name or its dotted path."""
    comment: Texts = Field(default=(), min_length=1)
    """Only columns whose whole comment matches one of these globs, such as `*personal data*`."""
    looks_like: Annotated[Texts, AfterValidator(_personal_kinds)] = Field(default=(), min_length=1)
    """Only columns that seem to hold `personal` data, or [these kinds of it](classify.md#what-looks-personal)."""
    scope: Annotated[Patterns, AfterValidator(_scopes)] = Field(default=(), min_length=1)
    """Only what lies in these scopes, such as `lake/hr/*`."""
    exceptions: Annotated[Patterns, AfterValidator(_scopes)] = Field(default=(), alias="except")
    """Leave out the columns of these names, and all that is in these scopes. A pattern with a `/` is a scope."""
    classification: ClassificationName | None = None
    """Attach this classification: one under `tags.define`, or one that Atlas has."""
    propagate: bool = False
    """Propagate the classification downstream along lineage."""
    ignore: bool = False
    """Ignore the tag. In a rule without `key`, it stops later rules without `key` from matching the same things."""
    attribute: str | None = None
    """Put the tag's value into this attribute, such as `owner`."""
    term: Annotated[str, written_as(r"[^/{]+/.+", "GLOSSARY/TERM, with a fixed glossary")] | None = None
    """Assign the term GLOSSARY/TERM, in which `{value}` and `{key}` stand for the tag's. It is created if missing."""
    business_metadata: Annotated[str, written_as(r"[A-Za-z][\w ]*\.[A-Za-z][\w ]*", "GROUP.ATTRIBUTE")] | None = None
    """Put the tag's value into GROUP.ATTRIBUTE. A group that Atlas lacks is created."""

    @property
    def scopes_named(self) -> dict[str, Scope]:
        """By how they are written."""
        return {text: Scope.parse(text) for text in (*self.scope, *(each for each in self.exceptions if "/" in each))}

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if self.key:
            return self
        if self.value or self.kinds:
            raise ValueError('value and from need a key; write key: "*" for any')
        if not (self.column or self.comment or self.looks_like or self.scope):
            raise ValueError("give a condition: key, column, comment, looks_like or scope")
        if self.attribute or self.business_metadata or re.search(r"\{(key|value)\}", self.term or ""):
            raise ValueError("attribute, business_metadata, {key} and {value} come from a tag, so they need a key")
        return self

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        effects = any((self.classification, self.attribute, self.term, self.business_metadata))
        if effects == self.ignore:
            raise ValueError("give either ignore: true, or classification, attribute, term or business_metadata")
        if self.propagate and not self.classification:
            raise ValueError("propagate needs a classification")
        if self.attribute in _IDENTITY_ATTRIBUTES or (self.business_metadata or "").startswith(f"{GROUP}."):
            raise ValueError(f"a tag cannot set name, qualifiedName or the {GROUP} group")
        return self


class TagSettings(Settings):
    """What is classified, and as what. With no rule, a cloud tag becomes `tag_KEY` with the attribute `value`."""

    define: dict[ClassificationName, Annotated[Definition, BeforeValidator(lambda value: value or {})]] = Field(
        default={}
    )
    """Classifications that rules may name, beyond those that Atlas has."""
    rules: tuple[Rule, ...] = ()
    """The rules that turn cloud tags, column names and comments into classifications."""

    @model_validator(mode="after")
    def _parents_end(self) -> Self:
        try:
            TopologicalSorter({name: [item.parent] for name, item in self.define.items()}).prepare()
        except CycleError as error:
            raise ValueError(f"the parents under define form a loop: {' -> '.join(error.args[1])}") from None
        return self
