"""Detects scikit-learn wrappers that change the labels or units that the rules refer to.

scikit-learn does not tell an estimator what encloses it, and renumbered labels look just like
labels of 0 and 1. So this file, and no other, looks at who is calling.
"""

import sys
from collections.abc import Iterator, Sequence
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from instil.data.cells import as_pandas
from instil.data.schema import Kind
from instil.errors import InstilError, listed
from instil.knowledge.circuit.graph import COMPARISONS, Op
from instil.knowledge.knowledge import Knowledge

TARGET_TRANSFORMER = "TransformedTargetRegressor"
CALIBRATOR = "CalibratedClassifierCV"
_CHANGING_LABELS = {
    "sklearn.multiclass": "A one-vs-rest, one-vs-one or output-code wrapper",
    "sklearn.ensemble._voting": "A voting ensemble",
    "sklearn.ensemble._stacking": "A stacking ensemble",
    "sklearn.ensemble._bagging": "A bagging ensemble",
    "sklearn.compose._target": TARGET_TRANSFORMER,
}
_FAR_FOR_A_Z_SCORE = 8


def _callers() -> Iterator[FrameType]:
    return (frame for frame, _ in walk_stack(sys._getframe()))


class Enclosure(NamedTuple):
    """What encloses an estimator. A clone keeps it, since it may be fitted in another process."""

    renumberer: str | None = None
    """The wrapper that renumbers or transforms the labels."""
    is_calibrated: bool = False
    draws_columns: bool = False
    given: tuple[Any, ...] = ()
    """The X that each enclosing pipeline was given. Fitting forgets it."""

    def extended(self) -> "Enclosure":
        """Return a copy that includes the wrappers on the current call stack."""
        found, is_calibrated, draws_columns = (
            [self.renumberer],
            self.is_calibrated,
            self.draws_columns,
        )
        for frame in _callers():
            module, name = frame.f_globals.get("__name__", ""), frame.f_code.co_qualname
            found.append(_CHANGING_LABELS.get(module))
            # Clones are made in a generator, which may run in another thread than the call.
            if name.startswith("cross_val_predict"):
                is_renumbering = frame.f_locals.get("method", "predict") != "predict"
                found.append("cross_val_predict" if is_renumbering else None)
            elif name.startswith(f"{CALIBRATOR}.fit"):
                is_calibrated = True
                is_renumbering = getattr(frame.f_locals.get("self"), "method", "") == "temperature"
                found.append(CALIBRATOR if is_renumbering else None)
            elif module == "sklearn.ensemble._bagging":
                draws_columns |= bool(frame.f_locals.get("requires_feature_indexing"))
        first = next(filter(None, found), None)
        renumberer = TARGET_TRANSFORMER if TARGET_TRANSFORMER in found else first
        return Enclosure(renumberer, is_calibrated, draws_columns, self.given or _given())

    def check(self, knowledge: Knowledge, table: pd.DataFrame) -> None:
        """Refuse what would move a rule to another column or unit, or undo a constraint."""
        if self.draws_columns and knowledge.circuit.columns:
            raise InstilError(
                "This bagging ensemble draws columns at random, so the rules would apply to other "
                "columns. Use max_features=1.0 and bootstrap_features=False."
            )
        if self.is_calibrated and knowledge.constraints.each:
            raise InstilError(
                f"{CALIBRATOR} would give a forbidden class a probability. Use the estimator "
                "alone: Anchor's probabilities are calibrated."
            )
        _check_raw_units(knowledge, table, self.given or _given())
        check_not_imputed(knowledge, table, self.given)


def classes_by_position(
    labels: pd.Series, classes: Sequence[Any] | None, wrapper: str | None
) -> list[Any] | None:
    """The class that each of 0, 1, 2, ... stands for, or None if the labels are the classes."""
    if labels.dtype.kind != "i" or labels.min() < 0:
        return None
    if classes is None:
        # A wrapper hands over an array with no name, in which the first class is 0.
        if wrapper and labels.name is None and labels.min() == 0:
            raise InstilError(
                f"{wrapper} renumbers the labels from 0, so the rules might name the wrong class. "
                "Pass all the labels as classes=, such as RuleClassifier(rules, classes=[0, 1])."
            )
        return None
    if labels.max() >= len(classes) or (not wrapper and labels.isin(classes).all()):
        return None
    if labels.max() < len(classes) - 1:
        raise InstilError(
            f"{wrapper or 'Something'} renumbered the labels, and handed over fewer than the "
            f"{len(classes)} classes {listed(classes)}, so the rules might name the wrong class. "
            "List only the classes that the data holds. RuleClassifier takes any number of "
            "classes, so it needs no one-vs-rest."
        )
    return sorted(classes)


def check_not_imputed(knowledge: Knowledge, table: pd.DataFrame, given: tuple = ()) -> None:
    """Refuse imputed cells that a constraint reads, since it would trust the imputed value."""
    read = knowledge.circuit.columns_under(n for c in knowledge.constraints.each for n in c.nodes)
    for raw in _as_tables(given or _given(), table) if read else ():
        names = (knowledge.schema.names[position] for position in read)
        shared = [name for name in names if name in raw and name in table]
        if filled := [name for name in shared if _is_filled(raw[name], table[name])]:
            raise InstilError(
                f"A step before this estimator has filled the missing cells of {listed(filled)}, "
                "so a constraint would rest on a guess. Drop that step: Instil takes missing cells."
            )


def _check_raw_units(knowledge: Knowledge, table: pd.DataFrame, given: tuple) -> None:
    """Refuse a table in which a step before has rescaled a number that the rules read."""
    columns = [knowledge.schema.columns[position] for position in knowledge.circuit.columns]
    names = [column.name for column in columns if column.kind is Kind.NUMBER and not column.test]
    changed = {
        name for raw in _as_tables(given, table) for name in names if _differ(raw, table, name)
    }
    changed |= {name for name, number in _thresholds(knowledge) if _is_beyond(number, table[name])}
    if changed:
        raise InstilError(
            f"The rules use {listed(sorted(changed))} in raw units, but a step before this "
            "estimator has rescaled those numbers. Pass the raw columns: Instil scales for "
            "itself. If the rules are about the new numbers, give their column a new name."
        )


def _given() -> tuple[Any, ...]:
    frames = (frame for frame in _callers() if frame.f_code.co_qualname.startswith("Pipeline."))
    return tuple(frame.f_locals["X"] for frame in frames if "X" in frame.f_locals)


def _as_tables(given: tuple, table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    for raw in map(as_pandas, given):
        if isinstance(raw, pd.DataFrame) and raw.columns.dtype.kind != "i":
            yield raw
        elif isinstance(raw, np.ndarray | pd.DataFrame) and raw.shape[1:] == table.shape[1:]:
            yield pd.DataFrame(np.asarray(raw), columns=table.columns).infer_objects()


def _is_filled(before: pd.Series, after: pd.Series) -> bool:
    """Whether missing cells were filled. A subset of the rows may lack them by chance."""
    return len(before) == len(after) and before.hasnans and not after.hasnans


def _differ(raw: pd.DataFrame, table: pd.DataFrame, name: str) -> bool:
    """Whether a column was rescaled. Imputing, clipping or resampling keeps most values."""
    if name not in raw.columns or raw[name].dtype.kind not in "iuf":
        return False
    before, after = (np.unique(each[name].dropna().to_numpy(np.float32)) for each in (raw, table))
    return 2 * len(np.intersect1d(before, after)) < min(len(before), len(after))


def _thresholds(knowledge: Knowledge) -> Iterator[tuple[str, float]]:
    nodes, columns = knowledge.circuit.nodes, knowledge.schema.columns
    for node in (node for node in nodes if node.op in COMPARISONS):
        sides = {nodes[number].op: nodes[number].constants for number in node.numbers}
        if sides.keys() == {Op.COLUMN, Op.CONSTANT}:
            column = columns[int(sides[Op.COLUMN][0])]
            if column.kind is Kind.NUMBER and not column.integer:
                yield column.name, sides[Op.CONSTANT][0]


def _is_beyond(threshold: float, cells: pd.Series) -> bool:
    """Whether the cells are just as a scaler leaves them, and the threshold is on another scale."""
    if abs(threshold) <= 1 or not (cells := cells.astype(float)).abs().max() < abs(threshold):
        return False
    low, median, high = cells.quantile([0.25, 0.5, 0.75])
    scales = [(cells.mean(), cells.std(ddof=0)), (cells.mean(), cells.std()), (median, high - low)]
    is_standardised = np.isclose(scales, (0, 1), atol=1e-5).all(axis=1).any()
    is_normalised = np.isclose([cells.min(), cells.max()], (0, 1), atol=1e-6).all()
    return bool(is_normalised or (is_standardised and abs(threshold) > _FAR_FOR_A_Z_SCORE))
