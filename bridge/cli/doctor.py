"""The command `doctor`."""

import os
import sys
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from bridge.cli.options import ConfigOption, JsonOption

if TYPE_CHECKING:
    from bridge.config.lenient import Document
    from bridge.doctor.checks import Check

_COLOURS = {"ok": "", "warning": "yellow", "failed": "red", "skipped": "dim"}


def doctor(
    iam_policy: Annotated[
        bool, typer.Option("--iam-policy", help="Only print the AWS policy that this config needs.")
    ] = False,
    role: Annotated[
        str | None,
        typer.Option(metavar="ARN", help="With --iam-policy, print the policy for a role that a source assumes."),
    ] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Try everything that a sync needs, and say how to fix what fails. It writes nothing.

    \b
    Examples:
      atlas-bridge doctor
      atlas-bridge doctor --json
      atlas-bridge doctor --iam-policy > policy.json
    """
    from json import dumps

    from bridge.cli.logs import log_to_stderr
    from bridge.config.lenient import Document, load_leniently
    from bridge.context.report import plain
    from bridge.doctor.diagnosis import diagnose

    log_to_stderr()
    os.environ.setdefault("AWS_MAX_ATTEMPTS", "2")  # A sync's patience would keep each failing probe for a minute.
    document = Document.read(config)
    if iam_policy or role:
        print(dumps(_policy(document, role), indent=2))
        return
    found = diagnose(load_leniently(document))
    checks = list(found) if json else _shown(found)
    status = int(any(check.status == "failed" for check in checks))
    if json:
        print(dumps({"exit_status": status, "checks": plain(checks)}, indent=2))
    raise typer.Exit(status)


def _policy(document: "Document", role: str | None) -> object:
    from bridge.common.errors import ConfigError, suggestion
    from bridge.config.policy import iam_policies

    policies = iam_policies(document)
    roles = list(filter(None, policies))
    if role not in policies:
        raise ConfigError(f"--role: no source assumes that role.{suggestion(role or '', roles)}")
    for other in roles if role is None else ():
        print(f"A source assumes {other}. For that role's own policy, add: --role {other}", file=sys.stderr)
    if any("sqs:ReceiveMessage" in statement["Action"] for statement in policies[role]["Statement"]):
        print("On each queue's dead-letter queue, also allow sqs:GetQueueUrl and sqs:SendMessage.", file=sys.stderr)
    if not policies[role]["Statement"]:
        print("This config needs no AWS permission.", file=sys.stderr)
    return policies[role]


def _shown(found: Iterable["Check"]) -> list["Check"]:
    """Print each check as it comes. One cause that fails several in a row is told once."""
    from bridge.cli.rendering import Printer
    from bridge.common.text import counted

    out = Printer(sys.stdout)
    checks: list[Check] = []
    for check in found:
        last = checks[-1] if checks else None
        if last is None or last.section != check.section:
            out.print([("bold", check.section)])
        failures = [earlier for earlier in checks if earlier.status == "failed" and earlier.section == check.section]
        is_repeat = check.status == "failed" and bool(failures) and failures[-1].detail == check.detail
        detail = "The cause is the same as above." if is_repeat else check.detail
        out.print([(_COLOURS[check.status], f"  {check.status:<8}{check.name}" + (f": {detail}" if detail else ""))])
        if check.fix and not is_repeat:
            out.print([("", f"  {'':<8}Fix: {check.fix}")])
        checks.append(check)
    counts = Counter(check.status for check in checks)
    totals = f"{counts['ok']} passed, {counts['failed']} failed, {counted(counts['warning'], 'warning')}."
    out.print([("bold", totals + ("" if counts["failed"] else " Next: atlas-bridge plan"))])
    return checks
