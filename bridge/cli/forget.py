"""The command `forget`."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from bridge.cli.options import ConfigOption, JsonOption

if TYPE_CHECKING:
    from bridge.cli.rendering import Line
    from bridge.config import Config
    from bridge.forget.forgetting import Forgetting
    from bridge.model import Scope

_PLURALS = {"table": "tables", "database": "databases", "server": "servers", "process": "processes", "path": "paths"}
_PLURALS |= {"trino_entity": "Trino entities"}
_SINGULARS = {"trino_entity": "Trino entity"}


def forget(
    scope: Annotated[str | None, typer.Argument(metavar="SCOPE", help="source[/database[/table]], with globs.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete the entities and their lineage too.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do it without asking.")] = False,
    catalog: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="A catalog that `status` lists as not covered. With SCOPE, it picks one catalog in a namespace.",
        ),
    ] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Stop managing entities, or with --delete remove them from Atlas.

    Without --delete, the entities are released: they lose only their atlas_bridge business metadata. The command shows
    a preview and asks first. With no terminal and no --yes, it stops after the preview. It needs no access to the
    source, so the source may be disabled, or may exclude the scope.

    \b
    Examples:
      atlas-bridge forget lake/hr
      atlas-bridge forget 'lake/*/tmp_*' --delete
      atlas-bridge forget lake --yes --json
      atlas-bridge forget --catalog glue:eu-west-1:111122223333@old
    """
    from contextlib import closing

    from bridge.cli.logs import log_to_stderr
    from bridge.cli.rendering import Printer, problem_lines
    from bridge.cli.watching import stop_signal
    from bridge.forget.forgetting import Forgetting
    from bridge.model import Scope

    log_to_stderr()
    chosen = Scope.parse("*" if scope is None else scope)
    if scope is None:
        loaded, catalog = _load_uncovered(config, catalog)
        disabled = silent = list(loaded.sources)
    else:
        loaded, disabled, silent = _load(config, chosen)
    out = Printer(sys.stderr if json else sys.stdout)
    with closing(Forgetting(loaded, chosen, delete=delete)) as forgetting:
        forgetting.preview(catalog, silent, stand_ins=scope is None)
        returning = forgetting.returning(disabled)
        if not json or not yes:
            out.print(_preview_lines(forgetting, returning, delete))
        goes_ahead = forgetting.has_work and (yes or (sys.stdin.isatty() and typer.confirm("Go ahead?", err=True)))
        if goes_ahead:
            with stop_signal() as stop:
                forgetting.carry_out(stop.is_set, _progress_logger(forgetting))
    if json:
        _print_json(forgetting, returning, goes_ahead)
    elif goes_ahead:
        out.print([("bold", _totals(forgetting.done, "Deleted", "Released") or "No entity was changed.")])
    elif forgetting.has_work:
        out.print([("bold", "Nothing was changed. To go ahead, add --yes.")])
    Printer(sys.stderr).print(problem_lines(forgetting.report))
    raise typer.Exit(forgetting.report.exit_status)


def _load(location: str | None, scope: "Scope") -> tuple["Config", list[str], list[str]]:
    """The config with the scope's sources enabled; those that were disabled; and those that must not be contacted."""
    from bridge.config.lenient import Document, load_leniently
    from bridge.model.scope import matches

    document = Document.read(location)
    disabled = [key for key in document.disabled_sources() if matches(scope.source, key)]
    loaded = load_leniently(document.enabling(disabled))
    silent = [key for key in loaded.config.sources if key in disabled or loaded.lacks(f"sources.{key}")]
    return loaded.reaching_atlas(), disabled, silent


def _load_uncovered(location: str | None, name: str | None) -> tuple["Config", str]:
    """A config whose sources stand in for those that wrote an uncovered catalog, and that catalog's identity."""
    from contextlib import closing

    from bridge.atlas.connection import Atlas
    from bridge.cli.output import warn
    from bridge.common.errors import ConfigError, suggestion
    from bridge.config.lenient import Document, load_leniently
    from bridge.forget.stand_ins import with_stand_ins
    from bridge.status.catalogs import uncovered
    from bridge.status.sources import statuses

    if name is None:
        raise ConfigError("Give a SCOPE, or --catalog with a catalog that `atlas-bridge status` lists as not covered.")
    config = load_leniently(Document.read(location)).reaching_atlas()
    atlas = Atlas(config.atlas)
    with closing(atlas.client):
        catalogs = {each.name: each for each in uncovered(config, atlas, statuses(config, atlas))}
    if name not in catalogs:
        raise ConfigError(
            f"{name[:200]!r} is not among the catalogs in Atlas that no source covers. "
            f"If a source covers it, give that source as SCOPE.{suggestion(name, catalogs)}"
        )
    found = catalogs[name]
    warn([f"No source in {config.origin} covers {name}. Make sure that no other config syncs it."])
    return with_stand_ins(config, found.readers, found.namespace), found.identity


def _progress_logger(forgetting: "Forgetting") -> Callable[[object], None]:
    from bridge.cli.progress import log_now_and_then

    info = log_now_and_then()
    return lambda _: info(f"{forgetting.done.total():,} of about {len(forgetting.items):,} entities done")


def _preview_lines(forgetting: "Forgetting", returning: list["Scope"], delete: bool) -> Iterator["Line"]:
    from bridge.cli.rendering import MOST_LISTED

    named = sorted(
        (item for item in forgetting.items if item.readers), key=lambda i: (not i.kept_because, str(i.scope))
    )
    for item in named[:MOST_LISTED]:
        remark = f": it stays, since {item.kept_because}" if item.kept_because else ""
        yield (
            ("red", f"- {item.kind} {item.scope}") if item.delete else ("yellow", f"~ {item.kind} {item.scope}{remark}")
        )
    if len(named) > MOST_LISTED:
        yield "dim", f"  and {len(named) - MOST_LISTED:,} more: see --json"
    yield from (("cyan", text) for text in forgetting.left_out)
    if not forgetting.has_work:
        yield "bold", "atlas-bridge manages nothing in this scope."
        return
    if catalogs := sorted({item.entity.group["catalog"] for item in named if "catalog" in item.entity.group}):
        yield "", f"Catalog: {', '.join(catalogs)}"
    yield (
        "bold",
        _totals(forgetting.counts, "To delete:", "To release:")
        or "To delete: the records of jobs and of how far their history was read.",
    )
    if delete:
        yield "", "A table is deleted with its columns, its lineage and everything that people added to it."
    if not all(item.delete for item in forgetting.items):
        yield "", "Released entities lose only their atlas_bridge business metadata."
        yield "", "Their classifications stay, and no sync will remove them."
    if returning:
        more = f" and {len(returning) - 1:,} more" if len(returning) > 1 else ""
        advice = "Exclude them in the config, or disable the source."
        yield "yellow", f"warning: the next sync would manage {returning[0]}{more} again. {advice}"


def _totals(counts: Mapping[str, int], deleted: str, released: str) -> str:
    sentences = []
    for outcome, heading in (("deleted", deleted), ("released", released)):
        numbers = {kind: counts.get(f"{kind}_{outcome}", 0) for kind in _PLURALS}
        if parts := [
            f"{n:,} {_SINGULARS.get(kind, kind) if n == 1 else _PLURALS[kind]}" for kind, n in numbers.items() if n
        ]:
            sentences.append(f"{heading} {', '.join(parts)}.")
    return " ".join(sentences)


def _print_json(forgetting: "Forgetting", returning: list["Scope"], carried_out: bool) -> None:
    import json

    from bridge.context.report import plain

    entities = [
        {
            "action": "delete" if item.delete else "release",
            "kind": item.kind,
            "scope": str(item.scope),
            "qualified_name": item.entity.qualified_name,
            **({"kept_because": item.kept_because} if item.kept_because else {}),
        }
        for item in forgetting.items
    ]
    report = forgetting.report.to_json()
    values = {
        "carried_out": carried_out,
        "counts": forgetting.done if carried_out else forgetting.counts,
        "entities": entities,
        "left_out": forgetting.left_out,
        "returning": plain(returning),
        **{name: report[name] for name in ("exit_status", "failures", "warnings", "unfinished", "error")},
    }
    print(json.dumps(values))
