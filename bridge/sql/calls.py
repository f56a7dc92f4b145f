"""What a call is, by its name."""

import re

from sqlglot import exp

_NAMED_BY_TEXT = (exp.Anonymous, exp.AnonymousAggFunc, exp.ParameterizedAgg)
_MASKING = re.compile(
    r"(?:half)?md[45](?:digest)?|sha\d*(?:digest)?|crc(?:32|64)|blake3|keccak256|farmfingerprint(?:64)?|checksum|hmac\w*"
    r"|hash|(?:city|sip|xx|farm|metro|murmur|int|spooky|wy)hash\w*|murmur3|xxh3|fnvhash"
    r"|count(?:if|distinct|state|merge)?|approx(?:count)?distinct"
    r"|uniq(?:exact|combined(?:64)?|hll12|theta)?(?:if)?(?:state|merge)?"
)
_FILE_FUNCTION = re.compile(r"(?:s3|gcs|url|hdfs|(?:iceberg|deltalake|hudi)(?:s3)?)(cluster)?")
# BigQuery's own functions with a prefix. Any other prefix is the data set of a routine.
BIGQUERY_PREFIXES = frozenset(
    {"aead", "ai", "d3a_count", "hll_count", "keys", "kll_quantiles", "ml", "net", "obj", "safe", "vector_index"}
)


def function_name(node: exp.Expr) -> str:
    """In lower case, without underscores or a schema; empty if the node is no call."""
    if isinstance(node, exp.Dot):
        node = node.expression
    if not isinstance(node, exp.Func):
        return ""
    return (node.name if isinstance(node, _NAMED_BY_TEXT) else node.sql_name()).lower().replace("_", "")


def shown_name(call: exp.Expr) -> str:
    """For a message."""
    if isinstance(call, exp.Dot):
        call = call.expression
    return (
        call.name if isinstance(call, _NAMED_BY_TEXT) else call.sql_name() if isinstance(call, exp.Func) else call.key
    )


def arguments(call: exp.Expr) -> list[exp.Expr]:
    """In the order in which sqlglot's class declares them. A name in quotes is an expression too, and is left out."""
    if isinstance(call, exp.Anonymous | exp.AnonymousAggFunc):
        return list(call.expressions)
    values = (call.args.get(key) for key in call.arg_types)
    listed = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in listed if isinstance(item, exp.Expr)]


def masks(function: str) -> bool:
    """Whether it is a hash or a count."""
    return bool(function and _MASKING.fullmatch(function))


def file_function_uris(call: exp.Expr) -> list[str]:
    """The path given to ClickHouse's s3() and its relatives."""
    match = _FILE_FUNCTION.fullmatch(function_name(call))
    position = 1 if match and match[1] else 0
    return [path.name for path in call.expressions[position : position + 1] if match and path.is_string]


def dotted_name(node: exp.Expr) -> list[exp.Expr]:
    """The identifiers of a name that sqlglot has not made a column, such as a lambda's `x.city`; else nothing."""
    parts = []
    while isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        parts.append(node.expression)
        node = node.this
    return [node, *reversed(parts)] if isinstance(node, exp.Identifier) else []


def is_chained_to(node: exp.Expr) -> bool:
    """Whether it is a value in what BigQuery's `(email).lower()` is called on, where sqlglot makes no columns."""
    names_something = isinstance(node.parent, exp.Anonymous | exp.PropertyEQ | exp.Parameter) and node.arg_key == "this"
    if names_something or node.arg_key == "alias":
        return False
    while node.parent:
        if isinstance(node.parent, exp.Dot) and node.arg_key == "this" and function_name(node.parent):
            return True
        node = node.parent
    return False
