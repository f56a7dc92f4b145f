"""How the exact scopes that events name are merged, compared, and written into a message. No I/O."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from bridge.common.batching import batched
from bridge.model import Scope

FOLLOW_UP = "atlasBridgeScopes"  # The key of a message that we send to ourselves.
SCOPES_PER_MESSAGE = 200
RUNS_PER_SCOPE = 50  # As many queries as Athena describes in one call.


def is_broad(scope: Scope) -> bool:
    """Whether it is a whole database or source, and so may take any time."""
    return scope.table is None and scope.runs is None


def merged(scopes: Iterable[Scope]) -> list[Scope]:
    """Each scope once, none that lies within another, and the runs of one source together."""
    distinct = dict.fromkeys(scopes)
    kept = []
    runs: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for scope in distinct:
        if scope.runs:
            runs[scope.source].update(dict.fromkeys(scope.runs))
        elif not any(parent in distinct for parent in _parents(scope)):
            kept.append(scope)
    for source, names in runs.items():
        kept += [Scope(source, exact=True, runs=tuple(some)) for some in batched(names, RUNS_PER_SCOPE)]
    return kept


class Troubles:
    """Scopes that failed or were not reached, indexed to tell which of them concern a message."""

    def __init__(self, scopes: Iterable[Scope]) -> None:
        self._at: defaultdict[tuple[str, ...], list[Scope]] = defaultdict(list)
        self._below: defaultdict[tuple[str, ...], list[Scope]] = defaultdict(list)
        for scope in scopes:
            for path in _paths(scope):
                self._at[path].append(scope)
                for depth in range(1, len(path)) if scope.runs is None else ():
                    self._below[path[:depth]].append(scope)

    def around(self, scope: Scope) -> list[Scope]:
        """Those that are this scope or hold it."""
        prefixes = (path[:depth] for path in _paths(scope) for depth in range(1, len(path) + 1))
        return [trouble for prefix in prefixes for trouble in self._at.get(prefix, ())]

    def within(self, scope: Scope) -> list[Scope]:
        return [trouble for path in _paths(scope) for trouble in self._below.get(path, ())]


def follow_ups(scopes: Iterable[Scope]) -> list[str]:
    """The bodies of messages that ask for these scopes. A broad one gets a message to itself."""
    distinct = list(dict.fromkeys(scopes))
    groups = [[scope] for scope in distinct if is_broad(scope)]
    groups += batched((scope for scope in distinct if not is_broad(scope)), SCOPES_PER_MESSAGE)
    return [json.dumps({FOLLOW_UP: list(map(_as_json, some))}) for some in groups]


def _as_json(scope: Scope) -> list[Any]:
    return [scope.source, scope.database, scope.table, scope.runs, *filter(None, [scope.hint])]


def in_follow_up(items: Any) -> Iterator[Scope]:
    """Raises ValueError or TypeError for what `follow_ups` did not write."""
    for item in items:
        match item:
            case [str(source), None, None, list(runs)] if runs and all(isinstance(run, str) for run in runs):
                yield Scope(source, exact=True, runs=tuple(runs))
            case [str(source), str() as database, str() | None as table, None] if database:
                yield Scope(source, database, table, exact=True)
            case [str(source), str() as database, str() | None as table, None, str(hint)] if database:
                yield Scope(source, database, table, exact=True, hint=hint)
            case [str(source), None, None, None]:
                yield Scope(source, exact=True)
            case _:
                raise ValueError("not a scope")


def _parents(scope: Scope) -> Iterator[Scope]:
    if scope.database is not None:
        yield Scope(scope.source, exact=True)
    if scope.table is not None:
        yield Scope(scope.source, scope.database, exact=True)


def _paths(scope: Scope) -> list[tuple[str, ...]]:
    """In one letter case, since a source may report a name in another than its event had. No database is named ""."""
    if scope.runs is not None:
        return [(scope.source, "", run) for run in scope.runs or ("",)]
    return [(scope.source, *(name.lower() for name in (scope.database, scope.table) if name is not None))]
