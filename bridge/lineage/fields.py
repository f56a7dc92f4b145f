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
        self._through: dict[str, str] = {}
        self.names: dict[str, str] = {}

    def add(self, guids: Mapping[str, str], holding: Collection[str] = ()) -> None:
        """One table's columns and fields by name. Those in `holding` have a classification that no field may have."""
        for name, guid in guids.items():
            for outer in enclosing(name, guids):
                self._inside[guids[outer]][name.removeprefix(outer).lower()] = guid
                self.names[guid] = name
                if guids[outer] in holding:
                    self._through[guid] = guids[outer]

    def widened(self, feeding: Feeding) -> Iterator[tuple[str, bool, set[str]]]:
        """If nothing says what feeds an output's fields, each is fed by its namesake, or else by the whole input."""
        outputs = {output for output, _ in feeding}
        for (output, masked), inputs in feeding.items():
            yield output, masked, self._whole(inputs)
            fields = self._inside.get(output, {})
            for path, field in fields.items() if outputs.isdisjoint(fields.values()) else ():
                yield field, masked, self._whole(self._inside.get(each, {}).get(path, each) for each in inputs)

    def _whole(self, inputs: Iterable[str]) -> set[str]:
        return {
            guid
            for each in inputs
            for guid in (each, self._through.get(each, each), *self._inside.get(each, {}).values())
        }
