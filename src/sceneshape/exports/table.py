"""CSV that opens in a spreadsheet or pandas, and in which text stays text."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def csv_bytes(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> bytes:
    """A table in UTF-8, with the mark that Excel needs. None and missing cells are empty."""
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(map(text_cell, columns))
    writer.writerows([text_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def text_cell(value: object) -> object:
    """The value, with an apostrophe in front if a spreadsheet would run it as a formula."""
    runs = isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value)
    return f"'{value}" if runs else value
