"""The command `audit`."""

from enum import StrEnum
from typing import Annotated

import typer

from bridge.cli.options import (
    ClassificationOption,
    ClearedOption,
    ConfigOption,
    JsonFormatOption,
    OutputOption,
    ScopesArgument,
    SensitiveOption,
)


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def audit(
    scopes: ScopesArgument = None,
    classification: ClassificationOption = None,
    sensitive: SensitiveOption = None,
    cleared: ClearedOption = None,
    format: Annotated[
        Format | None, typer.Option(help="Default: from the extension of --output, or else table.")
    ] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
    json: JsonFormatOption = False,
) -> None:
    """List every classified table and column, and every gap. It exits with 1 if there is a gap.

    \b
    Gaps:
      derived    It is derived from sensitive data, but has no sensitive classification.
      untraced   It reads sensitive data, and no column lineage shows where that goes.
      personal   It looks like personal data, but has no sensitive classification.
      ranger     Ranger lacks a classification that Atlas shows. This needs `ranger` in the config.

    \b
    Examples:
      atlas-bridge audit
      atlas-bridge audit lake/sales --classification PII --output pii.csv
      atlas-bridge audit --sensitive 'GDPR*' --cleared Reviewed --json
    """
    from bridge.cli.assets import connected, find_assets
    from bridge.cli.audit_report import AuditReport
    from bridge.cli.check_ranger import survey_of
    from bridge.cli.classifications import classifications_like, labels_of
    from bridge.cli.output import Output
    from bridge.config import load_config
    from bridge.graph.audit import Auditor

    answer = Output(output, format, Format.TABLE, json=json)
    loaded = load_config(config)
    with connected(loaded) as (atlas, reader):
        labels = labels_of(loaded, atlas.types, sensitive, cleared)
        chosen = classifications_like(atlas.types, classification, "--classification") if classification else None
        assets = find_assets(loaded, reader, scopes)
        survey = survey_of(loaded, reader, assets, scopes) if loaded.ranger else None
        found = Auditor(reader, labels, chosen, survey).audit(assets)
    idle = "No classification in Atlas counts as sensitive. Name yours with --sensitive."
    warnings = [*([] if labels.sensitive or chosen else [idle]), *(survey.warnings if survey else ())]
    AuditReport(found, reader, atlas.link(""), warnings, with_ranger=survey is not None).show(answer)
    raise typer.Exit(1 if found.gaps or found.failures else 0)
