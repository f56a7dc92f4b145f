"""Tells a script's variables from columns, since the job of one statement does not hold their declarations."""

import re

from bridge.sql.records import Unparsed
from bridge.sql.script import split


def plain_variables(script: str) -> tuple[str, ...]:
    """Those that it declares, unless one of them may hold what a query has read."""
    try:
        statements = split(script, "bigquery")
    except Unparsed:
        return ()
    names: list[str] = []
    for statement in statements:
        declared = statement.search(r"\bDECLARE\s+(?P<names>\w+(?:\s*,\s*\w+)*)")
        assigns = declared or statement.search(r"(?:^|\b(?:BEGIN|THEN|ELSE|DO|LOOP|REPEAT)\s+)SET\b")
        if statement.search(r"\b(?:CALL|EXECUTE|FOR\s+\w+\s+IN)\b") or (
            assigns and re.search(r"\bSELECT\b", statement.sql, re.IGNORECASE)
        ):
            return ()
        names += re.findall(r"\w+", declared["names"]) if declared else ()
    return tuple(sorted({name.lower() for name in names}))
