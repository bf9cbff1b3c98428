"""A regressor that learns from rows and rules."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from instil.estimators.base import RuleEstimator


class RuleRegressor(RegressorMixin, RuleEstimator):
    """A network educated by rules that give numbers. No prediction leaves a constraint's bounds.

    >>> import pandas as pd
    >>> X, y = pd.DataFrame({"weight": [1800, 2500, 4000]}), pd.Series([35, 26, 15], name="mpg")
    >>> rules = "mpg(Y) :- Y is 60000 / weight.  :- mpg(Y), Y > 40."
    >>> RuleRegressor(rules, method="rules").fit(X, y).predict(pd.DataFrame({"weight": [1e3, 3e3]}))
    array([40., 20.])
    """

    _task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]
