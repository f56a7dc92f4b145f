"""Finds the rules whose conditions on a column's name, comment, kind and scope hold. Tags are matched elsewhere."""

import re
from collections.abc import Collection, Sequence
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
        self._scopes = {text: scope for rule in rules for text, scope in rule.scopes_named.items()}
        self._names, self._comments = _Globs([rule.column for rule in rules]), _Globs([rule.comment for rule in rules])
        self._in_database = lru_cache(256)(self._table_patterns)
        self._within = lru_cache(256)(self._placed)

    def at(self, place: Scope, *, annotates: bool = False) -> "PlacedConditions":
        """For one table or database. A source that only annotates is asked only for what it tells itself."""
        patterns = self._in_database(place.source, place.database)
        return self._within(tuple([text for text, table in patterns if _admits(table, place.table)]), annotates)

    def _table_patterns(self, source: str, database: str | None) -> list[tuple[str, str | None]]:
        return [
            (text, scope.table)
            for text, scope in self._scopes.items()
            if scope.names_source(source) and _admits(scope.database, database)
        ]

    def _placed(self, scopes: Collection[str], annotates: bool) -> "PlacedConditions":
        """All places that lie in the same scopes share one."""
        placed = {}
        for index, rule in enumerate(self._rules):
            inside = {text: self._scopes[text].column for text in rule.scope if text in scopes}
            excepted = [self._scopes[text].column for text in rule.exceptions if "/" in text and text in scopes]
            if (inside or not rule.scope) and None not in excepted and (rule.key or rule.comment or not annotates):
                by_name = (text for text in rule.exceptions if "/" not in text)
                placed[index] = _Placed(rule, inside, [*filter(None, excepted), *by_name])
        return PlacedConditions(placed, self._names, self._comments)


class PlacedConditions:
    def __init__(self, placed: dict[int, _Placed], names: _Globs, comments: _Globs) -> None:
        self._placed, self._names, self._comments = placed, names, comments
        # Each rule is reached by one of its conditions, so a column costs little however many rules there are.
        unnamed = {index: each for index, each in placed.items() if not each.rule.column and not each.rule.comment}
        self._by_kind = [index for index, each in unnamed.items() if each.rule.looks_like]
        general = {index: each for index, each in unnamed.items() if not each.rule.looks_like}
        self._always = [index for index, each in general.items() if each.exceptions or any(each.scopes.values())]
        self._asks_for_kinds = any(each.rule.looks_like for each in placed.values())
        wholes = {i: _whole_scope(each) for i, each in general.items() if not each.scopes or _whole_scope(each)}
        self.of_itself = tuple(_match(index, placed[index].rule, {"scope": scope}) for index, scope in wholes.items())
        self._of_any_column = tuple(match for match in self.of_itself if match.rule not in self._always)
        self._matching = lru_cache(TEXTS_KEPT // 8)(self._matches)

    def of(self, column: Column, table: str) -> tuple[Match, ...]:
        """In the order of the rules."""
        if not self._placed:
            return ()
        name = ".".join(column.path) if column.parents else column.name
        kind = looks_like(name, table, column.type) if self._asks_for_kinds else None
        comment = column.description if column.description and self._comments.find(column.description) else None
        return self._matching(column.parents, column.name, comment, kind)

    def _matches(self, parents: tuple[str, ...], name: str, comment: str | None, kind: str | None) -> tuple[Match, ...]:
        by_name = self._names.find(name, ".".join((*parents, name))) if parents else self._names.find(name)
        if not (by_name or comment or kind or self._always):
            return self._of_any_column
        by_comment = self._comments.find(comment) if comment else {}
        found, column = list(self._of_any_column), Column(name, parents=parents)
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
                found.append(_match(index, rule, met, comment if rule.comment else None))
        return tuple(sorted(found))


def _admits(pattern: str | None, name: str | None) -> bool:
    return pattern is None or (name is not None and matches(pattern, name))


def _whole_scope(placed: _Placed) -> str | None:
    return next((text for text, column in placed.scopes.items() if column is None), None)


def _covers(pattern: str, column: Column) -> bool:
    """Whether it names this column or field, or one around it."""
    paths = (".".join(column.path[:length]) for length in range(1, len(column.parents) + 2))
    return any(matches(pattern, name) for name in {column.name, *paths})


def _match(index: int, rule: Rule, met: dict[str, str | None], comment: str | None = None) -> Match:
    conditions = " ".join(f"{condition}={value}" for condition, value in met.items() if value)
    return Match(index, "" if rule.key else rule_origin(conditions, comment))
