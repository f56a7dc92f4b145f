"""An English name ends with what it holds, and the words before that say whose it is.

So `customer_email` is an address and `email_verified` is not, and `name` depends on its table.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from bridge.personal.subjects import ADDRESSES, NOT_PEOPLE_AFTER, ORGANISATIONS, PEOPLE, TABLE_FILLERS, WORKPLACES
from bridge.personal.vocabulary import BARE_VALUES, MODIFIERS, NOT_VALUES, SIGNS, Sign, Whose
from bridge.personal.words import words_of

Words = tuple[str, ...]

_LONGEST_PHRASE = max(map(len, SIGNS))
_LONGEST_PREFIX = 2  # As in `c_name`, which abbreviates its table.
_OWNERS = PEOPLE | ADDRESSES | WORKPLACES
_WRAPPERS = r"(?:(?:nullable|lowcardinality|array|list)\s*[(<]\s*)*"
_TYPES = re.compile(
    _WRAPPERS + r"(?:(?P<flag>bool(?:ean)?|bit|tinyint\(1\))|(?P<time>(?:small)?date\w*|time\w*)"
    r"|(?P<choice>enum\d*|n?(?:var)?char(?:acter)?(?: varying)?\(1\))"
    r"|(?P<number>u?(?:tiny|small|medium|big)?(?:int|integer|serial|numeric)\d*|long|short|number|decimal\d*"
    r"|float\d*|double|real|money))(?![\w.])",
    re.IGNORECASE,
)


class _Found(NamedTuple):
    sign: Sign
    owners: Words  # The column's other words, the closest last.


def looks_like(column: str, table: str = "", data_type: str | None = None) -> str | None:
    """The kind of personal data that a column seems to hold, or None. A nested field is given by its dotted path."""
    if _is_bare(column):
        column, table = f"{table}_{column}", ""
    if (found := _sign_of(column)) is None:
        return None
    sign, owners = found
    typed = _TYPES.match(data_type or "")
    if typed and typed.lastgroup not in sign.types.split():
        return None
    return sign.kind if _is_a_persons(sign.whose, words_of(table), owners) else None


@lru_cache(maxsize=16384)
def _is_bare(column: str) -> bool:
    words = words_of(column)
    return len(words) == 1 and words[0] in BARE_VALUES


@lru_cache(maxsize=16384)
def _sign_of(column: str) -> _Found | None:
    """The longest phrase that ends the name. Only modifiers and its owner may follow it, as in `phone_of_mother`."""
    words = words_of(column)
    for end in range(len(words), 0, -1):
        for start in range(max(0, end - _LONGEST_PHRASE), end):
            sign = SIGNS.get(words[start:end])
            if not sign or (sign.whose.alone and end - start < len(words)):
                continue
            after = tuple(word for word in words[end:] if word not in MODIFIERS)
            # `last_user` is no name, and as a number `mobile_users` is a count.
            if not NOT_VALUES.isdisjoint(words[:start]) or (after and sign.whose.closely and words[end] != "of"):
                return None
            return _Found(sign._replace(types="") if after else sign, words[:start] + after)
        if words[end - 1] not in MODIFIERS and words[end - 1] not in _OWNERS:
            break
    return None


def _is_a_persons(whose: Whose, table: Words, owners: Words) -> bool:
    rows = _meant(tuple(word for word in table if word not in TABLE_FILLERS))
    owners = _meant(owners, rows[-1] if rows else "")
    if whose.closely:
        return _closest(rows, owners) in whose.needs
    if whose.needs and whose.needs.isdisjoint(table + owners):
        return False
    return _owner(rows, owners, whose.unless) not in whose.unless


def _meant(words: Words, before: str = "") -> Words:
    """Leaves out the words that only seem to name a person."""
    pairs = zip((before, *words), words, strict=False)
    return tuple(word for previous, word in pairs if previous not in NOT_PEOPLE_AFTER.get(word, ()))


def _closest(rows: Words, owners: Words) -> str | None:
    """The last word that counts: `customer_group.name` is a group's, and `customers.cus_name` a customer's."""
    if owners and any(word.startswith(owners[0]) for word in rows[-1:]):
        owners = owners[1:]
    counting = (word for word in reversed(rows + owners) if word not in MODIFIERS)
    return next((word for word in counting if len(word) > _LONGEST_PREFIX or word in PEOPLE), None)


def _owner(rows: Words, owners: Words, others: frozenset[str]) -> str | None:
    """The last person or other owner that is named, by the column or else by its table."""
    of_people = not PEOPLE.isdisjoint(rows)
    for word in reversed(owners):
        if word in PEOPLE or (word in others and not (of_people and word in WORKPLACES)):
            return word
    # Only a table's last word says what its rows are: `product_reviews` are written by people. So are `user_settings`.
    last = next((word for word in reversed(rows) if word not in ADDRESSES), None)
    return last if last in ORGANISATIONS or not of_people else None
