"""What `impact` prints."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from bridge.cli.impact_question import Assessment
from bridge.cli.output import Output, warn
from bridge.cli.rendering import Line
from bridge.common.text import counted, printable
from bridge.graph.impact import Affected
from bridge.graph.migration import Consequence

MOST_LISTED = 50  # For each change.
LONGEST_MARKDOWN = 60_000  # GitHub refuses a comment of over 65,536 characters.


def show_impact(assessment: Assessment, answer: Output[Any]) -> None:
    summary = _summary(assessment)
    if answer.format == "json":
        answer.write(json.dumps(_as_json(assessment)) + "\n", summary)
    elif answer.format == "markdown":
        answer.write(as_markdown(assessment), summary)
    else:
        answer.write([*_lines(assessment, str, "    "), ("bold", f"{summary}.")], summary)
    warn(assessment.warnings)


def as_markdown(assessment: Assessment) -> str:
    text = f"### Impact\n\n{_summary(assessment)}.\n\n"
    for _, line in _lines(assessment, _code, "  - "):
        text += f"{line}\n" if line.startswith(" ") else f"- {line}\n"
        if len(text) > LONGEST_MARKDOWN:
            return text + "- and more, which `--format json` lists\n"
    return text


def _lines(assessment: Assessment, quote: Callable[[str], str], indent: str) -> Iterator[Line]:
    """`quote` marks the text that comes from catalogs and from the migration."""
    yield from (("red", f"Not checked: {quote(problem)}") for problem in assessment.unchecked)
    for proposal, affected in sorted(assessment.consequences, key=lambda item: not item.affected):
        subject = quote(f"{proposal.asset.qualified_name} {proposal.change}")
        yield "red" if affected else "green", f"{subject}: {_verdict(affected)}"
        for item in affected[:MOST_LISTED]:
            job = f", in {item.job}" if item.job else ""
            told = quote(f"{item.asset.qualified_name} (owner: {item.owner or 'none'}) {item.reason}{job}")
            yield "" if item.certain else "yellow", f"{indent}{'breaks' if item.certain else 'may break'}: {told}"
        if len(affected) > MOST_LISTED:
            yield "dim", f"{indent}and {len(affected) - MOST_LISTED:,} more, which the JSON lists"


def _summary(assessment: Assessment) -> str:
    affected = [item for each in assessment.consequences for item in each.affected]
    unchecked = f", and {len(assessment.unchecked):,} could not be checked" if assessment.unchecked else ""
    return f"Checked {counted(len(assessment.consequences), 'change')}: {_verdict(affected)}{unchecked}"


def _verdict(affected: list[Affected]) -> str:
    certain = {item.asset.guid for item in affected if item.certain}
    doubtful = {item.asset.guid for item in affected} - certain
    parts = [f"{len(guids):,} {verb} break" for guids, verb in ((certain, "would"), (doubtful, "may")) if guids]
    return " and ".join(parts) or "nothing would break"


def _code(text: str) -> str:
    """Inside a code span, nothing is a link, a mention or markup."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {printable(text)} {fence}" if "`" in text else f"`{printable(text)}`"


def _as_json(assessment: Assessment) -> dict[str, Any]:
    return {
        "safe": assessment.is_safe,
        "changes": [_change(item, assessment.link) for item in assessment.consequences],
        "unchecked": assessment.unchecked,
        "warnings": assessment.warnings,
    }


def _change(consequence: Consequence, link: str) -> dict[str, Any]:
    asset = consequence.proposal.asset
    dependents = [
        {
            "qualified_name": item.asset.qualified_name,
            "type": item.asset.type,
            **{name: getattr(item, name) for name in ("owner", "distance", "certain", "reason", "job")},
            "link": link + item.asset.guid,
        }
        for item in consequence.affected
    ]
    change = consequence.proposal.change
    return {"qualified_name": asset.qualified_name, "type": asset.type, "change": change, "dependents": dependents}
