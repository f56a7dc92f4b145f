"""The precision and recall of `looks_like` on labelled columns, from schemas that it was not tuned on.

The CSV file has the headings schema, table, column, type and kind. `kind` is empty for a column that is not personal.
`--openmetadata` scores OpenMetadata's scanner too, and needs an environment with openmetadata-ingestion.
"""

import argparse
import csv
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bridge.personal import looks_like

TARGETS = (0.90, 0.85)


class Labelled(NamedTuple):
    schema: str
    table: str
    column: str
    type: str
    kind: str  # Empty if it is not personal.


Scanner = Callable[[Labelled], object]


def labelled_columns(path: Path) -> list[Labelled]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [Labelled(**row) for row in csv.DictReader(file)]


def ours(row: Labelled) -> str | None:
    return looks_like(row.column, row.table, row.type)


def openmetadata() -> dict[str, Scanner]:
    """Its tag NonSensitive stands for personal data too, such as addresses and phone numbers."""
    from metadata.pii.scanners.column_name_scanner import ColumnNameScanner

    scan = ColumnNameScanner().scan
    return {
        "OpenMetadata, either tag": lambda row: scan(row.column),
        "OpenMetadata, Sensitive only": lambda row: (tag := scan(row.column)) and tag.tag_fqn == "PII.Sensitive",
    }


def score(name: str, scanner: Scanner, rows: Sequence[Labelled]) -> tuple[float, float]:
    found = [row for row in rows if scanner(row)]
    right, personal = (sum(bool(row.kind) for row in some) for some in (found, rows))
    precision, recall = right / max(1, len(found)), right / personal
    print(f"{name:<32}precision {precision:6.1%} ({right}/{len(found)})   recall {recall:6.1%} ({right}/{personal})")
    return precision, recall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="the CSV file")
    parser.add_argument("--openmetadata", action="store_true")
    parser.add_argument("--mistakes", action="store_true", help="list the columns that looks_like gets wrong")
    options = parser.parse_args()
    rows = labelled_columns(options.labels)
    figures = score("looks_like", ours, rows)
    for schema in dict.fromkeys(row.schema for row in rows):
        score(f"  {schema}", ours, [row for row in rows if row.schema == schema])
    for name, scanner in openmetadata().items() if options.openmetadata else ():
        score(name, scanner, rows)
    for row in rows if options.mistakes else ():
        if bool(ours(row)) != bool(row.kind):
            print("missed" if row.kind else "not personal", f"{row.schema}/{row.table}/{row.column}")
    if any(figure < target for figure, target in zip(figures, TARGETS, strict=True)):
        raise SystemExit("The target is {:.0%} precision and {:.0%} recall.".format(*TARGETS))


if __name__ == "__main__":
    main()
