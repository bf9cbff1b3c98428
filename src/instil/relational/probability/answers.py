"""The probabilities of a program's atoms, where nothing is learned. This needs no torch."""

from collections.abc import Sequence

import numpy as np

from instil.errors import InstilError
from instil.relational.grounding import Grounding
from instil.relational.probability.choices import Choices
from instil.relational.probability.compiling import compile_sums

SAFE = 1e-250
"""Above this, nothing that matters has underflowed, and logarithms are not needed."""
ROUNDING = 1e-12


def impossible() -> InstilError:
    return InstilError(
        "The evidence and constraints have a probability of 0, so nothing follows from them. "
        "Remove what cannot hold."
    )


def probabilities(grounding: Grounding, atoms: Sequence[int], limit: int) -> list[float]:
    """Each atom's, given that no constraint is broken."""
    choices = Choices(grounding)
    sums = compile_sums(grounding, choices, atoms, limit)
    chances = np.fromiter(grounding.chances.values(), float)
    none = 1 - np.bincount(choices.owners, chances, len(choices.members) + 1)[:-1]
    # Six sixths leave a rounding error, which is no outcome.
    weights = np.append(chances, np.where(choices.is_several & (none < ROUNDING), 0, none))
    *joint, allowed = sums.evaluate(weights, np.add, in_logs=False)[sums.roots]
    if allowed > SAFE:
        return (np.array(joint) / allowed).clip(max=1).tolist()
    with np.errstate(divide="ignore"):
        *joint, allowed = sums.evaluate(np.log(weights), np.logaddexp, in_logs=True)[sums.roots]
    if allowed == -np.inf:
        raise impossible()
    return np.exp(np.array(joint) - allowed).clip(max=1).tolist()
