"""The tags that a subject's metadata gives its fields, by patterns such as `**.ssn`."""

import re
from collections.abc import Collection, Iterable, Mapping

from bridge.sources.shared.schemas.tree import SchemaError

MAX_PATTERN_TEXT = 20_000


class ContractTags:
    def __init__(self, tags: Mapping[str, Collection[str]]) -> None:
        if sum(map(len, tags)) > MAX_PATTERN_TEXT:
            raise SchemaError(f"the patterns in metadata.tags are past the limit of {MAX_PATTERN_TEXT:,} characters")
        self._patterns = [(re.split(r"[*?]", pattern)[-1], pattern, names) for pattern, names in tags.items()]

    def of(self, full_names: Iterable[str]) -> set[str]:
        return {
            tag
            for name in full_names
            for ending, pattern, tags in self._patterns
            if name.endswith(ending) and _matches(name, pattern)
            for tag in tags
        }


def _matches(name: str, pattern: str) -> bool:
    """Only `**` crosses a dot. A regular expression could take exponential time on many wildcards."""
    reached = {0}
    for part in re.findall(r"\*\*+|.", pattern, re.DOTALL):
        if part.startswith("*"):
            for at in range(min(reached), len(name)):
                if at in reached and (len(part) > 1 or name[at] != "."):
                    reached.add(at + 1)
        else:
            ahead = (at for at in reached if at < len(name))
            reached = {at + 1 for at in ahead if name[at] == part or (part == "?" and name[at] != ".")}
        if not reached:
            return False
    return len(name) in reached
