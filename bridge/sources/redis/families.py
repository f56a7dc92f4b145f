"""Groups keys into families such as `user:*:cart`. Only common words are shown: `alice:1` looks just like `sku:1`."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from bridge.sources.shared.data_names import is_common, looks_like_data

ANY = "*"
MAX_PARTS = 6  # The rest of a longer key counts as one part.
CROWD = 3  # So many other words in one place are values, not a developer's names.
# Words after which a key says whose it is, or what was asked for.
_LEADS_TO_A_VALUE = re.compile(
    r"(?:account|author|buyer|city|company|country|customer|employee|login|member|org|owner|patient|query|search|seller"
    r"|tag|team|tenant|user|username)s?",
    re.IGNORECASE,
)

Parts = tuple[str, ...]


def split(key: str, separator: str) -> Parts:
    return tuple(key.split(separator, MAX_PARTS - 1))


def fits(family: Parts, key: Parts) -> bool:
    return len(family) == len(key) and all(part in (ANY, found) for part, found in zip(family, key, strict=True))


def guess_families(keys: Collection[Parts]) -> dict[Parts, list[Parts]]:
    common = set(filter(is_common, {part for key in keys for part in key}))
    groups: dict[Parts, list[Parts]] = defaultdict(list)
    for key in keys:
        groups[tuple(part if part in common else ANY for part in key)].append(key)
    neighbours = _Neighbours(groups)
    families: dict[Parts, list[Parts]] = defaultdict(list)
    for pattern, members in groups.items():
        family = tuple(ANY if neighbours.is_data(pattern, place) else part for place, part in enumerate(pattern))
        families[family] += members
    return families


class _Neighbours:
    """A common word can be data too, as in `user:test:cart`. What other keys have in its place gives it away."""

    def __init__(self, groups: Mapping[Parts, list[Parts]]) -> None:
        self._words: dict[tuple[Parts, int], int] = {}  # How many plain words each * stands for.
        for pattern, keys in groups.items():
            for place in (place for place, part in enumerate(pattern) if part == ANY):
                self._words[pattern, place] = sum(not looks_like_data(part) for part in {key[place] for key in keys})
        self._before_words = {pattern[:place] for (pattern, place), count in self._words.items() if count}

    def is_data(self, pattern: Parts, place: int) -> bool:
        is_one_key = ANY not in pattern
        rivals = self._words.get(((*pattern[:place], ANY, *pattern[place + 1 :]), place))
        if place == 0:
            return is_one_key and len(pattern) > 1 and bool(rivals)
        if _LEADS_TO_A_VALUE.fullmatch(pattern[place - 1]):
            return is_one_key or pattern[:place] in self._before_words
        return rivals is not None and (is_one_key or rivals >= CROWD)
