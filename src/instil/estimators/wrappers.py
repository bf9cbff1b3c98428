"""What scikit-learn's wrappers do to the labels and units that the rules speak of.

scikit-learn does not tell an estimator what encloses it, and renumbered labels look just like
labels of 0 and 1. So this file, and no other, looks at who is calling.
"""

import sys
from collections.abc import Iterator, Sequence
from traceback import walk_stack
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

from instil.data.cells import as_pandas
from instil.data.schema import Kind
from instil.errors import InstilError, listed
from instil.knowledge.circuit.graph import COMPARISONS, Op
from instil.knowledge.knowledge import Knowledge

TARGET_TRANSFORMER = "TransformedTargetRegressor"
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


def label_changing_caller(earlier: str | None) -> str | None:
    """The wrapper that is cloning an estimator, if it will not hand over the labels as they are."""
    found = [earlier]
    for frame in _callers():
        found.append(_CHANGING_LABELS.get(frame.f_globals.get("__name__", "")))
        # Its clones are made in a generator, which may run in another thread than the call.
        if frame.f_code.co_qualname.startswith("cross_val_predict"):
            is_renumbering = frame.f_locals.get("method", "predict") != "predict"
            found.append("cross_val_predict" if is_renumbering else None)
    return TARGET_TRANSFORMER if TARGET_TRANSFORMER in found else next(filter(None, found), None)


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
                f"{wrapper} renumbers the labels from 0, so the rules might land on another class. "
                "Pass all the labels as classes=, such as RuleClassifier(rules, classes=[0, 1])."
            )
        return None
    if labels.max() >= len(classes) or (not wrapper and labels.isin(classes).all()):
        return None
    if labels.max() < len(classes) - 1:
        raise InstilError(
            f"{wrapper or 'Something'} renumbered the labels, and handed over fewer than the "
            f"{len(classes)} classes {listed(classes)}, so the rules might land on another class. "
            "List only the classes that the data holds. RuleClassifier takes any number of "
            "classes, so it needs no one-vs-rest."
        )
    return sorted(classes)


def check_raw_units(knowledge: Knowledge, table: pd.DataFrame) -> None:
    """Refuse a table in which a step before has rescaled a number that the rules read."""
    columns = [knowledge.schema.columns[position] for position in knowledge.circuit.columns]
    names = [column.name for column in columns if column.kind is Kind.NUMBER]
    changed = {
        name for raw in _pipeline_inputs(table) for name in names if _differ(raw, table, name)
    }
    changed |= {name for name, number in _thresholds(knowledge) if _is_beyond(number, table[name])}
    if changed:
        raise InstilError(
            f"The rules speak of {listed(sorted(changed))} in raw units, but a step before this "
            "estimator has rescaled those numbers. Pass the raw columns: Instil scales for "
            "itself. If the rules are about the new numbers, give their column a new name."
        )


def _pipeline_inputs(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The X that each enclosing pipeline was given."""
    for frame in _callers():
        if frame.f_code.co_qualname in ("Pipeline.fit", "Pipeline.fit_transform"):
            raw = as_pandas(frame.f_locals["X"])
            if isinstance(raw, pd.DataFrame) and raw.columns.dtype.kind != "i":
                yield raw
            elif isinstance(raw, np.ndarray | pd.DataFrame) and raw.shape[1:] == table.shape[1:]:
                yield pd.DataFrame(np.asarray(raw), columns=table.columns).infer_objects()


def _differ(raw: pd.DataFrame, table: pd.DataFrame, name: str) -> bool:
    """Whether few numbers are in both. Steps may impute, clip or resample, and keep most."""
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
