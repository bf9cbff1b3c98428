"""Rule truths as features for any model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from instil.estimators.frames import as_fitted, as_theory, learn_columns
from instil.estimators.tags import TableEstimator
from instil.estimators.wrappers import Enclosure
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.compiler.targets import target_in
from instil.knowledge.theory import Theory
from instil.language.syntax import SIGNS


class RuleFeatures(TransformerMixin, TableEstimator):
    """Turn a table into the truth values of rules, as features for any model.

    There is a column for each class that the theory concludes, which says how true that class's
    rules are on each row, from 0 to 1. A rule that a missing cell leaves unknown gives 0. Rules
    that compute a number give a column each, and a last column ``value``, with the number of the
    first rule that fires, or 0 if none does. Constraints are ignored.

    Parameters
    ----------
    theory : Theory, str, path-like or None, default=None
        The rules: a `Theory`, the text of one, or the `pathlib.Path` of a rule file. None means no
        rules.
    logic : str or Logic, default="godel"
        How truth values combine: "godel", "lukasiewicz", "product", "graded", "exact", or a `Logic`
        of your own. With "exact", every truth value is 0 or 1.
    helpers : bool, default=False
        Whether to add a column for each helper, which is a predicate that other rules use.
    columns : sequence of str or None, default=None
        The names by which the rules know the columns of an array. None means ``x0``, ``x1`` and so
        on. A DataFrame with named columns keeps its own names.

    Attributes
    ----------
    knowledge_ : Knowledge
        The rules, bound to the columns and scales of the training table.
    columns_ : list of str
        The names of the columns seen during `fit`.
    formats_ : dict
        How `read_table` read each of those columns. Pass it as `formats=` to read new rows alike.
    n_features_in_ : int
        The number of columns seen during `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of the columns seen during `fit`. It is set only if `X` had named columns.

    See Also
    --------
    RuleClassifier : A classifier that learns from rows and rules.

    Examples
    --------
    >>> import pandas as pd
    >>> from instil import RuleFeatures
    >>> X = pd.DataFrame({"age": [12, 40, 55], "smoker": [False, True, False]})
    >>> features = RuleFeatures("adult :- age >= 18. risky :- adult, smoker.", helpers=True)
    >>> features.fit_transform(X)
    array([[0., 0.],
           [1., 1.],
           [0., 1.]])
    >>> features.get_feature_names_out().tolist()
    ['risky', 'adult']
    """

    def __init__(
        self,
        theory: Theory | str | os.PathLike[str] | None = None,
        *,
        logic: str | Logic = "godel",
        helpers: bool = False,
        columns: Sequence[str] | None = None,
    ) -> None:
        self.theory = theory
        self.logic = logic
        self.helpers = helpers
        self.columns = columns

    def fit(self, X: pd.DataFrame | ArrayLike, y: ArrayLike | None = None) -> Self:
        """Bind the rules to the table's columns, and learn the scale of each comparison.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The training table in raw units. It may hold text, dates and missing cells.
        y : array-like of shape (n_samples,) or None, default=None
            The labels. They serve only to tell the theory's classes from its helpers.

        Returns
        -------
        self : RuleFeatures
            The fitted transformer.
        """
        as_logic(self.logic)
        table = learn_columns(self, X)
        theory = as_theory(self.theory).for_table(table)
        rules = replace(
            theory.program,
            clauses=tuple(c for c in theory.clauses if c.head),
            declarations=tuple(d for d in theory.program.declarations if d.kind not in SIGNS),
        )
        labels = [] if y is None else pd.unique(np.asarray(y).ravel())[:1000]
        target = target_in(rules, [str(label) for label in labels])
        self.knowledge_ = replace(theory, program=rules).bind(table, target, inputs=[])
        Enclosure().check(self.knowledge_, table)
        return self

    def transform(self, X: pd.DataFrame | ArrayLike) -> np.ndarray:
        """Compute the truth values of the rules on each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The table in raw units. A DataFrame's columns are found by name, and an array's by
            position.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            The features, in the order of `get_feature_names_out`.
        """
        check_is_fitted(self)
        knowledge = self.knowledge_
        values = knowledge.schema.values(as_fitted(self, X))
        literals = [literal for _, literal in knowledge.named_literals(self.helpers)]
        truths = knowledge.read(values, literals, self.logic).astype(float)
        return (
            np.hstack([truths, knowledge.conclude(values)]) if knowledge.circuit.values else truths
        )

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like of str or None, default=None
            Ignored. It is present for compatibility with scikit-learn.

        Returns
        -------
        ndarray of str of shape (n_features_out,)
            The classes, and then the helpers if `helpers` is True. Rules that compute a number
            are named after their lines, as in ``line 3``, and ``value`` comes last.
        """
        check_is_fitted(self)
        names = [name for name, _ in self.knowledge_.named_literals(self.helpers)]
        return np.array(names + ["value"] * bool(self.knowledge_.circuit.values), dtype=object)
