"""CSV that a spreadsheet shows as it was written."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from bridge.common.text import printable, shortened

LONGEST_CELL = 32_000  # Excel breaks the row at 32,767 characters.
# Where the list separator is a semicolon, a cell also starts after each of those.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\s*+[=+\-@\uff1d\uff0b\uff0d\uff20])")
# These would lose zeros or digits, or turn into dates.
_MISREAD = re.compile(r"0\d+|\d{12,}|\d+e\d+|\d{1,2}[-/]\d{1,2}", re.IGNORECASE)


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]], *, marked: bool = True) -> str:
    """`marked` starts it with a byte order mark, without which Excel does not read UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_cell("" if value is None else str(value)) for value in row] for row in rows)
    return "\ufeff" * marked + text.getvalue()


def _cell(text: str) -> str:
    """An apostrophe makes a spreadsheet take what follows for text."""
    guarded = f"'{text}" if _MISREAD.fullmatch(text) else _FORMULA.sub("'", text)
    return shortened(printable(guarded), LONGEST_CELL)
