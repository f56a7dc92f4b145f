"""What `check` prints."""

import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from bridge.atlas.connection import Atlas
from bridge.atlas.types import TypeRegistry
from bridge.cli.rendering import Line, Printer
from bridge.common.errors import suggestion
from bridge.common.text import counted
from bridge.graph.checks import Finding
from bridge.graph.model import Asset
from bridge.model import ConfigError
from bridge.model.scope import matches

MOST_LISTED = 50  # For each check.


def classifications_like(types: TypeRegistry, patterns: Sequence[str], *, insist: bool) -> set[str]:
    """With their subtypes. `insist` refuses a pattern that matches none, since that check could never fail."""
    names = types.names("CLASSIFICATION")
    for pattern in patterns if insist else ():
        if not any(matches(pattern, name) for name in names):
            raise ConfigError(f"--sensitive: Atlas has no classification {pattern!r}.{suggestion(pattern, names)}")
    return {name for name in names if any(matches(p, kind) for p in patterns for kind in types.ancestry(name))}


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
    Printer(sys.stderr).print(("yellow", f"warning: {warning}") for warning in warnings)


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
