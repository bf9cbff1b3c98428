"""A fitted method. Every answer passes through the constraints here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.errors import InstilError
from instil.knowledge.circuit.exact import Evaluation
from instil.knowledge.knowledge import Knowledge
from instil.methods.audit import Audit
from instil.methods.contributions import Contributions, along_paths, scores_of

if TYPE_CHECKING:
    from instil.knowledge.analysis.writer import RuleWriter

Portable = Callable[[Any, Evaluation, Any], Any]
"""A function that computes `unconstrained` for an export.

It takes the values, their exact evaluation and an array library such as torch.
"""


class Revision(NamedTuple):
    """How training has changed the rules."""

    shifts: Mapping[int, float] | None
    """How far each comparison's threshold has moved, in standard deviations.

    It is None for a model that corrects the rules in other ways, whose shifts are found from its
    predictions.
    """
    weights: Sequence[tuple[int, int, float]]
    """Triples of a gate, one of its literals, and that literal's learned weight."""
    is_binding: bool = True
    """False if the model also uses the rules as written, so that it may not follow a shift."""


class Predictor(ABC):
    """A fitted model, as `Method.fit` returns it. Subclass it and write `unconstrained`.

    Instil applies the theory's constraints to its answers, so a method need not.

    Parameters
    ----------
    knowledge : Knowledge
        The theory, bound to the training set.

    Attributes
    ----------
    knowledge : Knowledge
        The theory that was passed in.

    Examples
    --------
    >>> import instil
    >>> class Truths(instil.Predictor):
    ...     def unconstrained(self, values):
    ...         return 4 * self.knowledge.truth(self.knowledge.frame(values)).to_numpy()
    >>> X, y, theory = instil.load_dataset("iris")
    >>> knowledge, sample = theory.bind_rows(X, y)
    >>> Truths(knowledge).unconstrained(sample.values[:1])
    array([[4., 0., 0.]])
    """

    write_rules: "RuleWriter | None" = None
    """Writes the model's weights as rules, if they can be read that way."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge

    @abstractmethod
    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        """Predict for some rows, before any constraint.

        Parameters
        ----------
        values : numpy.ndarray of shape (rows, columns)
            Cells as `Sample.values` holds them. `knowledge.frame` makes a table of them.

        Returns
        -------
        numpy.ndarray of shape (rows, classes) or (rows, 1)
            Log-probabilities, up to a constant in each row. In regression, the numbers.
        """

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays to save in a model file. `Method.restore` receives them.

        Returns
        -------
        dict of str to numpy.ndarray
            Arrays of numbers, under names of your choice.
        """
        raise InstilError(
            "This method's predictors cannot be saved, since they have no arrays method. Use "
            "pickle, which is for one version of Instil."
        )

    def costs(self) -> Mapping[str, float]:
        """Give the figures for a study's table of costs. Instil measures the times itself.

        Returns
        -------
        mapping of str to float
            Any of "parameters", "flops" for one prediction, training "steps" and "rows_read".
        """
        return {}

    def free_outputs(self, values: np.ndarray) -> np.ndarray:
        """Call `unconstrained`, and check the shape of its result."""
        outputs, target = np.asarray(self.unconstrained(values), dtype=float), self.knowledge.target
        outputs = outputs[:, None] if outputs.ndim == 1 else outputs
        if outputs.shape != (wanted := (len(values), target.outputs)):
            raise InstilError(
                f"{type(self).__name__}.unconstrained gave the shape {outputs.shape}. For these "
                f"rows and {target}, it must give {wanted}."
            )
        return outputs

    def outputs(self, values: np.ndarray) -> np.ndarray:
        return self.knowledge.constraints.enforce(self.free_outputs(values), values)

    def contributions(self, values: np.ndarray, labels: np.ndarray) -> Contributions:
        """Split the score of each row's class in `labels` into parts, whose sum may be inexact."""
        knowledge = self.knowledge

        def score(cells: np.ndarray) -> np.ndarray:
            return scores_of(knowledge, self.free_outputs(cells), labels)

        base, columns = along_paths(knowledge, score, values)
        return Contributions(
            base, np.zeros((len(values), len(knowledge.circuit.class_rules))), columns
        )

    def learning_curve(self, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield training steps, each with `unconstrained` at that step. Exhaust the iterator."""
        return iter(())

    def audit(self, sample: Sample, rows: np.ndarray, index: pd.Index) -> Audit | None:
        """Assess the labels and the rules on these training `rows`, which `index` names.

        Call it before `for_serving`.
        """
        return None

    def revision(self) -> Revision | None:
        return None

    def layers(self) -> list[str]:
        """List the layer types of a user's network, so that loading can detect a different one."""
        return []

    def for_serving(self) -> "Predictor":
        """Return a predictor whose result for a row does not depend on the rest of the batch."""
        return self

    def portable(self) -> Portable:
        raise InstilError("This method's predictors cannot be exported to ONNX.")
