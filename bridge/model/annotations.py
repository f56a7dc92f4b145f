"""What cloud tags become once the rules have been applied."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

_FORBIDDEN_IN_GLOSSARY = re.compile(r"[@.<>]")
# With a classification's name, it stands for its propagation wherever annotations are owned, removed or held.
PROPAGATION = "propagation:"


class Annotation(NamedTuple):
    """A classification, glossary term or business metadata value on an entity."""

    kind: Literal["tag", "term", "metadata"]
    name: str  # The classification, GLOSSARY/TERM or GROUP.ATTRIBUTE.
    values: dict[str, str]  # A classification's attributes; for business metadata, {"value": ...}.
    propagate: bool = False
    origins: tuple[str, ...] = ()  # The cloud tags and rules behind it, as `bridge.state.origins` spells them.

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def content(self) -> dict[str, object]:
        """All that it says, as JSON values."""
        return {"id": self.id, "values": self.values, "propagate": self.propagate, "origins": self.origins}


class TagEffects(NamedTuple):
    """Everything that an entity's tags stand for."""

    annotations: Mapping[str, Annotation]  # By id.
    attributes: Mapping[str, str]


def term_name(glossary: str, term: str) -> str:
    """GLOSSARY/TERM, with the characters that Atlas forbids there replaced."""
    return _FORBIDDEN_IN_GLOSSARY.sub("_", f"{glossary.replace('/', '_').strip()}/{term.strip()}")
