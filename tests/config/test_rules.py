"""A rule that could match nothing, or not what was meant, is refused with its cause."""

import pytest

from bridge.config import parse_config
from bridge.model import ConfigError, Tag
from bridge.sync.planning.rules import rule_matches


def parsed(**rule):
    settings = {"atlas": {"url": "http://127.0.0.1:1", "username": "a", "password": "b"}}
    rules = [{"key": "sensitivity", "classification": "PII", **rule}]
    return parse_config({**settings, "sources": {"jobs": {"type": "openlineage"}}, "tags": {"rules": rules}})


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"from": "lf_tag"}, "no tag is of the kind 'lf_tag'; the kinds are lf-tag, tag, label"),
        ({"value": "pii, personal"}, r"write \[pii, personal\] for a list"),
        ({"key": "pii,gdpr"}, r"write \[pii,gdpr\] for a list"),
        ({"key": None}, "give a condition: key, column, comment, looks_like or scope"),
        ({"key": None, "except": "id"}, "give a condition"),
        ({"key": None, "column": "id", "value": "pii"}, "value and from need a key"),
        ({"key": None, "column": "id", "term": "Terms/{value}"}, "come from a tag, so they need a key"),
        ({"key": []}, "key: .*empty"),
        ({"column": []}, "column: .*empty"),
        ({"column": "email, phone"}, r"write \[email, phone\] for a list"),
        ({"looks_like": "emails"}, "'emails' is not a known kind of personal data. Did you mean 'email'"),
        ({"scope": "jobs//users"}, "is not a scope"),
        ({"scope": "hr/*"}, r"rules\[0\]: the scope hr/\* does not start with a source's key"),
        ({"except": "hr/users"}, "does not start with a source's key"),
    ],
)
def test_a_slip_is_an_error(rule, message):
    with pytest.raises(ConfigError, match=message):
        parsed(**rule)


def test_a_comma_can_still_be_matched():
    (rule,) = parsed(value="pii[,] personal").tags.rules

    assert rule_matches(rule, Tag("sensitivity", "pii, personal"))
