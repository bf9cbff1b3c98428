"""Text columns that hold one letter per position, such as DNA."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from instil.data.cells import as_text
from instil.errors import InstilError

BASES = ("A", "C", "G", "T")
IUPAC = {
    "A": "A", "C": "C", "G": "G", "T": "T", "U": "T",
    "M": "AC", "R": "AG", "W": "AT", "S": "CG", "Y": "CT", "K": "GT",
    "V": "ACG", "H": "ACT", "D": "AGT", "B": "CGT", "N": "ACGT",
}  # fmt: skip
_GAPS = {"", "?", "-", "."}
_LEAST_LETTERS = 10


def positions(start: int, length: int) -> list[int]:
    """Positions from `start` on. There is no position 0.

    >>> positions(-2, 4)
    [-2, -1, 1, 2]
    """
    return [place + (start < 0 <= place) for place in range(start, start + length)]


def position_name(column: str, position: int) -> str:
    return f"{column}@{position}"


def position_of(name: str) -> int:
    return int(name.rpartition("@")[2])


def split_letters(name: str, cells: pd.Series, length: int | None = None) -> np.ndarray:
    """Upper-case letters `[rows, positions]`. A missing cell gives a row of empty letters."""
    texts = as_text(cells).fillna("").astype(str).str.upper()
    lengths = texts.str.len().to_numpy()
    if length is None:
        if not lengths.any():
            raise InstilError(f"The sequence column {name!r} is empty. Name another column.")
        length = int(np.bincount(lengths[lengths > 0]).argmax())
    if len(odd := np.flatnonzero((lengths != length) & (lengths > 0))):
        raise InstilError(
            f"The sequences in column {name!r} have {length} letters, but the one in row "
            f"{odd[0] + 1} has {lengths[odd[0]]}. Align them, and pad short ones with '?'."
        )
    letters = texts.to_numpy().astype(f"U{length}").view("U1").reshape(len(texts), length)
    return letters


def looks_like_dna(cells: pd.Series) -> bool:
    pattern = f"(?i)[{''.join(IUPAC)}?.-]{{4,}}"
    texts = as_text(cells.head(100)).dropna().astype(str)
    return len(texts) > 0 and bool(texts.str.fullmatch(pattern).all())


def is_aligned_dna(cells: pd.Series) -> bool:
    """Whether a column is surely DNA, and not words or codes that happen to use its letters."""
    if cells.dtype.kind not in "OUT" or not looks_like_dna(cells):
        return False
    lengths = as_text(cells).dropna().astype(str).str.len()
    return bool(lengths.min() == lengths.max() >= _LEAST_LETTERS)


def alphabet(letters: np.ndarray) -> tuple[str, ...]:
    """The letters that are categories. In DNA, an ambiguous letter is a missing cell."""
    seen = set(np.unique(letters).tolist()) - _GAPS
    if seen <= IUPAC.keys():
        return ("A", "C", "G", "U") if "U" in seen and "T" not in seen else BASES
    return tuple(sorted(seen))


def letters_meant(letter: str, known: tuple[str, ...]) -> set[str]:
    """The categories that a pattern's letter stands for: empty if there is none."""
    if known[:3] == BASES[:3] and len(known) == len(BASES) and known[3] in "TU":
        return set(IUPAC.get(letter, "").replace("T", known[3]))
    return {letter} & set(known)


def letter_for(meant: Iterable[str], known: tuple[str, ...]) -> str | None:
    """The inverse of `letters_meant`."""
    wanted = set(meant)
    return next((each for each in (*known, *IUPAC) if letters_meant(each, known) == wanted), None)
