"""What a loaded model has in the place of the user's estimator."""

from typing import Any, NoReturn

from sklearn.base import BaseEstimator

from instil.errors import InstilError


class AbsentEstimator(BaseEstimator):
    """A file keeps what the estimator learned, but not the code that could learn it again."""

    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        raise InstilError(
            f"The model was made with your own {self.name}, and a model file holds no code. To "
            "fit it again, pass that again: model.set_params(estimator=...)."
        )
