"""How far degraded rows lie from clean ones (Rafanelli et al. 2024).

    Ψ(A, B) = Σ_k ψ(A_k, B_k) · |A_k| / |A|

ψ is the Kullback–Leibler divergence between Gaussians fitted to the rows of class k in the clean
set A and in the degraded set B.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from instil.data.encoding import Encoder
from instil.data.sample import Sample
from instil.data.schema import Column, Kind, Schema
from instil.data.target import ClassTarget
from instil.errors import InstilError
from instil.knowledge.compiler.targets import infer_target
from instil.knowledge.theory import NO_RULES

_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class _Gaussian:
    mean: np.ndarray
    factor: np.ndarray
    """The lower Cholesky factor of the covariance."""

    def divergence_from(self, other: "_Gaussian") -> float:
        ratio = solve_triangular(other.factor, self.factor, lower=True)
        shift = solve_triangular(other.factor, other.mean - self.mean, lower=True)
        log_determinants = 2 * np.log(ratio.diagonal()).sum()
        return ((ratio**2).sum() - len(shift) - log_determinants + shift @ shift) / 2


class Magnitude:
    """Measures the magnitude Ψ between one clean sample and any number of degraded ones.

    `shrinkage` pulls each covariance toward a multiple of the identity. None chooses it by
    Ledoit–Wolf. With 0, a singular covariance is an error.
    """

    def __init__(self, clean: Sample, shrinkage: float | None = None) -> None:
        if shrinkage is not None and not 0 <= shrinkage <= 1:
            raise InstilError(
                f"shrinkage is {shrinkage}. Use a number from 0 to 1, or None for Ledoit-Wolf."
            )
        self._shrinkage = shrinkage
        clean = _with_classes(clean)
        self._encoder = Encoder.fit(clean.schema, clean.values)
        inputs = self._encoder.transform(clean.values)
        self._varying = np.flatnonzero(np.ptp(inputs, axis=0))
        self._mean = inputs.mean(axis=0, dtype=float)[self._varying]
        self._spread = inputs.std(axis=0, dtype=float)[self._varying]
        labelled = clean.labels[clean.labelled]
        self._classes, sizes = np.unique(labelled, return_counts=True)
        self._weights = sizes / sizes.sum()
        self._clean = self._fit_classes(clean) if len(self._varying) else []

    def __call__(self, degraded: Sample) -> float:
        if not self._clean:
            return 0.0
        pairs = zip(self._clean, self._fit_classes(_with_classes(degraded)), strict=True)
        total = float(self._weights @ [before.divergence_from(after) for before, after in pairs])
        return 0.0 if total < _ROUNDING else total

    def _fit_classes(self, sample: Sample) -> list[_Gaussian]:
        inputs = self._encoder.transform(sample.values).take(self._varying, axis=1)
        return [
            self._fit(inputs[sample.labels == code], sample.target.names[code])
            for code in self._classes
        ]

    def _fit(self, inputs: np.ndarray, label: str) -> _Gaussian:
        rows, width = inputs.shape
        # A class with no rows left could lie anywhere in the clean set.
        mean, covariance = self._mean, np.zeros((width, width))
        if rows:
            mean = inputs.mean(axis=0, dtype=float)
            centred = inputs - mean
            centred /= self._spread
            covariance = shrunk_covariance(centred, self._shrinkage)
        factor = _cholesky(covariance)
        if factor is None:
            if self._shrinkage == 0:
                raise InstilError(
                    f"The covariance of class {label!r} is singular ({rows} rows, {width} "
                    "inputs), as happens with few rows or with text columns, so the magnitude "
                    "with shrinkage=0 is infinite. Leave shrinkage out to use Ledoit-Wolf."
                )
            # With one or two distinct rows the shrunk covariance is still singular, so add the
            # clean set's variance, divided by the number of rows.
            factor = np.linalg.cholesky(covariance + np.eye(width) / max(rows, 1))
        return _Gaussian((mean - self._mean) / self._spread, factor)


def _with_classes(sample: Sample) -> Sample:
    """Turn a regression into one class, with its target as another column."""
    if not sample.target.is_numeric:
        return sample
    schema = Schema((*sample.schema.columns, Column("", Kind.NUMBER)))
    values = np.column_stack([sample.values, sample.labels])
    return Sample(schema, ClassTarget(None, ("all rows",)), values, sample.strata)


def magnitude(
    X: pd.DataFrame,
    y: ArrayLike,
    X_degraded: pd.DataFrame,
    y_degraded: ArrayLike,
    *,
    shrinkage: float | None = None,
    task: Literal["classification", "regression"] | None = None,
) -> float:
    """Measure how far degraded rows lie from the clean ones.

    A Gaussian is fitted to each class, in the clean rows and in the degraded ones. The magnitude Ψ
    of Rafanelli et al. (2024) is the Kullback–Leibler divergence between the two, averaged over the
    classes in proportion to their clean sizes.

    The Gaussians cover a network's inputs: numbers, flags for missing cells and one-hot categories,
    all standardised by the clean rows. Ids, constant columns and unlabelled rows are left out. A
    regression counts as one class, with its target as another column.

    Parameters
    ----------
    X : DataFrame of shape (n_samples, n_features)
        The clean table.
    y : array-like of shape (n_samples,)
        The clean labels.
    X_degraded : DataFrame of shape (n_degraded, n_features)
        The degraded table. It has the same columns as `X`, and any number of rows.
    y_degraded : array-like of shape (n_degraded,)
        The labels of the degraded table.
    shrinkage : float or None, default=None
        How far to shrink each covariance toward a multiple of the identity, from 0 to 1. None
        chooses it by the Ledoit–Wolf method, and 0 uses the sample covariance as it is.
    task : {"classification", "regression"} or None, default=None
        The kind of target. None infers it from `y`.

    Returns
    -------
    float
        The magnitude in nats. It is never negative, and is 0 if nothing has changed.

    Raises
    ------
    InstilError
        If `shrinkage` is 0 and a class's covariance is singular.

    Examples
    --------
    >>> import pandas as pd
    >>> from instil import magnitude
    >>> X, y = pd.DataFrame({"dose": [0.0, 2.0, 5.0, 7.0]}), ["low", "low", "high", "high"]
    >>> magnitude(X, y, X, y)
    0.0
    >>> round(magnitude(X, y, X + 1, y), 3)
    0.5
    """
    schema, target = Schema.infer(X), infer_target(NO_RULES.program, y, None, task)
    schema = schema.without_identifiers(schema.values(X))
    measure = Magnitude(Sample.of(X, y, schema, target), shrinkage)
    return measure(Sample.of(X_degraded, y_degraded, schema, target))


def shrunk_covariance(centred: np.ndarray, shrinkage: float | None) -> np.ndarray:
    """(1 − s)·S + s·mean(diag S)·I for the sample covariance S. None takes Ledoit–Wolf's s."""
    rows, width = centred.shape
    covariance = centred.T @ centred / rows
    sphere = np.eye(width) * covariance.trace() / width
    if shrinkage is None:
        squared_lengths = np.einsum("ij,ij->i", centred, centred)
        error = ((squared_lengths**2).mean() - (covariance**2).sum()) / rows
        distance = ((covariance - sphere) ** 2).sum()
        shrinkage = np.clip(error / distance, 0, 1) if distance else 0.0
    return (1 - shrinkage) * covariance + shrinkage * sphere


def _cholesky(covariance: np.ndarray) -> np.ndarray | None:
    """The lower factor, or None if the covariance is singular up to rounding."""
    try:
        factor = np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        return None
    return factor if factor.diagonal().min() ** 2 > _ROUNDING else None
