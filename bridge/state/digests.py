"""The hashes that are stored in Atlas. Each is taken of JSON, so none depends on how Python spells a value."""

import hashlib
import json

_as_json = json.JSONEncoder(sort_keys=True, default=dict, check_circular=False).encode


def digest(value: object) -> str:
    """Of JSON values. A record must be encoded first, since JSON would take a named tuple by position."""
    return _hash(_as_json(value))


def token(*parts: str) -> str:
    """One word that the search index matches whole, whatever the parts hold."""
    return "k" + _hash(json.dumps(parts))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
