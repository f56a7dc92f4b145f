"""Widens column edges to the nested fields at their ends.

What is raised from a field to its column does not propagate, so a copy of the column needs an edge from each field.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from bridge.model.naming import enclosing

Feeding = Mapping[tuple[str, bool], set[str]]  # The guids of the inputs, by the output's guid and whether it is masked.


class Nesting:
    """Which fields lie in which columns, by guid."""

    def __init__(self) -> None:
        self._inside: defaultdict[str, dict[str, str]] = defaultdict(dict)  # At any depth, by the rest of their path.
        self._through: defaultdict[str, set[str]] = defaultdict(set)
        self._unraised: set[str] = set()
        self.names: dict[str, str] = {}

    def add(self, guids: Mapping[str, str], holding: Collection[str] = (), *, raises: bool) -> None:
        """One table's columns and fields by name. Those in `holding` have a classification that their fields lack.

        `raises` tells whether a column of this table is to have the classifications of its fields.
        """
        for name, guid in guids.items():
            for outer in enclosing(name, guids):
                self._inside[guids[outer]][name.removeprefix(outer).lower()] = guid
                self.names[guid] = name
                if guids[outer] in holding:
                    self._through[guid].add(guids[outer])
                if not raises:
                    self._unraised.add(guids[outer])

    def widened(self, feeding: Feeding) -> Iterator[tuple[str, bool, set[str]]]:
        """A field of which nothing is said is fed by those inputs of its column that feed no other field.

        It takes its namesake in each, or else the whole input.
        """
        found: defaultdict[tuple[str, bool], set[str]] = defaultdict(set)
        for (output, masked), inputs in feeding.items():
            found[output, masked] |= self._around(inputs) if output in self._unraised else self._whole(inputs)
            fields = self._inside.get(output, {})
            placed = {each for field in fields.values() for m in (False, True) for each in feeding.get((field, m), ())}
            unplaced = [each for each in inputs if placed.isdisjoint((each, *self._inside.get(each, {}).values()))]
            for path, field in fields.items() if unplaced else ():
                if (field, False) not in feeding and (field, True) not in feeding:
                    found[field, masked] |= self._whole(self._inside.get(e, {}).get(path, e) for e in unplaced)
        return ((output, masked, inputs) for (output, masked), inputs in found.items())

    def _around(self, inputs: Iterable[str]) -> set[str]:
        return {guid for each in inputs for guid in (each, *self._through.get(each, ()))}

    def _whole(self, inputs: Iterable[str]) -> set[str]:
        return self._around(guid for each in inputs for guid in (each, *self._inside.get(each, {}).values()))
