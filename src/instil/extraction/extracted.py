"""A theory that was extracted from a model or drafted from a table, with its fidelity."""

import os
import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from instil.data.cells import as_pandas
from instil.errors import InstilError, InstilNotice
from instil.estimators.frames import as_frame
from instil.io.writing import write_atomically
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.compiler.clauses import compile_program
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.theory import Theory
from instil.language.parser import parse


@dataclass(frozen=True, repr=False)
class ExtractedTheory(Theory):
    """Rules that were extracted from a model, or drafted from labels, with their fidelity.

    `extract` and `draft` return it, so there is no need to call the class. It is a `Theory`, and
    can be used wherever one is. Printing it gives a rule file, with its figures in comments.
    `in_order` changes how the rules are read, but does not measure those figures again.

    Parameters
    ----------
    source : Source
        The text of the rule file.
    program : SyntaxTree, default=None
        The parsed rules. None is refused.
    dialect : {"instil", "towell"}, default="instil"
        The notation in which the rules are written.
    sheet : None, default=None
        Always None, since the rules come from no decision table.
    fidelity : float, default=nan
        How well the rules agree with the model on the held-out rows.
    held_out : tuple of int, default=()
        The positions of the held-out rows.
    rules : int, default=0
        The number of rules that conclude a class or a number.
    diff : str, default=""
        The differences from the model's own theory.
    knowledge : Knowledge, default=None
        The rules as extracted, bound to the table that they came from. `predict` needs it.

    Attributes
    ----------
    fidelity : float
        The share of the held-out rows on which the rules give the model's class or, in regression,
        R² against the model's predictions. A draft is compared with the labels instead. Fidelity is
        not accuracy, since faithful rules repeat the model's mistakes.
    held_out : tuple of int
        The positions in `X` of the rows that were kept from the extraction to measure `fidelity`.
        They are a quarter of the rows, and at most 20,000.
    rules : int
        The number of rules that conclude a class or a number. Helpers and constraints do not count.
    diff : str
        A unified diff from the model's own theory to these rules.

    See Also
    --------
    extract : Extract rules from a fitted model.
    draft : Draft rules from a table's labels.

    Examples
    --------
    >>> import pandas as pd
    >>> from instil import draft
    >>> X = pd.DataFrame({"age": [*range(2, 18), *range(25, 41)]})
    >>> found = draft(X, ["minor"] * 16 + ["adult"] * 16)
    >>> found
    <ExtractedTheory of 2 rules, with fidelity 1.000>
    >>> len(found.held_out)
    8
    >>> found.predict(pd.DataFrame({"age": [5, 80]})).tolist()
    ['minor', 'adult']
    """

    fidelity: float = np.nan
    held_out: tuple[int, ...] = field(default=(), compare=False)
    rules: int = 0
    diff: str = ""
    knowledge: Knowledge | None = field(default=None, compare=False)

    def predict(self, X: pd.DataFrame | ArrayLike) -> np.ndarray:
        """Predict with the rules alone, without the model that they came from.

        A row gets the answer of the first rule that fires, within the theory's constraints. If no
        rule fires, it gets the commonest class or, in regression, the mean.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The table in raw units. A DataFrame's columns are found by name, and an array's by
            position.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class or number for each row.

        Raises
        ------
        InstilError
            If the theory was parsed or read, and so is bound to no table.
        """
        knowledge = self._bound
        table = as_frame(as_pandas(X), list(knowledge.schema.sources), "the theory")
        codes = answers(knowledge, knowledge.schema.values(table))
        return knowledge.target.labels(codes).to_numpy()

    @cached_property
    def _bound(self) -> Knowledge:
        """`knowledge`, compiled again if the rules have since been put in order."""
        if (knowledge := self.knowledge) is None:
            raise InstilError(
                "These rules were read from text, so they are bound to no table and cannot "
                "predict. Fit them first: RuleClassifier(theory, method='rules').fit(X, y), or "
                "RuleRegressor for a number."
            )
        if knowledge.circuit.ordered == self.ordered:
            return knowledge
        with warnings.catch_warnings(action="ignore", category=InstilNotice):
            circuit = compile_program(self.program, self.source, knowledge.schema, knowledge.target)
        return replace(knowledge, exact=ExactReading(circuit))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules to a file, with their figures in comments.

        Parameters
        ----------
        path : str or path-like
            The rule file to write, which `Theory.read` can read. An existing file is replaced.
        """
        write_atomically(Path(path).expanduser(), str(self).encode())

    def __str__(self) -> str:
        if self.ordered and not parse(self.source, self.dialect).ordered:
            # At the end, so that every clause keeps its line number.
            return (
                f"{self.source.text}\n% Any figures above were measured before the rules were "
                "ordered.\n:- ordered.\n"
            )
        return self.source.text

    def __repr__(self) -> str:
        return f"<ExtractedTheory of {self.rules} rules, with fidelity {self.fidelity:.3f}>"


def answers(knowledge: Knowledge, values: np.ndarray) -> np.ndarray:
    return knowledge.target.decide(
        knowledge.constraints.enforce(knowledge.conclude(values), values)
    )
