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
    format: Annotated[Format | None, typer.Option(help="Default: by the ending of --output, else table.")] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
    json: JsonFormatOption = False,
) -> None:
    """List every classified table and column, and every gap. Exits with 1 if there is a gap.

    \b
    Gaps:
      derived    derived from sensitive data, but unclassified
      untraced   reads sensitive data, with no column lineage to tell
      personal   looks like personal data, but unclassified
      ranger     missing in Ranger (needs `ranger:`)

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
    idle = "Atlas has no sensitive classification to follow: name yours with --sensitive"
    warnings = [*([] if labels.sensitive or chosen else [idle]), *(survey.warnings if survey else ())]
    AuditReport(found, reader, atlas.link(""), warnings, with_ranger=survey is not None).show(answer)
    raise typer.Exit(1 if found.gaps or found.failures else 0)
