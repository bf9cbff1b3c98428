"""A classifier that learns from rows and rules."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from instil.data.sample import Sample
from instil.data.target import ClassTarget
from instil.errors import InstilError
from instil.estimators.base import RuleEstimator
from instil.knowledge.circuit.logics import Logic


class RuleClassifier(ClassifierMixin, RuleEstimator):
    """A network educated by a theory. No prediction breaks one of its constraints.

    >>> X = pd.DataFrame({"age": [12, 15, 40, 70], "income": [0, 5, 30, 10]})
    >>> rules = "approve :- income > 8.  :- approve, age < 18."
    >>> model = RuleClassifier(rules, random_state=0).fit(X, ["refuse"] * 2 + ["approve"] * 2)
    >>> model.predict_proba(pd.DataFrame({"age": [17], "income": [99]}))
    array([[0., 1.]])
    """

    _task = "classification"

    def __init__(
        self,
        theory: Any = None,
        *,
        method: Any = "anchor",
        logic: str | Logic = "godel",
        classes: Sequence[Any] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        columns: Sequence[str] | None = None,
        network: Any = None,
        inputs: Sequence[str] | None = None,
        scale: bool = True,
        concepts: Sequence[str] = (),
        hidden: Sequence[int] | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        # scikit-learn finds the parameters in this signature, and keeps each as an attribute.
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    @property
    def classes_(self) -> np.ndarray:
        classes = self.knowledge_.classes
        return np.array(classes, dtype=None if len(set(map(type, classes))) == 1 else object)

    def predict(self, X: Any) -> np.ndarray:
        codes = self._outputs(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self._outputs(X), axis=1)

    def _decoded(self, labels: pd.Series) -> pd.Series:
        """`cross_val_predict` hands over positions among the sorted classes, not the labels."""
        if self.classes is None or labels.dtype.kind != "i" or labels.isin(self.classes).all():
            return labels
        if not labels.between(0, len(self.classes) - 1).all():
            return labels
        return labels.map(dict(enumerate(sorted(self.classes))))

    def _declared_classes(self, labels: pd.Series) -> Sequence[Any]:
        """Sorted, since scikit-learn's metrics take the columns of `predict_proba` to be."""
        if labels.dtype.kind in "fc":
            check_classification_targets(labels.dropna())
        classes = ClassTarget.of(labels, self.classes).classes
        if self.classes is not None and self.network is not None:
            return classes
        return sorted(classes, key=lambda label: (isinstance(label, str), label))

    def _class_weights(self, sample: Sample) -> np.ndarray | float:
        if self.class_weight is None:
            return 1.0
        weights = np.ones(sample.target.outputs)
        if self.class_weight == "balanced":
            weights /= np.bincount(sample.labels[sample.labelled], None, len(weights)).clip(1)
        elif isinstance(self.class_weight, Mapping):
            weights[sample.target.codes(list(self.class_weight))] = list(self.class_weight.values())
        if (
            not (isinstance(self.class_weight, Mapping) or self.class_weight == "balanced")
            or not (weights >= 0).all()
        ):
            raise InstilError("class_weight is 'balanced', or a dict of weights from 0 up.")
        return weights[sample.labels]
