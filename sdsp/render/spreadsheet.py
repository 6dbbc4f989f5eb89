"""Tables as CSV files in which text stays text."""

import json
from typing import Any

import pandas as pd


def csv_file(table: pd.DataFrame, index: bool = True) -> bytes:
    """With a byte order mark, without which Excel garbles every name that is not ASCII."""
    guarded = table.map(_as_text).rename(index=_as_text, columns=_as_text)
    # Only the characters of the line ending are quoted, and a bare \r would start a row too.
    return str(guarded.to_csv(index=index, lineterminator="\r\n")).encode("utf-8-sig")


def _as_text(value: Any) -> Any:
    """A spreadsheet runs `=a` as a formula, and reads `007` as 7 and `1-2` as a date."""
    if isinstance(value, list) and any(isinstance(item, str) for item in value):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and not value[:1].isalpha() else value
