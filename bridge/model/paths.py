"""Which data set a storage path belongs to, so that partitions, part files and rebuilds add no entity.

Nothing that is left off a path may join two data sets. So the names below a date stay, and a path that only a hidden
value tells from its neighbours is marked.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

FILE_SYSTEMS = ("s3", "gs", "hdfs", "file", "dbfs", "abfs", "abfss", "wasb", "wasbs", "oss")
ANY = "*"  # Stands for a date or a wildcard: all that it matches is one data set.
HIDDEN = "?"  # Stands for a value that is left out. Two paths that differ only in it may be unrelated.

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"

_BARE_YEAR = re.compile(_YEAR)
_BARE_MONTH = re.compile(r"0?[1-9]|1[0-2]")
_DATE = re.compile(rf"{_YEAR}[-_.]?{_MONTH}(?:[-_.]?{_DAY}[-_.:+ TZ\d]*)?|1\d{{9}}(?:\d{{3}})?")
_DAY_IN_NAME = re.compile(rf"(?<!\d){_YEAR}[-_]?{_MONTH}[-_]?{_DAY}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}", re.I)
_WILDCARD = re.compile(r"[*?]|\[[^\[\]]+\]|\{[^{}]+\}")
_KEY_VALUE = re.compile(r"[^=]+?(?:=|%3[dD])(.*)", re.S)
_PLAIN_WORD = re.compile(r"[^\W\d][\w-]{0,31}(?<!\d{3})")  # Unlike an address, a number or a full name.
# Under these keys the value is the name of a data set or of its surroundings, not a value from its rows.
_NAMING_PAIR = re.compile(
    r"(?:(?:table|tbl|db|database|schema|dataset|topic|collection)(?:_?name)?|env|environment|layer)"
    r"(?:=|%3d)[^\W\d][\w.-]*",
    re.I,
)
_EVERY_VALUE = "_"  # What a job writes to, in place of the HIDDEN that a job reads from.
_TIME_PAIR = re.compile(r"(?:\w*_)?(?:y(?:ear|yyy)?|m(?:onth|m|inute)?|d(?:ay|d)?|h(?:our|h|r)?|week)=\d{1,4}", re.I)
_CLOCK = re.compile(r"\d\d?")
# In a longer name: a day with any time after it, epoch seconds or milliseconds, or a counter that is padded with zeros.
_CHANGING = re.compile(
    rf"(?<!\d)(?:{_YEAR}[-_.]?{_MONTH}[-_.]?{_DAY}(?:[-_T ]?\d\d(?:[-_:.]?\d\d){{0,2}}(?:\.?\d{{3,6}})?Z?)?"
    r"|1\d{9}(?:\d{3})?|000\d+)(?!\d)"
)
_AROUND_ANY = re.compile(r"[-_ ]{0,3}\*[-_ *]*")
_PERSONAL = re.compile(
    r"""
      [\w+-](?:@|%40)[\w-]{1,63}\.(?!(?:png|jpe?g|csv|json|parquet|txt)\Z)[a-z]{2}  # An e-mail address
    | (?<!\d)\d{3}[-_ ]\d\d[-_ ]\d{4}(?!\d)                                         # United States
    | (?<!\d)\d{3}\.\d{3}\.\d{3}-\d\d(?!\d)                                         # Brazil
    | (?<![a-z\d])(?:[a-z]{2}\d{6}[a-d]                                             # United Kingdom
        | [a-z]{6}\d\d[a-z]\d\d[a-z]\d{3}[a-z]                                      # Italy
        | (?-i:[A-Z]{5}\d{4}[A-Z])                                                  # India
      )(?![a-z\d])
    """,
    re.I | re.X,
)
_LONG_NUMBER = re.compile(r"\d{7}|\d{3}[- ]\d{3,4}[- ]\d{3}")
_BARE_NUMBER = re.compile(r"(?:\d{7,11}|\d{13,})(?:\.\w+)?")
_ACCOUNT_FOLDER = re.compile(r"[^/]*(?:logs|accounts?)/\d{12}", re.I)  # As AWS delivers logs.
_URI = re.compile(r"\w://\S+")
# A URI or an absolute path. In quotes it may hold spaces.
_PATH_IN_TEXT = re.compile(
    r"""(?<=['"`])(?:\w{1,16}:/)?/(?:[^'"`\\\n]|\\.)*+(?=['"`])|(?:(?<=\w)://|(?<![^\s'"`])/)[^\s'"`]*+"""
)
_EXTENSION = re.compile(r"\.(?:csv|tsv|txt|json|jsonl|ndjson|xml|log|parquet|orc|avro|gz|bz2|zst|snappy|zip)\Z", re.I)
_BOOKKEEPING = re.compile(
    r"_delta_log|_change_data|_symlink_format_manifest|_spark_metadata|_temporary|\.hoodie.*"
    r"|\.(?:spark|hive)-staging.*|(?:base|delta|delete_delta)_\d{7}[_v\d]*"
)
_PART_FILE = re.compile(
    r"""
      part[-_.](?:[mr]-)?\d.* | part\ \d+\..*   # Spark, Hadoop, Dask
    | run-.*-part-.*                            # Glue
    | \d{5,6}_\d+(?:_copy_\d+)?(?:\..*)?        # Hive
    | \d{8}_\d{6}_\d{5}_[a-z0-9]{5}[-_].*       # Athena, Trino
    | \d{4}_part_\d\d.*                         # Redshift
    | \d{12}\..*                                # BigQuery
    | _SUCCESS | _(?:common_)?metadata | _(?:started|committed)_.* | .*\.crc | .*_\$folder\$
    """,
    re.X,
)


def data_set_path(segments: Sequence[str]) -> tuple[str, ...]:
    """The leading segments that no later run would spell differently. Empty means the bucket itself.

    `raw/orders/dt=2026-03-04/part-0.parquet` gives `raw/orders`. A file with a lasting name, `raw/rates.csv`, stays.
    So does `table=orders`, and a `key=word` folder above a name: `user=admin/files` and `user=admin/mail` are two data
    sets. That word may be a data value, so a path from a job goes through `job_outline` before it is stored.
    """
    return _data_set_path(tuple(segments))


@lru_cache(maxsize=1024)  # Lineage asks for each table's location many times over.
def _data_set_path(segments: tuple[str, ...]) -> tuple[str, ...]:
    path = list(segments)
    if _is_iceberg_metadata(path):
        del path[-2:]
    del path[_first_passing(path) :]
    while path and _ends_in_slice(path):
        path.pop()
    return tuple(path)


def outline(segments: Sequence[str]) -> tuple[str, ...]:
    """The data set's path, and below it what tells this data set from the others there.

    `snap/2026-03-04/salaries` gives `snap/*/salaries`, and `results/UUID/data` gives `results/?`.
    """
    root = _folder_around(segments)
    below = _names_below(segments[len(root) :])
    return (*(_with_value(name, HIDDEN) if _value(name) == _EVERY_VALUE else name for name in root), *below)


def location_outline(segments: Sequence[str], table: str) -> tuple[str, ...]:
    """The outline of where a table is stored. A table of one partition does not read the partitions beside it."""
    path = outline(segments)
    if path[-1:] == (HIDDEN,) and path[-2:-1] and path[-2].lower() == table.lower():
        return path[:-1]  # One build of the table, as dbt writes it.
    below = segments[len(path) :] if path == data_set_path(segments) else ()
    for name in (name for name in below if is_partition(name) and not _is_time(name)):
        if not _PLAIN_WORD.fullmatch(_value(name) or ""):
            return (*path, _with_value(name, HIDDEN))
        path = (*path, name)
    return path


def job_outline(segments: Sequence[str]) -> tuple[str, ...]:
    """The outline of a path that no definition has spelled out, so that any value in it may be data."""
    return outline(_without_values(outline(segments)))


def written_paths(path: Sequence[str]) -> list[tuple[str, ...]]:
    """Where a job that writes to this outline ends: always in the folder that holds it, for whoever reads all of it."""
    around = _folder_around(path)
    return [around] if is_hidden(path) or around == tuple(path) else [tuple(path), around]


def lasting_path(segments: Sequence[str]) -> tuple[str, ...]:
    """For a flow's key: the same in every run, and with no number that a hash would give away."""
    return written_paths(outline(without_numbers(outline(segments))))[0]


def _folder_around(path: Sequence[str]) -> tuple[str, ...]:
    return data_set_path([_with_value(name, _EVERY_VALUE) if _value(name) == HIDDEN else name for name in path])


def is_hidden(path: Sequence[str]) -> bool:
    return any(HIDDEN in (name, _value(name)) for name in path)


def _without_values(segments: Sequence[str]) -> tuple[str, ...]:
    """`user=admin/files` gives `user=?/files`, and `people/48151623/files` gives `people/?`."""
    named = without_numbers(segments)
    return tuple(name if _NAMING_PAIR.fullmatch(name) else _with_value(name, HIDDEN) for name in named)


def without_numbers(segments: Sequence[str]) -> tuple[str, ...]:
    """Up to the first name with a number so long that it may identify someone."""
    for index, name in enumerate(segments):
        is_known = is_partition(name) or _ACCOUNT_FOLDER.fullmatch("/".join(segments[max(index - 1, 0) : index + 1]))
        if not is_known and _LONG_NUMBER.search(_CHANGING.sub(ANY, name)):
            return (*segments[:index], HIDDEN)
    return tuple(segments)


def without_people(segments: Sequence[str]) -> tuple[str, ...]:
    """Up to the first e-mail address or identity number. A hash would not do, since one of those can be reversed."""
    for index, name in enumerate(segments):
        if _PERSONAL.search(name):
            key = name.partition("=")[0]
            return (*segments[:index], HIDDEN if _PERSONAL.search(key) else f"{key}={HIDDEN}")
    return tuple(segments)


def path_without_people(path: str) -> str:
    """For a whole URI or path as it is written. A login before the host stays, since it is no folder."""
    segments = path.split("/")
    start = 3 if segments[1:2] == [""] else 0
    return "/".join((*segments[:start], *without_people(segments[start:])))


def text_without_people(text: str) -> str:
    """The text with each URI and absolute path in it cut before an e-mail address or an identity number."""
    return _PATH_IN_TEXT.sub(lambda path: path_without_people(path[0]), text) if "/" in text else text


def name_without_values(name: str) -> str:
    """The text without the values in the path of any URI in it."""

    def cleaned(uri: re.Match[str]) -> str:
        segments = uri[0].split("/")
        return "/".join((*segments[:3], *_without_values(without_people(segments[3:]))))

    return _URI.sub(cleaned, name)


def _value(name: str) -> str | None:
    pair = _KEY_VALUE.fullmatch(name)
    return pair[1] if pair else None


def _with_value(name: str, value: str) -> str:
    """Any name that is no `key=value` stays as it is."""
    pair = _KEY_VALUE.fullmatch(name)
    return name[: pair.start(1)] + value if pair else name


def _is_time(name: str) -> bool:
    """Or a wildcard that has no name of its own, as `*.csv`."""
    value = _value(name) or name
    if value == HIDDEN or _UUID.search(value):
        return False
    if _lasting_part(value).partition(".")[0] == ANY:
        return True
    return bool(_DATE.fullmatch(value) or _BARE_YEAR.fullmatch(name) or _TIME_PAIR.fullmatch(name))


def _lasting_part(name: str) -> str:
    return _AROUND_ANY.sub(ANY, _CHANGING.sub(ANY, _WILDCARD.sub(ANY, name)))


def _names_below(segments: Sequence[str]) -> list[str]:
    """What the segments below a data set's path add to its outline."""
    names: list[str] = []
    partition = None  # The first one that is no time.
    is_dated = False
    for name in segments[:-2] if _is_iceberg_metadata(segments) else segments:
        if _BOOKKEEPING.fullmatch(name) or _PART_FILE.fullmatch(name.replace(ANY, "0")):
            break
        if _is_time(name) or (is_dated and _CLOCK.fullmatch(name)):
            is_dated = True
        elif is_partition(name) and _value(name) != HIDDEN and not _NAMING_PAIR.fullmatch(name):
            partition = partition or name
        else:
            names += [ANY] * is_dated
            # Below a value, names may be data too. One with digits may be new in every run.
            if partition or is_hidden([name]) or _UUID.search(name) or sum(map(str.isdigit, _lasting_part(name))) > 2:
                return [*names, _with_value(partition or name, HIDDEN) if is_partition(partition or name) else HIDDEN]
            names.append(_lasting_part(name))
            is_dated = False
    return names


def _is_iceberg_metadata(path: Sequence[str]) -> bool:
    return len(path) > 1 and path[-2] == "metadata" and path[-1].endswith(".metadata.json")


def is_partition(name: str) -> bool:
    return bool(_KEY_VALUE.fullmatch(name))


def is_slice(name: str) -> bool:
    """Whether a folder or file of this name is a piece of the data set above it."""
    return any(pattern.fullmatch(name) for pattern in (_KEY_VALUE, _BARE_YEAR, _PART_FILE)) or _is_generated(name)


def is_personal(name: str) -> bool:
    """Whether a folder or file is named after an e-mail address or an identity number."""
    return bool(_PERSONAL.search(name) or _BARE_NUMBER.fullmatch(name))


def is_file_name(name: str) -> bool:
    """Whether the last segment of a path, given without a closing slash, is evidently a file."""
    return bool(_EXTENSION.search(name))


def _is_generated(name: str) -> bool:
    return bool(_DATE.fullmatch(name) or _BOOKKEEPING.fullmatch(name) or _UUID.search(name))


def _first_passing(path: Sequence[str]) -> int:
    """Where the first segment is that the next run would spell differently. Nothing below it has a lasting name."""
    for index, name in enumerate(path):
        pair = _KEY_VALUE.fullmatch(name)
        value = pair[1] if pair else name
        month_follows = index + 1 < len(path) and _BARE_MONTH.fullmatch(path[index + 1].rpartition("=")[2])
        if pair and not (_PLAIN_WORD.fullmatch(value) or _NAMING_PAIR.fullmatch(name)):
            return index  # It is a data value, which must not reach Atlas.
        if _is_generated(value) or _WILDCARD.search(name) or (month_follows and _BARE_YEAR.fullmatch(value)):
            return index
    return len(path)


def _ends_in_slice(path: Sequence[str]) -> bool:
    name = path[-1]
    if is_slice(name):
        return not _NAMING_PAIR.fullmatch(name)
    return is_file_name(name) and bool(_DAY_IN_NAME.search(name) or (len(path) > 1 and is_slice(path[-2])))
