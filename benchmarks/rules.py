"""What 50 rules add to an unchanged run of a Glue catalog. The target is under 20%."""

from functools import partial
from typing import Any

from benchmarks.stage import Stage, fresh_namespace
from benchmarks.timing import COLUMNS, US, judge, run_cases, show, take_turns
from bridge.sync import run

DATABASES = 10
MOST_ADDED = 0.2
WITH_RULES = "with 50 rules"


def fifty_rules() -> dict[str, Any]:
    """Ten of each sort. Five match, and classify about a fifth of the columns."""
    conditions = [
        *(
            {"column": ["column_1" if n == 0 else f"*secret_{n}*", f"*_token{n}"], "except": "*_sent"}
            for n in range(10)
        ),
        *({"comment": "*column_4 of*" if n == 0 else f"*restricted {n}*"} for n in range(10)),
        *({"looks_like": kind, "except": f"lake/db_{n}/table_0"} for n in range(5) for kind in ("personal", "email")),
        *({"scope": f"lake/db_{n}/{'table_1*' if n < 3 else 'hr_*'}"} for n in range(10)),
        *({"key": f"level_{n}", "value": "high"} for n in range(10)),
    ]
    rules = [{**condition, "classification": f"Bench{n % 5}"} for n, condition in enumerate(conditions)]
    return {"define": {f"Bench{n}": {} for n in range(5)}, "rules": rules}


def unchanged(config: dict[str, Any]) -> None:
    report = run(config)
    if report.exit_status or report.changes:
        raise SystemExit(f"The sync went wrong: {dict(report.counts)} {report.failures[:3]} {report.error or ''}")


def unchanged_run(stage: Stage, rounds: int, scale: float) -> None:
    tables = max(1, round(50 * scale))
    stage.servers.fill(DATABASES, tables, COLUMNS)
    configs = {
        US: stage.config(fresh_namespace()),
        WITH_RULES: stage.config(fresh_namespace()) | {"tags": fifty_rules()},
    }
    added = [run(config).counts["tags_added"] for config in configs.values()]
    timings = take_turns({name: partial(unchanged, config) for name, config in configs.items()}, 5 * rounds)
    show(f"Unchanged run of {DATABASES * tables} tables, on which the rules have put {added[1]} tags", timings)
    more = timings[WITH_RULES].seconds / timings[US].seconds - 1
    judge(f"The rules add {more:.0%}", f"under {MOST_ADDED:.0%}", is_met=more < MOST_ADDED)


if __name__ == "__main__":
    run_cases(__doc__, unchanged_run)
