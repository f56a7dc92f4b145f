"""Which of a run's inputs an output is named after, as a change stream names each topic after its table."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from bridge.model import Reference
from bridge.model.paths import FILE_SYSTEMS, is_file_name, outline

MOST_WORDS = 4


class Namesakes:
    def __init__(self, inputs: Iterable[Reference]) -> None:
        self._by_ending: defaultdict[tuple[str, ...], set[Reference]] = defaultdict(set)
        for source in inputs:
            for ending in _endings(source):
                self._by_ending[ending].add(source)

    def of(self, output: Reference) -> set[Reference]:
        """The input whose name ends most like the output's, if only one does: `shop.people` for `cdc.shop.people`."""
        alike = (self._by_ending.get(ending, set()) - {output} for ending in reversed(_endings(output)))
        best = next(filter(None, alike), set())
        return best if len(best) == 1 else set()


def _endings(dataset: Reference) -> list[tuple[str, ...]]:
    """Its last word, its last two and so on."""
    path = outline(dataset.path) if dataset.system in FILE_SYSTEMS else dataset.path
    if path and dataset.system in FILE_SYSTEMS and is_file_name(path[-1]):
        path = (*path[:-1], path[-1].partition(".")[0])
    backwards = ".".join(path).lower().split(".")[::-1][:MOST_WORDS]
    words = tuple(takewhile(lambda word: any(map(str.isalpha, word)), backwards))
    return [words[: count + 1] for count in range(len(words))]
