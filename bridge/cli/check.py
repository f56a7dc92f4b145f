"""The command `check`."""

from enum import StrEnum
from typing import Annotated

import typer

from bridge.cli.options import ClearedOption, ConfigOption, JsonOption, ScopesArgument, SensitiveOption

INTERMEDIATE = (
    "int_*",
    "stg_*",
    "intermediate",
    "intermediate_*",
    "staging",
    "staging_*",
    "*_intermediate",
    "*_staging",
)


class Check(StrEnum):
    LOOPS = "loops"
    DEAD_LINKS = "dead-links"
    SENSITIVE = "sensitive"
    UNUSED = "unused"
    OWNERS = "owners"
    DESCRIPTIONS = "descriptions"
    RANGER = "ranger"


def check(
    scopes: ScopesArgument = None,
    only: Annotated[list[Check] | None, typer.Option(metavar="CHECK", help="Run this check. Repeat for more.")] = None,
    skip: Annotated[list[Check] | None, typer.Option(metavar="CHECK", help="Leave this check out.")] = None,
    intermediate: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help=f"Intermediate tables or databases. Default: {' '.join(INTERMEDIATE)}"),
    ] = None,
    sensitive: SensitiveOption = None,
    cleared: ClearedOption = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Check the catalog's health in Atlas. It exits with 1 if there is a finding.

    \b
    Checks:
      loops         tables that feed themselves through other tables
      dead-links    views and jobs that read a table or column that is deleted, missing or never synced
      sensitive     sensitive data that flows into unclassified columns, or where no column lineage follows it
      unused        intermediate tables and data marts that nothing reads
      owners        tables with no owner
      descriptions  tables and columns with no description
      ranger        classifications that Ranger lacks or holds differently (needs `ranger` in the config)

    \b
    Examples:
      atlas-bridge check
      atlas-bridge check lake/sales --skip descriptions --skip owners
      atlas-bridge check --only sensitive --sensitive PII --json
      atlas-bridge check lake --only ranger
    """
    from bridge.cli.assets import connected, find_assets
    from bridge.cli.check_ranger import survey_of
    from bridge.cli.check_report import show_findings
    from bridge.cli.classifications import labels_of
    from bridge.config import load_config
    from bridge.graph.checks import Checker
    from bridge.model import ConfigError

    loaded = load_config(config)
    offered = [item for item in Check if item is not Check.RANGER or loaded.ranger]
    checks = [item.value for item in Check if item in (only or offered) and item not in (skip or ())]
    if not checks:
        raise ConfigError("--only and --skip leave no check to run.")
    if Check.RANGER in checks and not loaded.ranger:
        raise ConfigError(
            f"{loaded.origin} has no ranger section. Add one with url, username and password: see docs/check.md."
        )
    with connected(loaded) as (atlas, reader):
        labels = labels_of(loaded, atlas.types, sensitive, cleared)
        assets = find_assets(loaded, reader, scopes)
        survey = survey_of(loaded, reader, assets, scopes) if Check.RANGER in checks else None
        findings = Checker(reader, assets, intermediate or INTERMEDIATE, labels, survey).run(checks)
    idle = "The check `sensitive` had nothing to look for. Name your sensitive classifications with --sensitive."
    warnings = [idle] if Check.SENSITIVE in checks and not labels.sensitive else []
    warnings += survey.warnings if survey else ()
    show_findings(atlas, assets, checks, findings, warnings, as_json=json)
    raise typer.Exit(1 if findings else 0)
