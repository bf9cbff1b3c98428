"""Tests on the text of a cell. They are evaluated as the table is read, so no text is kept."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from instil.data.cells import as_text

SEARCHES = {"contains": "match_substring", "starts_with": "starts_with", "ends_with": "ends_with"}
"""Each one's function in Arrow, which ignores case just as ONNX's regular expressions do."""
EQUALS, EQUALS_IN_ANY_CASE = "equals", "equals in any case"


class TextTest(NamedTuple):
    kind: str
    column: str
    operand: str
    """The text to search for, or the other column of an equality."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if self.kind in SEARCHES else (self.column, self.operand)

    def __str__(self) -> str:
        if self.kind in SEARCHES:
            return f'{self.kind}({self.column}, "{self.operand}")'
        return f"({self.column} = {self.operand})"

    def truths(self, table: pd.DataFrame) -> np.ndarray:
        """1 or 0 for each row, and NaN where a cell is missing."""
        import pyarrow as pa
        import pyarrow.compute as pc

        texts = []
        for name in self.columns:
            codes, distinct = pd.factorize(table[name])
            known = pa.array(as_text(pd.Series(distinct)), pa.large_string())
            texts.append(known.take(pa.array(codes, mask=codes < 0)))
        if self.kind in SEARCHES:
            found = getattr(pc, SEARCHES[self.kind])(*texts, self.operand, ignore_case=True)
        else:
            found = pc.equal(*(texts if self.kind == EQUALS else map(pc.utf8_lower, texts)))
        return found.cast(pa.float64()).to_numpy(zero_copy_only=False)
