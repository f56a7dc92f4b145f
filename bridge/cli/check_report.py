"""What `check` prints."""

import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from bridge.atlas.connection import Atlas
from bridge.cli.output import warn
from bridge.cli.rendering import Line, Printer
from bridge.common.text import counted
from bridge.graph.findings import Finding
from bridge.graph.model import Asset

MOST_LISTED = 50  # For each check.


def show_findings(
    atlas: Atlas,
    assets: Sequence[Asset],
    checks: Sequence[str],
    findings: Sequence[Finding],
    warnings: Sequence[str],
    *,
    as_json: bool,
) -> None:
    tables = len({asset.whole for asset in assets})
    by_check = {name: [finding for finding in findings if finding.check == name] for name in checks}
    if as_json:
        counts = {name: len(found) for name, found in by_check.items()}
        listed = [_as_json(atlas, finding) for finding in findings]
        print(json.dumps({"tables": tables, "counts": counts, "findings": listed, "warnings": warnings}))
    else:
        lines = [line for name, found in by_check.items() for line in _lines(name, found)]
        summary = f"Checked {counted(tables, 'table')}: {counted(len(findings), 'finding')}."
        Printer(sys.stdout).print([*lines, ("bold", summary)])
    warn(warnings)


def _lines(check: str, findings: Sequence[Finding]) -> Iterator[Line]:
    yield ("red", f"{check}: {counted(len(findings), 'finding')}") if findings else ("green", f"{check}: ok")
    for finding in findings[:MOST_LISTED]:
        owner = f" (owner: {finding.asset.owner})" if finding.asset.owner else ""
        yield "", f"    {finding.asset.qualified_name}{owner} {finding.problem}"
    if len(findings) > MOST_LISTED:
        yield "dim", f"    and {len(findings) - MOST_LISTED:,} more: see --json"


def _as_json(atlas: Atlas, finding: Finding) -> dict[str, Any]:
    asset = finding.asset
    return {
        "check": finding.check,
        "qualified_name": asset.qualified_name,
        "type": asset.type,
        "owner": asset.owner,
        "problem": finding.problem,
        "related": finding.related,
        "link": atlas.link(asset.guid) if asset.guid else None,
    }
