"""What `audit` prints."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from bridge.cli.output import Output, warn
from bridge.cli.rendering import Line, Printer
from bridge.common.spreadsheet import csv_text
from bridge.common.text import counted
from bridge.graph.audit import Audit, Row
from bridge.graph.findings import Finding
from bridge.graph.model import Asset
from bridge.graph.reader import GraphReader

CSV_HEADER = (
    "record",
    "qualified_name",
    "type",
    "owner",
    "classification",
    "values",
    "how",
    "in_ranger",
    "gap",
    "problem",
)
WIDEST_ALIGNED = 60
_IN_RANGER = {True: "yes", False: "no", None: "not mapped"}
_PHRASES = {
    "tag": "",
    "person": "a person",
    "propagated": "propagated from",
    "kept": "kept from",
    "field": "from its field",
    "column": "from its column",
}


@dataclass
class AuditReport:
    audit: Audit
    reader: GraphReader
    link: str  # With a guid, the address of an entity's page in Atlas.
    warnings: Sequence[str]
    with_ranger: bool

    def show(self, answer: Output[Any]) -> None:
        audit = self.audit
        summary = f"{counted(len(audit.rows), 'classification')} and {counted(len(audit.gaps), 'gap')}"
        if answer.format == "json":
            answer.write(json.dumps(self._as_json()) + "\n", summary)
        elif answer.format == "csv":
            answer.write(csv_text(CSV_HEADER, self._csv_rows()), summary)
        else:
            total = "bold", f"Audited {counted(audit.tables, 'table')}: {summary}."
            answer.write([*self._table(), *self._gap_lines(), total], summary)
        warn(self.warnings)
        Printer(sys.stderr).print(("red", f"error: {failure}") for failure in audit.failures)

    def _table(self) -> Iterator[Line]:
        rows = [["NAME", "CLASSIFICATION", "OWNER", *["IN RANGER"] * self.with_ranger, "HOW IT WAS CLASSIFIED"]]
        for row in self.audit.rows:
            tag = row.classification + (f"({_values(row)})" if row.values else "")
            in_ranger = [_IN_RANGER[row.in_ranger]] * self.with_ranger
            rows.append([row.asset.qualified_name, tag, self._owner(row.asset) or "-", *in_ranger, _how(row)])
        widths = [min(WIDEST_ALIGNED, max(map(len, cells))) for cells in zip(*rows, strict=True)]
        for number, cells in enumerate(rows if self.audit.rows else ()):
            yield "" if number else "bold", "  ".join(map(str.ljust, cells, widths)).rstrip()

    def _gap_lines(self) -> Iterator[Line]:
        for kind, alike in groupby(sorted(self.audit.gaps, key=lambda gap: gap.gap), lambda gap: gap.gap):
            gaps = list(alike)
            yield "red", f"{kind}: {counted(len(gaps), 'gap')}"
            for gap in gaps:
                owner = self._owner(gap.asset)
                yield "", f"    {gap.asset.qualified_name}{f' (owner: {owner})' if owner else ''} {gap.problem}"

    def _csv_rows(self) -> Iterator[Sequence[object]]:
        for row in self.audit.rows:
            in_ranger = _IN_RANGER[row.in_ranger] if self.with_ranger else ""
            head = "classification", row.asset.qualified_name, row.asset.type, self._owner(row.asset)
            yield *head, row.classification, _values(row), _how(row), in_ranger, "", ""
        for gap in self.audit.gaps:
            head = "gap", gap.asset.qualified_name, gap.asset.type, self._owner(gap.asset)
            yield *head, "", "", "", "", gap.gap, gap.problem

    def _as_json(self) -> dict[str, Any]:
        def of_row(row: Row) -> dict[str, Any]:
            ranger = {"in_ranger": row.in_ranger} if self.with_ranger else {}
            causes = [cause._asdict() for cause in row.causes]
            return {"classification": row.classification, "values": dict(row.values), "causes": causes, **ranger}

        def of_gap(gap: Finding) -> dict[str, Any]:
            return {"gap": gap.gap, "problem": gap.problem, "related": gap.related}

        return {
            "tables": self.audit.tables,
            "classifications": [self._entity(row.asset) | of_row(row) for row in self.audit.rows],
            "gaps": [self._entity(gap.asset) | of_gap(gap) for gap in self.audit.gaps],
            "warnings": self.warnings,
            "failures": self.audit.failures,
        }

    def _entity(self, asset: Asset) -> dict[str, Any]:
        owner, link = self._owner(asset), self.link + asset.guid
        return {"qualified_name": asset.qualified_name, "type": asset.type, "owner": owner, "link": link}

    def _owner(self, asset: Asset) -> str | None:
        return asset.owner or (self.reader[asset.table].owner if asset.table else None)


def _values(row: Row) -> str:
    texts = ((name, v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)) for name, v in row.values.items())
    return ", ".join(f"{name}={text}" for name, text in sorted(texts))


def _how(row: Row) -> str:
    phrases = []
    for how, causes in groupby(row.causes, lambda cause: cause.how):
        phrases.append(f"{_PHRASES.get(how, how)} {', '.join(cause.origin for cause in causes)}".strip() or how)
    return "; ".join(phrases)
