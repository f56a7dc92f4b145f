"""Finds the rules whose conditions on a column's name, comment, kind and scope hold. Tags are matched elsewhere."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import lru_cache
from typing import NamedTuple

from bridge.config.tags import ANY_KIND, Rule
from bridge.model import Column, Scope
from bridge.model.scope import matches
from bridge.personal import looks_like
from bridge.state.origins import rule_origin

TEXTS_KEPT = 16384  # Most names and comments recur across tables.


class Match(NamedTuple):
    """A rule that holds for an entity. If it has a `key`, it still has to match one of the entity's tags."""

    rule: int  # Its index.
    origin: str = ""  # It is empty for a rule with a `key`, where the tag is the origin.


class _Placed(NamedTuple):
    """A rule with those of its scopes and exceptions that concern one table or database."""

    rule: Rule
    scopes: dict[str, str | None]  # The column pattern of each, by the scope as it is written.
    exceptions: list[str]  # Column patterns.


class _Globs:
    """Finds the rules that have a pattern for a text. Most texts match none, which one expression tells."""

    def __init__(self, patterns: Sequence[Sequence[str]]) -> None:
        self._patterns = [(index, pattern) for index, some in enumerate(patterns) for pattern in some]
        lowered = (pattern.lower() for _, pattern in self._patterns)
        self._any = re.compile("|".join(rf"{re.escape(each)}\Z|{translate(each)}" for each in lowered) or "(?!)")
        self.find = lru_cache(TEXTS_KEPT)(self._find)

    def _find(self, *texts: str) -> dict[int, str]:
        """By rule, its first pattern that matches any of the texts."""
        hits = [text for text in texts if self._any.match(text.lower())]
        return {index: each for text in hits for index, each in reversed(self._patterns) if matches(each, text)}


class Conditions:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self.names = _Globs([rule.column for rule in rules])
        self.comments = _Globs([rule.comment for rule in rules])
        self._in_database = lru_cache(256)(self._candidates)

    def at(self, place: Scope, *, annotates: bool = False) -> "PlacedConditions":
        """For one table or database. A source that only annotates is asked only for what it tells itself."""
        placed = dict(self._in_database(place.source, place.database, annotates))
        for index, (rule, _, _) in list(placed.items()):
            if rule.scope or rule.exceptions:
                scopes = _column_patterns(rule.scope, place)
                excepted = _column_patterns([each for each in rule.exceptions if "/" in each], place).values()
                exceptions = [*filter(None, excepted), *(each for each in rule.exceptions if "/" not in each)]
                placed[index] = _Placed(rule, scopes, exceptions)
                if None in excepted or (rule.scope and not scopes):
                    del placed[index]
        return PlacedConditions(self, placed, place.table or "")

    def _candidates(self, source: str, database: str | None, annotates: bool) -> dict[int, _Placed]:
        def may_hold(rule: Rule) -> bool:
            scopes = (scope for scope in map(_parsed, rule.scope) if scope.names_source(source))
            is_in_scope = not rule.scope or any(scope.admits(database or "") for scope in scopes)
            return is_in_scope and bool(rule.key or rule.comment or not annotates)

        return {index: _Placed(rule, {}, []) for index, rule in enumerate(self._rules) if may_hold(rule)}


class PlacedConditions:
    def __init__(self, conditions: Conditions, placed: dict[int, _Placed], table: str) -> None:
        self._conditions, self._placed, self._table = conditions, placed, table
        # Each rule is reached by one of its conditions, so a column costs little however many rules there are.
        unnamed = {index: each for index, each in placed.items() if not each.rule.column and not each.rule.comment}
        self._by_kind = [index for index, each in unnamed.items() if each.rule.looks_like]
        general = {index: each for index, each in unnamed.items() if not each.rule.looks_like}
        self._always = [index for index, each in general.items() if each.exceptions or any(each.scopes.values())]
        self._asks_for_kinds = any(each.rule.looks_like for each in placed.values())
        wholes = {i: _whole_scope(each) for i, each in general.items() if not each.scopes or _whole_scope(each)}
        self.of_itself = tuple(_match(index, placed[index].rule, {"scope": scope}) for index, scope in wholes.items())
        self._of_any_column = tuple(match for match in self.of_itself if match.rule not in self._always)

    def of(self, column: Column) -> tuple[Match, ...]:
        """In the order of the rules."""
        names = (column.name, ".".join(column.path)) if column.parents else (column.name,)
        by_name = self._conditions.names.find(*names)
        by_comment = self._conditions.comments.find(column.description) if column.description else {}
        kind = looks_like(names[-1], self._table, column.type) if self._asks_for_kinds else None
        if not (by_name or by_comment or kind or self._always):
            return self._of_any_column
        found = list(self._of_any_column)
        for index in self._placed.keys() & {*by_name, *by_comment, *self._always, *(self._by_kind if kind else ())}:
            rule, scopes, exceptions = self._placed[index]
            met = {
                "column": by_name.get(index),
                "comment": by_comment.get(index),
                "looks_like": kind if kind in rule.looks_like or ANY_KIND in rule.looks_like else None,
                "scope": next((text for text, each in scopes.items() if not each or _covers(each, column)), None),
            }
            is_met = all(value for condition, value in met.items() if getattr(rule, condition))
            if is_met and not any(_covers(pattern, column) for pattern in exceptions):
                found.append(_match(index, rule, met, column.description if rule.comment else None))
        return tuple(sorted(found))


_parsed = lru_cache(1024)(Scope.parse)


def _column_patterns(scopes: Iterable[str], place: Scope) -> dict[str, str | None]:
    """For each of these scopes that holds the place or some of its columns: which columns, or None for all of it."""

    def holds(scope: Scope) -> bool:
        parts = zip(scope[1:3], place[1:3], strict=True)
        return scope.names_source(place.source) and all(
            pattern is None or (name is not None and matches(pattern, name)) for pattern, name in parts
        )

    return {text: _parsed(text).column for text in scopes if holds(_parsed(text))}


def _whole_scope(placed: _Placed) -> str | None:
    return next((text for text, column in placed.scopes.items() if column is None), None)


def _covers(pattern: str, column: Column) -> bool:
    """Whether it names this column or field, or one around it."""
    paths = (".".join(column.path[:length]) for length in range(1, len(column.parents) + 2))
    return any(matches(pattern, name) for name in {column.name, *paths})


def _match(index: int, rule: Rule, met: dict[str, str | None], comment: str | None = None) -> Match:
    conditions = " ".join(f"{condition}={value}" for condition, value in met.items() if value)
    return Match(index, "" if rule.key else rule_origin(conditions, comment))
