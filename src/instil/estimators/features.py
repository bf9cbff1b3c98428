"""Rule truths as features for any model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from instil.estimators.frames import as_fitted, as_theory, learn_columns
from instil.estimators.tags import TableEstimator
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.compiler.targets import target_in


class RuleFeatures(TransformerMixin, TableEstimator):
    """A column for each class that the theory concludes and, with `helpers`, for each helper.

    Rules that compute a number give a column each, and `value`: the number of the first that
    fires, or 0. Labels serve only to tell classes from helpers, and constraints are ignored.

    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [12, 40], "smoker": [False, True]})
    >>> RuleFeatures("adult :- age >= 18. risky :- adult, smoker.").fit_transform(X)
    array([[0.],
           [1.]])
    """

    def __init__(
        self,
        theory: Any = None,
        *,
        logic: str | Logic = "godel",
        helpers: bool = False,
        columns: Sequence[str] | None = None,
    ) -> None:
        self.theory = theory
        self.logic = logic
        self.helpers = helpers
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        as_logic(self.logic)
        theory = as_theory(self.theory)
        rules = replace(theory.program, clauses=tuple(c for c in theory.clauses if c.head))
        table = learn_columns(self, X)
        labels = (
            [] if y is None else [str(label) for label in pd.unique(np.asarray(y).ravel())[:1000]]
        )
        target = target_in(rules, labels)
        self.knowledge_ = replace(theory, program=rules).bind(table, target, inputs=[])
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        knowledge = self.knowledge_
        values = knowledge.schema.values(as_fitted(self, X))
        literals = [literal for _, literal in knowledge.named_literals(self.helpers)]
        truths = knowledge.read(values, literals, self.logic).astype(float)
        return (
            np.hstack([truths, knowledge.conclude(values)]) if knowledge.circuit.values else truths
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names = [name for name, _ in self.knowledge_.named_literals(self.helpers)]
        return np.array(names + ["value"] * bool(self.knowledge_.circuit.values), dtype=object)
