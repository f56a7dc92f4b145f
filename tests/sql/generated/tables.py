"""The tables that generated views read. Each column and field holds a marker: its own name in angle brackets."""

import re

FIELDS = ("x", "y", "z")
ROW_TYPE = {"trino": "ROW(x varchar, y varchar, z varchar)", "postgres": "triple"}
MARKER = re.compile(r"<(t\d\.[a-z.]+)>")

# A row has FIELDS, `texts` and `rows` are arrays, and a map leads from a text to a row. Names repeat on purpose.
_TABLES = {
    "t0": {"k": "text", "b": "text", "a": "text", "r": "row", "xs": "texts"},
    "t1": {"c": "text", "k": "text", "a": "text", "rs": "rows"},
    "t2": {"k": "text", "e": "text", "d": "text", "m": "map", "x": "text"},
    "t3": {"f": "text", "b": "text", "k": "text"},
}


def tables(dialect):
    return {
        table: {name: kind for name, kind in columns.items() if kind != "map" or dialect == "trino"}
        for table, columns in _TABLES.items()
    }


def leaves(name, kind, dialect):
    """The catalog's name for each part of a column that holds text. PostgreSQL's fields are not in Atlas."""
    fields = [f"{name}.{field}" if dialect == "trino" else name for field in FIELDS]
    return {"text": [name], "texts": [name], "row": fields, "rows": fields, "map": [name, *fields]}[kind]


def catalog_names(columns, dialect):
    return list(dict.fromkeys(each for name, kind in columns for each in (name, *leaves(name, kind, dialect))))


def create_statements(dialect):
    """Each table has two rows. In one, `k` is the same in all tables, so that joins on it find something."""
    if dialect == "postgres":
        yield "CREATE TYPE triple AS (x text, y text, z text)"
    for table, columns in tables(dialect).items():
        values = {name: _value(f"{table}.{name}", kind, dialect) for name, kind in columns.items()}
        rows = (", ".join(f"{sql} AS {name}" for name, sql in row.items()) for row in (values, values | {"k": "'k'"}))
        yield f"CREATE TABLE {table} AS " + " UNION ALL ".join(f"SELECT {row}" for row in rows)


def _value(name, kind, dialect):
    texts = [
        f"CAST('<{leaf}>' AS {'varchar' if dialect == 'trino' else 'text'})" for leaf in leaves(name, kind, dialect)
    ]
    row = f"CAST(ROW({', '.join(texts[-3:])}) AS {ROW_TYPE[dialect]})"
    forms = {"text": texts[0], "texts": f"ARRAY[{texts[0]}]", "row": row, "rows": f"ARRAY[{row}]"}
    return forms.get(kind) or f"MAP(ARRAY[{texts[0]}], ARRAY[{row}])"
