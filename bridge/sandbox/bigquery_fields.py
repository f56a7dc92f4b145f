"""The `fields` parameter of Google's REST APIs, such as `nextPageToken,jobs(state,status(state))`."""

import re
from typing import Any

Mask = dict[str, "Mask"]


def parse_mask(text: str) -> Mask:
    """An empty mask selects everything."""
    levels: list[Mask] = [{}]
    for name, opens, closes in re.findall(r"(\w+)(\(?)(\)*)", text):
        inner = levels[-1].setdefault(name, {})
        levels = [*levels, inner] if opens else levels[: len(levels) - len(closes)]
    return levels[0]


def selected(reply: dict[str, Any], text: str) -> dict[str, Any]:
    def keep(value: Any, mask: Mask) -> Any:
        if isinstance(value, list):
            return [keep(item, mask) for item in value]
        return {name: keep(value[name], inner) for name, inner in mask.items() if name in value} if mask else value

    return dict(keep(reply, parse_mask(text)))
