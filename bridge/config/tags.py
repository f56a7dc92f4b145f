"""The `tags` section of the config."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bridge.atlas.stored import GROUP
from bridge.model import PARAMETER
from bridge.model.settings import Settings, Texts, written_as

ClassificationName = Annotated[str, written_as(r"[^\W\d_][\w .]*", "a letter, then letters, digits, _, spaces or dots")]
_IDENTITY_ATTRIBUTES = ("name", "qualifiedName")
KINDS = ("lf-tag", "tag", "label", "policy-tag", "governance-tag", "aspect", PARAMETER)


def _single_words(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """YAML reads `pii, personal` as one text, which would match neither."""
    if listed := next((pattern for pattern in patterns if re.search(r"(?<!\[),", pattern)), None):
        raise ValueError(f'write [{listed}] for a list, or "{listed.replace(",", "[,]")}" to match a comma')
    return patterns


class Definition(Settings):
    """A classification to create if Atlas lacks it."""

    parent: ClassificationName | None = None
    """The classification that it is a kind of."""
    description: str = ""
    """Shown in Atlas."""


class Rule(Settings):
    """What a cloud tag stands for. Every rule that matches applies, in order, up to the first `ignore`."""

    key: Annotated[Texts, AfterValidator(_single_words)] = Field(min_length=1)
    """The tag's key, or a list of keys: globs, in any letter case. Table and column parameters match too."""
    value: Annotated[Texts, AfterValidator(_single_words)] = ()
    """The same for its value. Left out, any value matches."""
    kinds: Texts = Field(default=(), alias="from")
    """Only tags of these kinds: `lf-tag`, `tag`, `label`, `policy-tag`, `governance-tag`, `aspect` or `parameter`."""
    classification: ClassificationName | None = None
    """Attach this classification: one under `tags.define`, or one that Atlas has."""
    propagate: bool = False
    """Let the classification follow lineage downstream."""
    ignore: bool = False
    """Drop the tag."""
    attribute: str | None = None
    """Put the tag's value into this attribute, such as `owner`."""
    term: Annotated[str, written_as(r"[^/{]+/.+", "GLOSSARY/TERM, with a fixed glossary")] | None = None
    """Assign the term GLOSSARY/TERM, in which `{value}` and `{key}` stand for the tag's. It is created if missing."""
    business_metadata: Annotated[str, written_as(r"[A-Za-z][\w ]*\.[A-Za-z][\w ]*", "GROUP.ATTRIBUTE")] | None = None
    """Put the tag's value into GROUP.ATTRIBUTE. A group that Atlas lacks is created."""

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
    """How cloud tags become classifications. With no rule, a tag becomes `tag_KEY` with the attribute `value`."""

    define: dict[ClassificationName, Annotated[Definition, BeforeValidator(lambda value: value or {})]] = Field(
        default={}
    )
    """Classifications that rules may name, beyond those that Atlas has."""
    rules: tuple[Rule, ...] = ()
    """The rules."""

    @model_validator(mode="after")
    def _parents_end(self) -> Self:
        try:
            TopologicalSorter({name: [item.parent] for name, item in self.define.items()}).prepare()
        except CycleError as error:
            raise ValueError(f"the parents under define form a loop: {' -> '.join(error.args[1])}") from None
        return self
