"""A column's cells as text, with work done once for each spelling, however many rows share it."""

import shlex
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from instil.errors import InstilError, notify
from instil.io.options import Format


@dataclass(frozen=True, eq=False)
class TextColumn:
    name: str
    spellings: pa.Array
    """In order of first appearance."""
    codes: np.ndarray
    """Each row's position in `spellings`, or -1."""
    lines: np.ndarray
    given: Format
    trained: Format
    cells: pa.Array | None = None
    """Each row's text as the file has it, or None if that differs from its spelling."""

    @classmethod
    def of(
        cls, name: str, cells: pa.Array, lines: np.ndarray, given: Format, trained: Format
    ) -> "TextColumn":
        encoded = (cells := cells.fill_null("")).dictionary_encode()
        spellings = pc.utf8_trim_whitespace(encoded.dictionary)
        same = cells if spellings.equals(encoded.dictionary) else None
        return cls(name, spellings, encoded.indices.to_numpy(), lines, given, trained, same)

    @property
    def type(self) -> str | None:
        return self.given.type or self.trained.type

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.spellings) + 1)[1:]

    def among(self, texts: object) -> np.ndarray:
        return np.asarray(pc.is_in(self.spellings, pa.array(texts, self.spellings.type)))

    def without(self, dropped: np.ndarray) -> "TextColumn":
        if not dropped.any():
            return self
        codes = np.append(np.where(dropped, -1, np.cumsum(~dropped) - 1), -1)[self.codes]
        return replace(self, spellings=self.spellings.filter(~dropped), codes=codes, cells=None)

    def rows(self, values: pa.Array | pd.Series) -> pd.Series:
        if isinstance(values, pd.Series):
            return values.reindex(self.codes).reset_index(drop=True)
        if values is self.spellings and self.cells is not None:
            return self.cells.to_pandas()
        return values.take(pa.array(self.codes, mask=self.codes < 0)).to_pandas()

    def first(self, chosen: np.ndarray) -> str:
        code = int(chosen.argmax())
        line = self.lines[(self.codes == code).argmax()]
        return f"Column {self.name!r} holds {self.spellings[code].as_py()!r} on line {line}"

    def option(self, flag: str, value: object) -> str:
        return f"--{flag} {shlex.quote(f'{self.name}={value}')}"

    def holds(self, fits: np.ndarray, kind: str) -> bool:
        """Whether the column is of this kind, given which spellings `fits` marks.

        A few stray cells raise an error. Many misfits among few values, as in 1, 2, 3+, mean
        categories.
        """
        misfits, cells = self.counts[~fits].sum(), self.counts.sum()
        if not misfits:
            return True
        is_measured = fits.sum() > 10
        is_stray = misfits < cells / 2 and misfits <= max(1, cells * (0.1 if is_measured else 0.01))
        problem = f"{self.first(~fits)}, which is not a {kind}"
        if self.type or is_stray or (is_measured and (~fits).sum() <= 5):
            word = self.spellings[int(fits.argmin())].as_py()
            mends = f"{self.option('missing', word)} to read it as missing"
            if not self.trained.type:
                mends += f", {self.option('types', 'text')} to keep the column as text"
            raise InstilError(
                f"{problem}. Pass {mends}, or --skip-rows with the line's number if it is a total, "
                "a heading or a row of units."
            )
        if misfits < cells / 2:
            notify(f"{problem} like most of its cells, so the whole column is read as text.")
        return False


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"), dtype=bool)


def all_match(texts: pa.Array, pattern: str) -> bool:
    # Test the first few cells first, which usually saves a pass over all of them.
    return all(matches(part, pattern).all() for part in (texts[:100], texts))
