"""What a loaded model has in the place of the user's estimator."""

from typing import Any, NoReturn

from sklearn.base import BaseEstimator

from instil.errors import InstilError


class AbsentEstimator(BaseEstimator):
    """A placeholder that refuses to fit, since a model file does not hold the estimator's code."""

    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        raise InstilError(
            f"The model was made with your own {self.name}, and a model file holds no code. To "
            "fit it again, pass that again: model.set_params(estimator=...)."
        )
