"""The built-in data sets, each with its rules."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

import pandas as pd

from instil.datasets import tables
from instil.errors import look_up
from instil.knowledge.theory import Theory

_FROM_THE_SAME_DATA = (
    "These rules were extracted from this same data set, test rows included, so any method that "
    "uses them will score too well."
)


class Dataset(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    theory: Theory


@dataclass(frozen=True)
class BuiltIn:
    table: Callable[[], pd.DataFrame]
    target: str
    credit: str
    caveat: str = ""
    """What a reader must know before trusting results that use the rules."""
    paper_layers: tuple[int, ...] | None = None
    """The hidden layers that the robustness paper trained on it."""


BUILT_IN = {
    "wdbc": BuiltIn(
        tables.wdbc,
        "diagnosis",
        "Wisconsin diagnostic breast cancer: W. H. Wolberg, W. N. Street and O. L. Mangasarian",
        "The rules' thresholds are rounded midpoints between the two classes' medians over all "
        "569 rows, test rows included. The rules therefore score a little too well. They are not "
        "a clinical guideline.",
    ),
    "iris": BuiltIn(
        tables.iris,
        "species",
        "Iris: E. Anderson and R. A. Fisher",
        "The rules' thresholds were chosen with all 150 rows in view, test rows included, so the "
        "rules score too well.",
    ),
    "bcw": BuiltIn(
        tables.bcw,
        "diagnosis",
        "Breast cancer Wisconsin: W. H. Wolberg and O. Mangasarian (UCI, CC BY 4.0)",
        _FROM_THE_SAME_DATA,
        (16, 8),
    ),
    "splice": BuiltIn(
        tables.splice,
        "junction",
        "Splice junctions: G. Towell, M. Noordewier and J. Shavlik (UCI, CC BY 4.0)",
        paper_layers=(64, 32),
    ),
    "census": BuiltIn(
        tables.census,
        "income",
        "Census income: B. Becker and R. Kohavi (UCI, CC BY 4.0)",
        _FROM_THE_SAME_DATA,
        (32, 16),
    ),
    "promoters": BuiltIn(
        tables.promoters,
        "region",
        "Promoters: C. Harley, R. Reynolds and M. Noordewier (UCI, CC BY 4.0)",
    ),
    "poker": BuiltIn(
        tables.poker, "hand", "Poker hands: R. Cattral and F. Oppacher (UCI, CC BY 4.0)"
    ),
    "auto-mpg": BuiltIn(
        tables.auto_mpg,
        "mpg",
        "Fuel use of cars: StatLib and R. Quinlan (UCI, CC BY 4.0)",
        "The rules' constants were rounded from a fit to all 398 rows, test rows included, so the "
        "rules score too well.",
    ),
}


def load_dataset(name: str) -> Dataset:
    """Load a built-in data set, with its labels and its rules.

    "iris" and "wdbc" come with scikit-learn. The others are downloaded once from the UCI Machine
    Learning Repository, checked and cached. If the environment variable ``INSTIL_DATA`` names a
    folder, their files are looked for there first.

    Parameters
    ----------
    name : str
        The data set: "iris", "wdbc", "bcw", "splice", "promoters", "census" or "poker" for
        classification, or "auto-mpg" for regression.

    Returns
    -------
    X : DataFrame of shape (n_samples, n_features)
        The table in raw units.
    y : Series of shape (n_samples,)
        The target.
    theory : Theory
        The rules. The three values come as a named tuple.

    Notes
    -----
    The rules of "iris", "wdbc", "bcw", "census" and "auto-mpg" were made with the same data in
    view, so any method that uses them will score better than it would on new data.

    Examples
    --------
    >>> from instil import load_dataset
    >>> X, y, theory = load_dataset("iris")
    >>> X.shape, y.name
    ((150, 4), 'species')
    >>> theory.check(X, y).accuracy > 0.9
    True
    """
    entry = look_up("data set", name, BUILT_IN)
    table = entry.table()
    return Dataset(table.drop(columns=entry.target), table[entry.target], built_in_theory(name))


def built_in_theory(name: str) -> Theory:
    rules = files("instil.datasets").joinpath("theories", f"{name}.pl").read_text(encoding="utf-8")
    return Theory.parse(rules, name=f"{name}.pl")
