"""The scikit-learn models that a user would otherwise pick, as methods."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from instil.data.sample import Sample
from instil.data.splits import Split, StratifiedFolds, folds, tuning_folds
from instil.data.target import Target
from instil.engine.settings import Settings
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.methods.interface import Method, TrainingSet
from instil.methods.predictor import Predictor

_FOLDS = 3
_NEVER = -1e4


@dataclass(frozen=True, repr=False)
class ScikitLearn(Method):
    """A scikit-learn model as a method: "logistic", "boosting", or an estimator to clone."""

    estimator: Any

    @property
    def version(self) -> int:  # type: ignore[override]
        """2 for Instil's own estimators, whose scaling and default method changed in format 2."""
        options = {} if isinstance(self.estimator, str) else self.estimator.get_params()
        return 1 + any(key.rpartition("__")[2] == "theory" for key in options)

    def supports(self, target: Target) -> bool:
        from sklearn.base import is_classifier, is_regressor

        is_other = is_classifier if target.is_numeric else is_regressor
        return not (hasattr(self.estimator, "__sklearn_tags__") and is_other(self.estimator))

    def __repr__(self) -> str:
        return repr(self.estimator)

    def fit(self, training_sets: Iterable[TrainingSet], settings: Settings) -> Iterator[Predictor]:
        from sklearn.dummy import DummyClassifier
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.utils.validation import has_fit_parameter

        for training in training_sets:
            rows = training.sample.take(training.sample.labelled)
            is_named = isinstance(self.estimator, str)
            model = _built_in(self.estimator, rows) if is_named else self.estimator
            if len(np.unique(rows.strata)) < 2 and not rows.target.is_numeric:
                model = DummyClassifier()
            model = seeded(model, training.seed)
            options = model.get_params()
            predictor = _Fitted(
                training.knowledge, model, finds_columns_by_name([model, *options.values()])
            )
            weights: dict[str, Any] = (
                {} if rows.weights is None else {"sample_weight": rows.weights}
            )
            if weights and not (is_named or has_fit_parameter(model, "sample_weight")):
                raise InstilError(f"{type(model).__name__} takes no weights. Fit without them.")
            if is_named and options.get("early_stopping") and (splits := _own_folds(rows)):
                rows, held = map(rows.take, splits[0])
                weights = {"X_val": predictor.inputs(held.values), "y_val": held.labels}
                weights |= {"sample_weight": rows.weights, "sample_weight_val": held.weights}
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(predictor.inputs(rows.values), predictor.labels(rows), **weights)
            yield predictor


class _Fitted(Predictor):
    def __init__(self, knowledge: Knowledge, model: Any, reads_table: bool) -> None:
        super().__init__(knowledge)
        self.model, self.reads_table = model, reads_table

    def inputs(self, values: np.ndarray) -> Any:
        if self.reads_table:
            return self.knowledge.schema.frame(values)
        return self.knowledge.encoder.transform(values)

    def labels(self, rows: Sample) -> np.ndarray:
        """The labels to fit on: class codes, or the user's own if the model reads the table."""
        return rows.target.labels(rows.labels).to_numpy() if self.reads_table else rows.labels

    def _codes(self, labels: np.ndarray) -> np.ndarray:
        return self.knowledge.target.codes(labels) if self.reads_table else np.asarray(labels)

    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        inputs, target = self.inputs(values), self.knowledge.target
        if target.is_numeric:
            return np.reshape(self.model.predict(inputs), (-1, 1))
        scores = np.full((len(values), target.outputs), _NEVER)
        if hasattr(self.model, "predict_proba"):
            chances = self.model.predict_proba(inputs).astype(float).clip(1e-300)
            scores[:, self._codes(self.model.classes_)] = np.log(chances)
        else:
            scores[np.arange(len(values)), self._codes(self.model.predict(inputs))] = 0
        return scores


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy, in which each part that has no seed of its own gets this one."""
    from sklearn.base import clone

    options = estimator.get_params()
    unseeded = [k for k, v in options.items() if k.endswith("random_state") and v is None]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def finds_columns_by_name(parts: list[Any]) -> bool:
    from sklearn.compose import ColumnTransformer

    return any(isinstance(part, ColumnTransformer) or hasattr(part, "theory") for part in parts)


def _own_folds(rows: Sample) -> list[Split] | None:
    """Folds that respect subjects or times, or None if the rows have neither.

    Only the folds that have every class on both sides are kept.
    """
    if not rows.has_subjects and rows.times is None:
        return None
    classes = set(rows.strata)
    splits = tuning_folds(rows, StratifiedFolds(_FOLDS), seed=0)
    return [each for each in splits if all(set(rows.strata[side]) == classes for side in each)]


def _built_in(name: str, rows: Sample) -> Any:
    """Build a named model. Like `plain`, it is tuned on held-out rows if each class has enough."""
    from sklearn import ensemble, linear_model, model_selection

    counts = np.bincount(rows.strata)
    can_split = bool(counts[counts > 0].min() >= _FOLDS)
    if (own := _own_folds(rows)) is not None:
        can_split = bool(own)
    if name == "boosting":
        is_numeric = rows.target.is_numeric
        kind = (
            ensemble.HistGradientBoostingRegressor
            if is_numeric
            else ensemble.HistGradientBoostingClassifier
        )
        stops = bool(can_split and len(rows) >= 100 and len(rows) >= 10 * len(counts))
        leaf = int(np.clip(len(rows) // 10, 1, 20))
        return kind(
            early_stopping=stops,
            validation_fraction=0.2,
            min_samples_leaf=leaf,
            max_iter=300 if stops else 100,
        )
    if rows.target.is_numeric:
        return linear_model.RidgeCV(
            np.logspace(-3, 3, 7),
            **({"cv": own, "scoring": "neg_mean_squared_error"} if own else {}),
        )
    model, inverses = linear_model.LogisticRegression(max_iter=300), np.logspace(-3, 1, 5)
    # scikit-learn 1.10 replaces C by its inverse.
    grid = {"alpha": 1 / inverses} if "alpha" in model.get_params() else {"C": inverses}
    if not can_split:
        return model
    splitter = model_selection.StratifiedKFold(_FOLDS)
    splits = own or folds(rows, lambda strata, _: splitter.split(strata, strata), seed=0)
    return model_selection.GridSearchCV(model, grid, scoring="neg_log_loss", cv=splits)
