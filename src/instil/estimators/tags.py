"""What all of Instil's estimators tell scikit-learn about themselves."""

from typing import Any

from sklearn.base import BaseEstimator


class TableEstimator(BaseEstimator):
    """An estimator that accepts text and missing cells."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
