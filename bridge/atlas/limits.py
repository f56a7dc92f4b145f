"""What Atlas can store and find, and values cut to fit."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote_plus

from bridge.common.secrets import redact_patterns
from bridge.model.paths import text_without_people

URL_BUDGET = 6000  # Proxies often allow 8 KB for the URL and the headers together.
MAX_QUALIFIED_NAME = 4096  # The longest parameter by which Atlas finds an entity.
MAX_TEXT = 30_000  # Bytes. A longer indexed string breaks HBase's keys.


def is_findable(name: str) -> bool:
    """Whether Atlas can be asked for an entity of this qualified name."""
    return len(name) <= MAX_QUALIFIED_NAME and is_storable(name) and len(quote_plus(name)) <= URL_BUDGET


def is_storable(name: str) -> bool:
    """Whether Atlas would keep this name as it is."""
    try:
        return len(name.encode()) <= MAX_TEXT
    except UnicodeEncodeError:
        return False


def trimmed(text: str) -> str:
    return text.encode(errors="replace")[:MAX_TEXT].decode(errors="ignore")


def storable(value: Any) -> Any:
    """A value as it may go to Atlas: no credential, no person in a path, and only text that Atlas can carry."""
    if isinstance(value, str):
        return trimmed(text_without_people(redact_patterns(value)))
    if isinstance(value, Mapping):
        return {key: storable(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value
