"""Cells that mean something special in a file, on which reading and writing must agree."""

import re

from instil.data.cells import parse_number

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
# A spreadsheet's error cells, as it exports them.
MISSING |= {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}

_FORMULA = re.compile(r"[=@]|[-+].", re.DOTALL)


def guard(text: str) -> str:
    """Put an apostrophe before text that would be taken for a formula or a missing cell.

    >>> [guard(text) for text in ("=1+1", "NA", "-1", "+", "<=50K")]
    ["'=1+1", "'NA", '-1', '+', '<=50K']
    """
    return f"'{text}" if _needs_guard(text) else text


def unguard(text: str) -> str:
    """The inverse of `guard`."""
    return text[1:].strip() if text.startswith("'") and _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    # Text that looks guarded already is guarded again, or reading would take its apostrophe.
    bare = text.strip().lstrip("'").strip()
    if _FORMULA.match(bare):
        return parse_number(bare) is None
    return bool(bare) and bare in MISSING
