"""An English name ends with what it holds, and the words before that say whose it is.

So `customer_email` is an address and `email_verified` is not, and `name` depends on its table.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

from bridge.personal.vocabulary import (
    ADDRESSES,
    BARE_VALUES,
    MODIFIERS,
    NOT_VALUES,
    PEOPLE,
    SIGNS,
    TABLE_FILLERS,
    THINGS,
    Sign,
    Whose,
)
from bridge.personal.words import words_of

_LONGEST_PHRASE = max(map(len, SIGNS))
_LONGEST_PREFIX = 2  # As in `c_name`, which abbreviates its table.
_WRAPPERS = r"(?:(?:nullable|lowcardinality|array|list)\s*[(<]\s*)*"
_TYPES = re.compile(
    _WRAPPERS + r"(?:(?P<flag>bool(?:ean)?|bit|tinyint\(1\))|(?P<time>(?:small)?date\w*|time\w*)"
    r"|(?P<number>u?(?:tiny|small|medium|big)?(?:int|integer|serial|numeric)\d*|long|short|number|decimal\d*"
    r"|float\d*|double|real|money))(?![\w.])",
    re.IGNORECASE,
)


class _Subject(Enum):
    PERSON = auto()
    ADDRESS = auto()
    THING = auto()
    UNKNOWN = auto()


_ENOUGH = {
    Whose.ANYONES: set(_Subject),
    Whose.UNLESS_A_THINGS: set(_Subject) - {_Subject.THING},
    Whose.AN_ADDRESSES: {_Subject.PERSON, _Subject.ADDRESS},
    Whose.A_PERSONS: {_Subject.PERSON},
    Whose.ONLY_A_PERSONS: {_Subject.PERSON},
}


def looks_like(column: str, table: str = "", data_type: str | None = None) -> str | None:
    """The kind of personal data that a column seems to hold, or None. A nested field is given by its dotted path."""
    if _is_bare(column):
        column, table = f"{table}_value", ""
    if (found := _sign_of(column)) is None:
        return None
    sign, before = found
    typed = _TYPES.match(data_type or "")
    if typed and typed.lastgroup not in sign.types.split():
        return None
    around = [word for word in words_of(table) if word not in TABLE_FILLERS]
    subject = _nearest([*around, *before]) if sign.whose is Whose.ONLY_A_PERSONS else _subject(around, before)
    return sign.kind if subject in _ENOUGH[sign.whose] else None


@lru_cache(maxsize=16384)
def _is_bare(column: str) -> bool:
    words = words_of(column)
    return len(words) == 1 and words[0] in BARE_VALUES


@lru_cache(maxsize=16384)
def _sign_of(column: str) -> tuple[Sign, tuple[str, ...]] | None:
    """The longest phrase that ends the name, and the words before it."""
    words = words_of(column)
    for end in range(len(words), 0, -1):
        for start in range(max(0, end - _LONGEST_PHRASE), end):
            if sign := SIGNS.get(words[start:end]):
                return (sign, words[:start]) if NOT_VALUES.isdisjoint(words[:start]) else None
        if words[end - 1] not in MODIFIERS:
            break
    return None


def _nearest(words: Sequence[str]) -> _Subject:
    """What the last word that counts stands for: `customer_group.name` is a group's."""
    counting = (word for word in reversed(words) if word not in MODIFIERS and len(word) > _LONGEST_PREFIX)
    return _Subject.PERSON if next(counting, None) in PEOPLE else _Subject.UNKNOWN


def _subject(table: Sequence[str], before: Sequence[str]) -> _Subject:
    """The last person or thing that is named, by the column or else by its table.

    A table's rows are things only if its name ends with one: `product_reviews` are written by people.
    """
    rows = [word for word in table if word not in ADDRESSES and (word,) not in SIGNS]
    for word in reversed([*(word for word in rows[:-1] if word in PEOPLE), *rows[-1:], *before]):
        if word in PEOPLE:
            return _Subject.PERSON
        if word in THINGS:
            return _Subject.THING
    return _Subject.UNKNOWN if ADDRESSES.isdisjoint([*table, *before]) else _Subject.ADDRESS
