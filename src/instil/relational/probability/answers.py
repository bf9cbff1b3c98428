"""Probabilities from a program's sums, with their gradients. This needs no torch."""

from collections.abc import Callable, Sequence

import numpy as np

from instil.errors import InstilError
from instil.relational.grounding import Grounding
from instil.relational.probability.choices import Choices
from instil.relational.probability.compiling import compile_sums
from instil.relational.probability.sums import Sums

SAFE = 1e-250
"""Above this, nothing that matters has underflowed, and logarithms are not needed."""
ROUNDING = 1e-12

type Pull = Callable[[np.ndarray], np.ndarray]
"""A backward pass: maps the gradient of a function's result to that of its argument."""


def impossible() -> InstilError:
    return InstilError(
        "The evidence and constraints have a probability of 0, so nothing follows from them. "
        "Remove what cannot hold."
    )


def probabilities(grounding: Grounding, atoms: Sequence[int], limit: int) -> list[float]:
    """Each atom's probability, given that no constraint is broken."""
    choices = Choices(grounding)
    sums = compile_sums(grounding, choices, atoms, limit)
    weights, _ = choices.weights(np.fromiter(grounding.chances.values(), float)[:, None], ROUNDING)
    return conditional(sums, weights)[0][:, 0].tolist()


def conditional(
    sums: Sums, weights: np.ndarray, *, takes_logs: bool = False, gives_logs: bool = False
) -> tuple[np.ndarray, Pull]:
    """The probability of each root but the last, given the last.

    Plain products are quicker than logarithms, and keep the gradient at a weight of 0. Logarithms
    take over wherever a result is too small for them.
    """
    plain = np.exp(weights) if takes_logs else weights
    roots = (values := sums.evaluate(plain))[sums.roots]
    if (roots if gives_logs else roots[-1]).min(initial=1) <= SAFE:
        return _in_logs(sums, weights, takes_logs, gives_logs)
    ratios = roots[:-1] / roots[-1]

    def pull(gradient: np.ndarray) -> np.ndarray:
        gradient = gradient / ratios if gives_logs else gradient
        at_roots = (
            np.concatenate([gradient, -(gradient * ratios).sum(0, keepdims=True)]) / roots[-1]
        )
        found = sums.gradient(values, plain, at_roots, in_logs=False)
        return found * plain if takes_logs else found

    return np.log(ratios) if gives_logs else np.minimum(ratios, 1), pull


def _in_logs(
    sums: Sums, weights: np.ndarray, takes_logs: bool, gives_logs: bool
) -> tuple[np.ndarray, Pull]:
    with np.errstate(divide="ignore"):
        logs = weights if takes_logs else np.log(weights.clip(0))
    roots = (values := sums.evaluate(logs, np.logaddexp))[sums.roots]
    if np.isneginf(roots[-1]).any():
        raise impossible()
    found = np.minimum(roots[:-1] - roots[-1], 0)

    def pull(gradient: np.ndarray) -> np.ndarray:
        gradient = gradient if gives_logs else gradient * np.exp(found)
        at_roots = np.concatenate([gradient, -gradient.sum(0, keepdims=True)])
        of_logs = sums.gradient(values, logs, at_roots, in_logs=True)
        return of_logs if takes_logs else of_logs / np.where(weights > 0, weights, np.inf)

    return found if gives_logs else np.exp(found), pull
