"""Takes a name apart into words, however it joins them."""

import re
from functools import lru_cache

from bridge.personal import subjects, vocabulary

LONGEST_NAME = 255  # Of a longer one, only the end is read.

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LAST_FOUR = re.compile(r"(?<=last)_?4(?!\d|_?(?:day|week|month|quarter|year))", re.IGNORECASE)
_KNOWN = frozenset(word for phrase in vocabulary.SIGNS for word in phrase).union(
    *(sign.whose.needs | sign.whose.unless for sign in set(vocabulary.SIGNS.values())),
    subjects.TABLE_FILLERS,
    vocabulary.MODIFIERS,
    vocabulary.NOT_VALUES,
    vocabulary.OTHER_WORDS,
)
_LONGEST_WORD = max(map(len, _KNOWN)) + len("es")
# A shorter word may end another by chance, as "phone" ends "microphone".
_SURE_ENDING = 7
_SURE_AFTER_A_LETTER = 5  # As in `cphone`.


@lru_cache(maxsize=16384)
def words_of(name: str) -> tuple[str, ...]:
    """In lower case and in the singular, without digits but for that of `last4`."""
    runs = _WORD.findall(_LAST_FOUR.sub("_four_", name[-LONGEST_NAME:]))
    return tuple([word for run in runs for word in _split(run.lower())])


@lru_cache(maxsize=16384)
def _split(run: str) -> tuple[str, ...]:
    """Glue and PostgreSQL fold `homePhone` to `homephone`, so a run of letters may be several words."""
    if word := _known(run):
        return (word,)
    endings: dict[int, tuple[str, ...]] = {len(run): ()}  # By where they start: the fewest words that reach the end.
    for start in reversed(range(len(run))):
        ends = (end for end in range(start + 2, start + _LONGEST_WORD + 1) if end in endings)
        if options := [(word, *endings[end]) for end in ends if (word := _known(run[start:end]))]:
            endings[start] = min(options, key=len)
    first = min(endings)
    if first == 0:
        return endings[0]
    sure = _SURE_AFTER_A_LETTER if first == 1 else _SURE_ENDING
    return (run[:first], *endings[first]) if len(run) - first >= sure else (run,)


def _known(word: str) -> str | None:
    if word in _KNOWN:
        return word
    if len(word) < 4 or not word.endswith("s"):
        return None
    return next((singular for singular in (word[:-1], word[:-2], word[:-3] + "y") if singular in _KNOWN), None)
