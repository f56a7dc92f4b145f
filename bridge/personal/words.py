"""Takes a name apart into words, however it joins them."""

import re
from functools import lru_cache

from bridge.personal import vocabulary

LONGEST_NAME = 255  # Of a longer one, only the end is read.

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KNOWN = frozenset(word for phrase in vocabulary.SIGNS for word in phrase).union(
    vocabulary.PEOPLE,
    vocabulary.THINGS,
    vocabulary.ADDRESSES,
    vocabulary.MODIFIERS,
    vocabulary.NOT_VALUES,
    vocabulary.TABLE_FILLERS,
    vocabulary.OTHER_WORDS,
)
_LONGEST_WORD = max(map(len, _KNOWN)) + len("es")
# A shorter word may end another by chance, as "phone" ends "microphone".
_SURE_ENDING = 7


def words_of(name: str) -> tuple[str, ...]:
    """In lower case and in the singular, without digits."""
    return tuple([word for run in _WORD.findall(name[-LONGEST_NAME:]) for word in _split(run.lower())])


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
    return (run[:first], *endings[first]) if len(run) - first >= _SURE_ENDING else (run,)


def _known(word: str) -> str | None:
    if word in _KNOWN:
        return word
    if len(word) < 4 or not word.endswith("s"):
        return None
    return next((singular for singular in (word[:-1], word[:-2], word[:-3] + "y") if singular in _KNOWN), None)
