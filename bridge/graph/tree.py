"""Lineage as a tree for the terminal."""

from collections import Counter
from collections.abc import Iterator

from bridge.common.text import printable
from bridge.graph.lineage import Lineage
from bridge.graph.model import Asset, Way

MOST_INDENTS = 24  # Deeper lines show their distance as a number.
_INDENT = 3


def as_tree(lineage: Lineage) -> str:
    return "".join(f"{printable(line)}\n" for line in _Tree(lineage).lines())


class _Tree:
    """Each asset is unfolded once, where it is nearest to a start, so the text grows with the edges and no faster."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage, self._graph = lineage, lineage.graph
        self._by_column = lineage.by_column
        self._labels = Counter(self._graph[guid].label for guid in lineage.reached)
        self._unfolded: set[tuple[Way, str]] = set()

    def lines(self) -> Iterator[str]:
        nothing = " nothing that column lineage shows" if self._by_column and self._lineage.untraced else " nothing"
        for index, start in enumerate(self._lineage.starts):
            if index:
                yield ""
            yield self._describe(self._graph[start])
            for way in self._lineage.distances:
                below = list(self._branch(start, way))
                yield f"{way.value.capitalize()}:" + ("" if below else nothing)
                yield from below
        if self._lineage.untraced:
            yield "Column lineage is missing:"
            yield from (f"   {missing}" for missing in self._lineage.untraced)

    def _branch(self, start: str, way: Way) -> Iterator[str]:
        distances = self._lineage.distances[way]
        path = {start: None}  # Ordered, from the start to the asset being unfolded.
        stack = [(self._children(start, way), "")]
        while stack:
            waiting, indent = stack[-1]
            if not waiting:
                stack.pop()
                path.popitem()
                continue
            guid, operations = waiting.pop()
            level = len(stack)
            line = indent + ("├─ " if waiting else "└─ ") + (f"[{level}] " if level > MOST_INDENTS else "")
            line += self._describe(self._graph[guid], operations)
            if guid in path:
                yield f"{line}  (loop)"
            elif distances[guid] == level and (way, guid) not in self._unfolded:
                yield line
                self._unfolded.add((way, guid))
                path[guid] = None
                deeper = (indent + ("│  " if waiting else "   "))[: MOST_INDENTS * _INDENT]
                stack.append((self._children(guid, way), deeper))
            else:
                yield line + ("  (continued elsewhere)" if self._children(guid, way) else "")

    def _children(self, guid: str, way: Way) -> list[tuple[str, list[str]]]:
        """With the operations that lead to them, last first."""
        if self._lineage.distances[way][guid] == self._lineage.depth:
            return []
        operations: dict[str, list[str]] = {}
        for edge in self._graph.edges_from(guid, way, by_column=self._by_column):
            process = self._graph.processes[edge.process]
            operations.setdefault(edge.far_end(way), []).append(process.operation or process.name)
        return sorted(operations.items(), key=lambda item: (self._graph[item[0]].label, item[0]), reverse=True)

    def _describe(self, asset: Asset, operations: list[str] | None = None) -> str:
        name = asset.label if self._labels[asset.label] == 1 else asset.qualified_name
        owner = self._graph.owner_of(asset.guid)
        facts = [
            asset.data_type or asset.type,
            owner and f"owner: {owner}",
            operations and f"by {' + '.join(sorted(set(operations)))}",
        ]
        tags = "".join(f" [{tag}]" for tag in asset.tags)
        return f"{name}  ({', '.join(fact for fact in facts if isinstance(fact, str))}){tags}"
