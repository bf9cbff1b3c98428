"""Models for scikit-learn's scorers to call, which hand back the predictions they are given."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class Regressor(RegressorMixin, BaseEstimator):
    def predict(self, numbers: np.ndarray) -> np.ndarray:
        return numbers


class Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, labels: np.ndarray) -> None:
        # scikit-learn's metrics take the classes to be sorted.
        self.labels, self.classes_ = labels, np.sort(labels)

    def predict(self, probabilities: np.ndarray) -> np.ndarray:
        return self.labels[probabilities.argmax(axis=1)]

    def predict_proba(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities[:, np.argsort(self.labels)]
