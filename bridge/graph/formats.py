"""Lineage as JSON, CSV and Mermaid."""

import json
import re
from typing import Any

from bridge.common.spreadsheet import csv_text
from bridge.common.text import printable
from bridge.graph.lineage import Lineage
from bridge.graph.model import Asset, Edge, Graph

CSV_HEADER = (
    *("direction", "distance"),
    *(f"{end}{field}" for end in ("source", "target") for field in ("", "_type", "_owner", "_classifications")),
    *("process", "operation"),
)
_DESCRIBING = ("guid", "qualified_name", "type", "name", "data_type", "owner", "description", "terms")
_TAGGING = ("classifications", "propagated", "tag_values")
# Mermaid reads a label as Markdown and HTML, where only these are harmless, and only inside a word.
_MERMAID_MARKUP = re.compile(r"(?!(?<=[^\W_])[ ._/-][^\W_])[\W_]")


def as_json(lineage: Lineage, link: str) -> str:
    return json.dumps(document(lineage, link), indent=2) + "\n"


def document(lineage: Lineage, link: str, *, whole: bool = False) -> dict[str, Any]:
    """`whole` adds the columns and edges that lie among the assets and were not followed."""
    graph, reached = lineage.graph, set(lineage.reached)
    followed = [step.edge for step in lineage.steps()]
    every_column = whole or not lineage.by_column
    if whole:
        edges, column_edges = graph.edges, graph.column_edges
    elif lineage.by_column:
        edges = [edge for edge in followed if edge.source in graph.assets and edge.target in graph.assets]
        column_edges = [edge for edge in followed if edge.source in graph.columns or edge.target in graph.columns]
    else:
        edges, joined = followed, {edge[:2] for edge in followed}
        column_edges = [e for e in graph.column_edges if tuple(graph.asset_of(g).guid for g in e[:2]) in joined]
    nearest_first = dict.fromkeys(graph.asset_of(guid).guid for guid in lineage.reached)
    assets = map(graph.__getitem__, graph.assets if whole else nearest_first)
    return {
        "start": list(lineage.starts),
        "directions": [way.value for way in lineage.distances],
        "depth": lineage.depth,
        "atlas_link": link,
        "assets": [
            {
                **_node(lineage, asset),
                "label": asset.label,
                "parent": asset.parent and asset.parent.name,
                "columns": [_node(lineage, graph[guid]) for guid in asset.columns if every_column or guid in reached],
            }
            for asset in assets
        ],
        "edges": [_edge(graph, edge) for edge in edges],
        "column_edges": [_edge(graph, edge) for edge in column_edges],
        "untraced": [
            {"source": source.qualified_name, "target": target.qualified_name, "cause": cause}
            for source, target, cause in lineage.untraced
        ],
    }


def _node(lineage: Lineage, asset: Asset) -> dict[str, Any]:
    fields = {name: value for name in (*_DESCRIBING, *_TAGGING) if (value := getattr(asset, name))}
    distances = {way.value: far[asset.guid] for way, far in lineage.distances.items() if asset.guid in far}
    return fields | distances


def _edge(graph: Graph, edge: Edge) -> dict[str, Any]:
    process = graph.processes[edge.process]
    fields = {"source": edge.source, "target": edge.target, "process": process.guid, "process_name": process.name}
    optional = {"operation": process.operation, "implied": edge.implied}
    return fields | {name: value for name, value in optional.items() if value}


def as_csv(lineage: Lineage) -> str:
    """One row for each edge."""
    graph, rows = lineage.graph, []
    for way, distance, edge in lineage.steps():
        row: list[object] = [way.value, distance]
        for end in (graph[edge.source], graph[edge.target]):
            row += [end.qualified_name, end.type, graph.owner_of(end.guid), ", ".join(end.tags)]
        process = graph.processes[edge.process]
        rows.append([*row, process.name, process.operation])
    return csv_text(CSV_HEADER, rows, marked=False)


def as_mermaid(lineage: Lineage) -> str:
    graph = lineage.graph
    ids = {guid: f"n{index}" for index, guid in enumerate(lineage.reached)}
    lines = [f'{ids[guid]}["{_mermaid_text(graph[guid].label)}"]' for guid in ids]
    lines += dict.fromkeys(f"{ids[step.edge.source]} --> {ids[step.edge.target]}" for step in lineage.steps())
    lines += ["classDef start stroke-width:3px", f"class {','.join(ids[guid] for guid in lineage.starts)} start"]
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _mermaid_text(text: str) -> str:
    return _MERMAID_MARKUP.sub(lambda match: f"#{ord(match[0])};", printable(text))
