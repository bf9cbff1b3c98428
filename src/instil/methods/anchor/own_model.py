"""A user's scikit-learn estimator as a member of Anchor."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from instil.data.schema import Kind
from instil.errors import InstilError
from instil.knowledge.circuit.trends import Trend
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.columns import Columns
from instil.methods.anchor.directions import Signs, allowed_for_scores
from instil.methods.anchor.from_lightgbm import from_lightgbm
from instil.methods.anchor.from_scikit_learn import from_scikit_learn
from instil.methods.anchor.probes import probes
from instil.methods.anchor.rows import Rows
from instil.methods.anchor.stored_model import Reading, Stored, StoredModel
from instil.methods.scikit_learn import finds_columns_by_name, seeded

_MONOTONE = ("monotonic_cst", "monotone_constraints")
_UNDOING = ("linear_tree", "linear_trees", "zero_as_missing")
_MOST_GROWTH = 10
_TOLERANCE = 1e-9


def monotone_option(estimator: Any) -> str | None:
    """Return the name of the estimator's parameter for monotone constraints, if it has one."""
    names = {*estimator.get_params(deep=False), *inspect.signature(type(estimator)).parameters}
    # LightGBM takes it among its keyword arguments, and so does not list it.
    names |= {_MONOTONE[1]} if _is_lightgbm(estimator) else set()
    return next((name for name in _MONOTONE if name in names), None)


def _is_lightgbm(estimator: Any) -> bool:
    return any(kind.__module__.startswith("lightgbm") for kind in type(estimator).__mro__)


class OwnModel:
    """A user's estimator, cross-validated on `folds` for `held_out`, then fitted on all rows."""

    def __init__(
        self,
        estimator: Any,
        knowledge: Knowledge,
        rows: Rows,
        columns: Columns,
        folds: list[np.ndarray],
        seed: int,
    ) -> None:
        self._knowledge, self._columns = knowledge, columns
        self._template = seeded(estimator, seed)
        self._sources = self._chosen_columns()
        self._categories = self._categories_of_inputs()
        counts = np.array([*map(len, self._categories)], int)
        self._reading = Reading(np.array(self._sources or [], int), counts)
        trends = self._trends()
        self._signs = Signs.of(trends, allowed_for_scores(knowledge))
        inputs, rows = self._inputs(rows.values), self._weighed_by_class(rows)
        self.held_out = np.zeros((len(rows.labels), knowledge.target.outputs))
        for out in (out for out in folds if out.any() and not out.all()):
            fitted = self._fit(inputs[~out], rows.labels[~out], rows.weights[~out], is_fold=True)
            self.held_out[out] = self._answers(fitted, inputs[out])
        self.fitted = self._fit(inputs, rows.labels, rows.weights, is_fold=False)

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Probabilities `[rows, classes]` or numbers `[rows, 1]`."""
        if not len(values):
            return np.zeros((0, self._knowledge.target.outputs))
        return self._answers(self.fitted, self._inputs(values))

    def stored(self) -> StoredModel | None:
        """Convert the estimator to plain arrays. Return None if they would not predict the same."""
        try:
            estimators = [*map(self._stored_one, range(len(self.fitted)))]
            stored = StoredModel(self._columns, self._reading, estimators)
            for each in estimators:
                inputs = probes(each.scorer.trees, self._reading)
                expected = self._answers(self.fitted, self._framed(inputs))
                slack = _TOLERANCE * np.median(np.abs(expected).max(axis=1))
                if not np.allclose(stored.answers(inputs), expected, _TOLERANCE, slack):
                    return None
        except ValueError, LookupError, AttributeError, TypeError:
            # Also what a later version of a library would raise, if it keeps its trees otherwise.
            return None
        return stored

    def _stored_one(self, at: int) -> Stored:
        (model, classes), counts = self.fitted[at], self._reading.counts
        # By the class itself, since a user's subclass may predict in its own way.
        match type(model).__module__.partition(".")[0]:
            case "lightgbm":
                scorer = from_lightgbm(model, counts)
            case "sklearn":
                scorer = from_scikit_learn(model, counts, self._categories)
            case library:
                raise ValueError(f"{library} is not known.")
        places = np.eye(self._knowledge.target.outputs)
        if len(self.fitted) > 1:
            return Stored(scorer, self._signs.is_zero[at], np.outer(classes, places[at]))
        places = places[classes] if len(classes) else places
        return Stored(scorer, np.zeros(len(counts), bool), places)

    def _weighed_by_class(self, rows: Rows) -> Rows:
        """Turn `class_weight` into row weights, since the estimator sees only class codes."""
        given, target = self._template.get_params().get("class_weight"), self._knowledge.target
        if not isinstance(given, dict):
            return rows
        self._template.set_params(class_weight=None)
        weights = np.ones(target.outputs)
        weights[target.codes(list(given))] = list(given.values())
        return rows._replace(weights=rows.weights * weights[rows.labels])

    def _chosen_columns(self) -> list[int] | None:
        """Return the columns to pass to the estimator raw, or None if it needs them encoded."""
        from sklearn.utils import get_tags

        estimator, schema = self._template, self._knowledge.schema
        options = estimator.get_params()
        read = [at for at, column in enumerate(schema.columns) if column.is_input]
        has_text = any(schema.columns[at].kind is Kind.CATEGORY for at in read)
        # Forests have this option too, but it is off by default.
        takes_text = options.get("categorical_features") is not None or _is_lightgbm(estimator)
        takes_table = get_tags(estimator).input_tags.allow_nan and (takes_text or not has_text)
        if finds_columns_by_name([estimator, *options.values()]) or takes_table:
            return read
        if any(options.get(name) is not None for name in _MONOTONE):
            raise InstilError(
                f"{type(estimator).__name__} gets this table encoded, so its own monotone "
                "constraints would apply to the wrong columns. State them as ':- increases(...)'."
            )
        return None

    def _trends(self) -> list[Trend]:
        stated = {each.column for each in self._knowledge.circuit.directions}
        numeric = self._columns.numeric.tolist() if self._sources is None else self._sources
        flags = len(self._columns.flagged) * (self._sources is None)
        return [Trend((at in stated) << at) for at in numeric] + [Trend()] * flags

    def _categories_of_inputs(self) -> list[Sequence[str]]:
        """Return each input's categories. A column with a direction has none, as it gives ranks."""
        if self._sources is None:
            return [()] * len(self._columns.sources)
        stated = {each.column for each in self._knowledge.circuit.directions}
        columns = self._knowledge.schema.columns
        return [
            # A column whose categories were all withheld is still text.
            (columns[at].categories or [""])
            if columns[at].kind is Kind.CATEGORY and at not in stated
            else ()
            for at in self._sources
        ]

    def _inputs(self, values: np.ndarray) -> Any:
        return self._framed(self._reading.inputs(values, self._columns))

    def _framed(self, inputs: np.ndarray) -> Any:
        if self._sources is None:
            return inputs
        table: dict[str, Any] = {}
        for at, categories, cells in zip(self._sources, self._categories, inputs.T, strict=True):
            name = self._knowledge.schema.columns[at].name
            if categories:
                codes = np.nan_to_num(cells, nan=-1).astype(int)
                table[name] = pd.Categorical.from_codes(codes, categories)
            else:
                table[name] = cells
        return pd.DataFrame(table)

    def _fit(self, inputs: Any, labels: np.ndarray, weights: np.ndarray, is_fold: bool) -> list:
        """Fit the estimator. With directions and over two classes, fit one for each class."""
        if len(self._signs.signs) == 1 or self._signs.is_free.all():
            return [self._fit_one(inputs, labels, weights, 0, is_fold)]
        return [
            self._fit_one(
                self._read_by(label, inputs), (labels == label).astype(int), weights, label, is_fold
            )
            for label in range(len(self._signs.signs))
        ]

    def _read_by(self, label: int, inputs: Any) -> Any:
        """Zero the inputs that a class between a rising and a falling one must ignore."""
        is_unread, inputs = self._signs.is_zero[label], inputs.copy()
        (inputs if isinstance(inputs, np.ndarray) else inputs.iloc)[:, is_unread] = 0.0
        return inputs

    def _fit_one(
        self, inputs: Any, labels: np.ndarray, weights: np.ndarray, output: int, is_fold: bool
    ) -> tuple[Any, np.ndarray]:
        from sklearn.base import clone
        from sklearn.dummy import DummyClassifier
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.utils.validation import has_fit_parameter

        model, classes = clone(self._template), np.zeros(0, int)
        if not self._signs.is_free.all() and (option := monotone_option(model)):
            if model.get_params().get(option) is not None:
                raise InstilError(
                    f"The estimator has its own {option}, and the rules state directions. State "
                    "them all in the rules."
                )
            if undoing := [name for name in _UNDOING if model.get_params().get(name)]:
                raise InstilError(
                    f"With {undoing[0]}, LightGBM can violate a stated direction. Turn it off."
                )
            model.set_params(**{option: self._signs.signs[output].tolist()})
        if not self._knowledge.target.is_numeric:
            # Some estimators need the classes that they see to count up from 0.
            classes, labels = np.unique(labels, return_inverse=True)
            model = model if len(classes) > 1 else DummyClassifier()
        options = {"sample_weight": weights} if np.ptp(weights) else {}
        if options and not has_fit_parameter(model, "sample_weight"):
            # Such an estimator gets copies of the heavier rows instead.
            copies = np.rint(weights / max(weights.min(), weights.mean() / _MOST_GROWTH)).clip(1)
            drawn = np.repeat(np.arange(len(weights)), copies.astype(int))
            inputs, labels, options = inputs.take(drawn, axis=0), labels[drawn], {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Warning if is_fold else ConvergenceWarning)
            try:
                return model.fit(inputs, labels, **options), classes
            except Exception as error:
                given = "" if self._signs.is_free.all() else ", with the stated directions"
                raise InstilError(
                    f"{type(model).__name__} failed to fit {len(labels):,} rows{given}: {error}\n"
                    "Change that option of the estimator."
                ) from error

    def _answers(self, fitted: list, inputs: Any) -> np.ndarray:
        target = self._knowledge.target
        if target.is_numeric:
            return np.reshape(fitted[0][0].predict(inputs), (-1, 1))
        if len(fitted) == 1:
            return _chances(fitted[0], inputs, target.outputs)
        each = (_chances(one, self._read_by(at, inputs), 2)[:, 1] for at, one in enumerate(fitted))
        return np.column_stack([*each])


def _chances(fitted: tuple[Any, np.ndarray], inputs: Any, count: int) -> np.ndarray:
    (model, classes), chances = fitted, np.zeros((len(inputs), count))
    if hasattr(model, "predict_proba"):
        chances[:, classes] = model.predict_proba(inputs)
    else:
        chances[np.arange(len(inputs)), classes[model.predict(inputs)]] = 1
    return chances
