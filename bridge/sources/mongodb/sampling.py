"""Fields from sampled documents, without the keys that are themselves data. In doubt, a name is withheld."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from bson import Code, DatetimeMS, DBRef, Decimal128, Int64, ObjectId, Regex, Timestamp

from bridge.model import Column
from bridge.sources.shared.data_names import is_common, is_compound, is_proper_name, looks_like_data, words

ANY_KEY = "*"
FEWEST_DOCUMENTS = 2  # A key that one document alone has may be that document's data.
FEWEST_FOR_A_RARE_WORD = 10  # In fewer documents, the same few people can well be in every one.
NEARLY_ALL = 0.9
MAX_DEPTH = 8
MAX_ITEMS = 20
MAX_KEYS = 1000
MAX_FIELDS = 1000

_TYPES: tuple[tuple[Any, str], ...] = (
    (type(None), "null"),
    (bool, "bool"),
    (Int64, "long"),
    (int, "int"),
    (float, "double"),
    (Code, "javascript"),
    (str, "string"),
    (bytes, "binData"),
    (ObjectId, "objectId"),
    (datetime | DatetimeMS, "date"),
    (Decimal128, "decimal"),
    (Timestamp, "timestamp"),
    (Regex | re.Pattern, "regex"),
    (DBRef, "dbRef"),
)
_MAP_WORDS = frozenset({"by", "per", "map", "dict", "lookup", "index", "acl", "people", "staff"})
_PLURAL_RECORDS = frozenset({"coordinates", "details", "dimensions", "options", "preferences", "settings", "stats"})

Path = tuple[str, ...]


class Outline(NamedTuple):
    """A value without its content."""

    type: str
    keys: Mapping[str, "Outline"]
    items: tuple["Outline", ...] = ()


class _Seen(NamedTuple):
    document: int
    outline: Outline


def outline(value: Any, depth: int = 0) -> Outline:
    if isinstance(value, dict):
        pairs = islice(value.items(), MAX_KEYS if depth < MAX_DEPTH else 0)
        return Outline("object", {key: outline(inner, depth + 1) for key, inner in pairs})
    if isinstance(value, list):
        items = value[: MAX_ITEMS if depth < MAX_DEPTH else 0]
        return Outline("array", {}, tuple(outline(item, depth + 1) for item in items))
    return Outline(next((name for kind, name in _TYPES if isinstance(value, kind)), "other"), {})


def sampled_columns(documents: Sequence[Outline], is_map: Callable[[Path], bool | None]) -> list[Column]:
    """`is_map` gives what the config says of the object at a path, or None. The result ignores the documents' order."""
    found = _columns([_Seen(*pair) for pair in enumerate(documents)], (), is_map)
    return sorted(found, key=lambda column: (len(column.path), column.path))[:MAX_FIELDS]


def _columns(values: Sequence[_Seen], path: Path, is_map: Callable[[Path], bool | None]) -> Iterator[Column]:
    objects = list(_objects(values))
    by_key: dict[str, list[_Seen]] = defaultdict(list)
    for document, found in objects:
        for key, inner in found.keys.items():
            by_key[key].append(_Seen(document, inner))
    if not by_key:
        return
    stated = is_map(path)
    # A map's values are of one kind, so only an object that mixes kinds shows that its keys are a developer's.
    is_record = not path or any(len(_kinds(seen.outline.keys.values())) > 1 for seen in objects)
    if stated or (stated is None and path and _seems_a_map(path[-1], by_key, len(objects), is_record)):
        fields = {ANY_KEY: [seen for same in by_key.values() for seen in same]}
    else:
        shown = _field_names(by_key, _documents(objects), is_record) if stated is None else _stated_names(by_key)
        fields = {key: by_key[key] for key in shown}
    for name, same in fields.items():
        yield Column(name, _type(seen.outline for seen in same), parents=path)
        yield from _columns(same, (*path, name), is_map)


def _objects(values: Iterable[_Seen]) -> Iterator[_Seen]:
    for document, found in values:
        if found.keys:
            yield _Seen(document, found)
        yield from _objects(_Seen(document, item) for item in found.items)


def _documents(values: Iterable[_Seen]) -> int:
    return len({seen.document for seen in values})


def _stated_names(by_key: Mapping[str, list[_Seen]]) -> list[str]:
    """The config says that these keys are field names."""
    return [key for key in by_key if key == "_id" or not looks_like_data(key)]


def _field_names(by_key: Mapping[str, list[_Seen]], documents: int, is_record: bool) -> Iterator[str]:
    """Keys that are data lead to values of one kind, so each key is judged along with the others of its kind."""
    data = _data_keys(by_key)
    peers: dict[frozenset[str], dict[str, int]] = defaultdict(dict)
    for key, same in by_key.items():
        if key == "_id":
            yield key
        else:
            peers[frozenset(_kinds(seen.outline for seen in same))][key] = _documents(same)
    for support in peers.values():
        strays = [key for key in support if not is_common(key) and support[key] < _fewest(key, documents, trusted=True)]
        suspect = not data.isdisjoint(support) or 2 * len(strays) >= len(support)
        for key in support.keys() - data:
            if (is_record or is_common(key)) and support[key] >= _fewest(key, documents, trusted=not suspect):
                yield key


def _data_keys(keys: Collection[str]) -> set[str]:
    """Among fields in lower case, `Mobile` is a town."""
    lower_case = any(key[0].islower() for key in filter(is_common, keys))
    return {key for key in keys if looks_like_data(key) or is_proper_name(key) or (lower_case and key.istitle())}


def _fewest(key: str, documents: int, trusted: bool) -> float:
    """How many documents must have a key for it to count as a field."""
    if is_common(key):
        return max(FEWEST_DOCUMENTS, 0 if trusted else documents / 2)
    if is_compound(key):
        return max(FEWEST_DOCUMENTS, documents / 2 if trusted else NEARLY_ALL * documents)
    return max(FEWEST_FOR_A_RARE_WORD, NEARLY_ALL * documents) if trusted else math.inf


def _kinds(values: Iterable[Outline]) -> set[str]:
    return {"double" if value.type in ("int", "long", "decimal") else value.type for value in values} - {"null"}


def _seems_a_map(name: str, by_key: Mapping[str, list[_Seen]], objects: int, is_record: bool) -> bool:
    values = [seen.outline for same in by_key.values() for seen in same]
    data_keys = sum(map(looks_like_data, by_key))
    kinds = _kinds(values)
    if data_keys * 2 >= len(by_key) or not _MAP_WORDS.isdisjoint(words(name)):
        return True
    if not is_record and 2 * sum(map(is_common, by_key)) <= len(by_key):
        return True
    if len(kinds) > 1:
        return False
    sparse = len(values) <= 0.6 * objects * len(by_key)
    alike = kinds == {"object"} and len(by_key) > 2 and len({frozenset(value.keys) for value in values}) == 1
    return bool(data_keys) or sparse or alike or _is_plural(name)


def _is_plural(name: str) -> bool:
    last = "".join(words(name)[-1:])
    return last.endswith("s") and not last.endswith(("ss", "us")) and last not in _PLURAL_RECORDS


def _type(values: Iterable[Outline]) -> str:
    seen = list(values)
    names = {value.type for value in seen}
    if items := [item for value in seen for item in value.items]:
        names = names - {"array"} | {f"array<{_type(items)}>"}
    return " | ".join(sorted(names, key=lambda name: (name == "null", name)))
