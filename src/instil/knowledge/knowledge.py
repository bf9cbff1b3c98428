"""A theory tied to a table's columns and classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from instil.data.encoding import Encoder
from instil.data.sample import Sample
from instil.data.schema import Schema, with_text_names
from instil.data.target import Target
from instil.knowledge.circuit.constraints import Constraints, constraints_on
from instil.knowledge.circuit.exact import Evaluation, ExactReading
from instil.knowledge.circuit.facts import Calibration, FactEncoder
from instil.knowledge.circuit.fuzzy import FuzzyReading
from instil.knowledge.circuit.graph import FALSE, TRUE, Circuit
from instil.knowledge.circuit.logics import Logic, as_logic

if TYPE_CHECKING:
    from torch import Tensor


_CELLS_PER_BLOCK = 2_000_000
_CERTAIN = 2000.0
"""A gap in scores that leaves the lower one a probability of exactly 0."""


@dataclass(frozen=True, eq=False, repr=False)
class Knowledge:
    """A theory tied to one table's columns and classes.

    `Theory.bind` makes it, and methods and injectors take it. Its scales are fitted on the rows
    that it was bound to. The parameters are its parts, which you do not build yourself.

    Parameters
    ----------
    schema : Schema
        The table's columns.
    target : Target
        What is predicted.
    exact : ExactReading
        The compiled rules.
    calibration : Calibration
        The scale of each comparison in the rules.
    encoder : Encoder
        The scale of each number, and the list of each column's categories.
    counts : numpy.ndarray of shape (classes,)
        The number of labelled rows in each class.

    Attributes
    ----------
    classes : tuple
        The labels, in the order of a network's outputs. It is empty in regression.
    label_scale : tuple of float
        In regression, the mean and the standard deviation of the labels.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> knowledge = theory.bind(X, y)
    >>> knowledge.truth(X).iloc[0].tolist()
    [1.0, 0.0, 0.0]
    """

    schema: Schema
    target: Target
    exact: ExactReading
    calibration: Calibration
    encoder: Encoder
    counts: np.ndarray

    @classmethod
    def fit(cls, exact: ExactReading, sample: Sample, robust: bool = True) -> "Knowledge":
        """Fit the scales on a sample. With `robust`, outliers do not count toward them."""
        counts = np.bincount(sample.strata[sample.labelled], minlength=sample.target.outputs)
        return cls(
            sample.schema,
            sample.target,
            exact,
            Calibration.fit(exact, sample, robust),
            Encoder.fit(sample.schema, sample.values, robust),
            counts,
        )

    def refit(self, sample: Sample) -> "Knowledge":
        """Return the same rules, with their scales fitted on other rows."""
        return Knowledge.fit(self.exact, sample)

    @cached_property
    def undirected(self) -> "Knowledge":
        """The same knowledge, without its stated directions."""
        if not self.circuit.directions:
            return self
        return replace(self, exact=ExactReading(replace(self.circuit, directions=())))

    @cached_property
    def constraints(self) -> Constraints:
        return constraints_on(self.circuit, self.schema, self.target)

    @cached_property
    def fact_encoder(self) -> FactEncoder:
        return FactEncoder(self.exact, self.constraints)

    @property
    def circuit(self) -> Circuit:
        return self.exact.circuit

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in the order of a network's outputs."""
        return self.target.classes

    @property
    def label_scale(self) -> tuple[float, float]:
        return tuple(self.calibration.target.tolist())

    @property
    def class_literals(self) -> list[int]:
        return [self.circuit.classes.get(label, FALSE) for label in range(len(self.classes))]

    def truth(
        self, X: pd.DataFrame, logic: str | Logic = "exact", *, helpers: bool = False
    ) -> pd.DataFrame:
        """Compute how true each class's rules are on each row, from 0 to 1.

        Parameters
        ----------
        X : pandas.DataFrame
            Rows with the columns that the rules read.
        logic : str or Logic, default "exact"
            "exact", "godel", "lukasiewicz", "product", "graded", or a logic of your own.
        helpers : bool, default False
            Whether to add a column for each helper.

        Returns
        -------
        pandas.DataFrame
            A column for each class. In regression there is one for each rule instead, named
            after its line.
        """
        X = with_text_names(X)
        names, literals = map(list, zip(*self.named_literals(helpers), strict=True))
        truth = self.read(self.schema.values(X), literals, logic)
        return pd.DataFrame(truth, index=X.index, columns=names, dtype=float)

    def named_literals(self, helpers: bool) -> list[tuple[Any, int]]:
        named = list(zip(self.classes, self.class_literals, strict=True))
        if self.target.is_numeric:
            named = [(f"line {rule.clause.line}", rule.holds) for rule in self.circuit.class_rules]
        return named + list(self.circuit.helpers.items() if helpers else ())

    def read(self, values: np.ndarray, literals: Sequence[int], logic: str | Logic) -> np.ndarray:
        if logic == "exact":
            return self.exact.fires(values, literals)
        logic = as_logic(logic)
        reading = FuzzyReading(self.circuit, literals, logic)
        facts = map(self.facts, self.blocks(values))
        return np.concatenate([reading(x if logic.takes_numpy else _tensor(x)) for x in facts])

    def encode(self, X: pd.DataFrame) -> "Tensor":
        """Compute the `facts` tensor, which holds all that a module's rules need of some rows.

        Parameters
        ----------
        X : pandas.DataFrame
            Rows with the columns that the rules read.

        Returns
        -------
        torch.Tensor of shape (rows, facts)
            The float32 `facts` of `forward(x, facts)` and `loss(x, y, facts)`.
        """
        values = self.schema.values(X)
        self.constraints.limits(values)
        return _tensor(self.facts(values))

    def inputs(self, X: pd.DataFrame) -> "Tensor":
        """Encode some rows for a network to read.

        Parameters
        ----------
        X : pandas.DataFrame
            Rows with the table's columns.

        Returns
        -------
        torch.Tensor of shape (rows, inputs)
            In float32: scaled numbers, flags for missing numbers, and one-hot categories.
        """
        return _tensor(self.encoder.transform(self.schema.values(X)))

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """Turn coded cells, such as those that a `Predictor` is given, back into a table.

        Parameters
        ----------
        values : numpy.ndarray of shape (rows, columns)
            Cells as `Sample.values` holds them.

        Returns
        -------
        pandas.DataFrame
            The rows, with the table's own column names and categories.
        """
        return self.schema.frame(values)

    def labels(self, y: ArrayLike) -> "Tensor":
        """Encode labels for a module's `loss`.

        Parameters
        ----------
        y : array-like of shape (rows,)
            The labels, some of which may be missing.

        Returns
        -------
        torch.Tensor of shape (rows,)
            Positions in `classes`, with -1 for no label. In regression they are the numbers,
            with NaN for no label.
        """
        codes = self.target.codes(y)
        return _tensor(codes.astype(np.float32) if self.target.is_numeric else codes)

    def facts(self, values: np.ndarray) -> np.ndarray:
        return self.fact_encoder.encode(values, self.calibration)

    def blocks(self, values: np.ndarray) -> list[np.ndarray]:
        """Split the rows into blocks whose facts and inputs are small."""
        width = self.fact_encoder.layout.width + self.encoder.width
        return np.array_split(values, 1 + len(values) // max(64, _CELLS_PER_BLOCK // width))

    def firing(self, values: np.ndarray) -> np.ndarray:
        """Return a mask `[rows, class rules]` of firing rules.

        In a decision list, only the first fires.
        """
        fires = self.exact.fires(values, [rule.holds for rule in self.circuit.class_rules])
        if self.circuit.ordered and fires.size:
            fires &= np.arange(fires.shape[1]) == fires.argmax(axis=1)[:, None]
        return fires

    def verdicts(self, evaluation: Evaluation, xp: Any = np) -> Any:
        """The rules as a predictor, as scores `[rows, classes]` or numbers `[rows, 1]`.

        The first rule that fires wins. If a constraint forbids its class, the later rules rank
        next, and then the commonest classes. A number falls back on the mean.
        """
        own, rules = xp.asarray, self.circuit.class_rules
        fires = self.exact.truths_of(evaluation, [TRUE, *(rule.holds for rule in rules)], xp) > 0
        ranks = own(np.array([0.5, *range(len(rules), 0, -1)])[:, None])
        ranks = xp.where(fires, ranks, 0.0)
        if self.target.is_numeric:
            centre = float(self.calibration.target[0])
            if not rules:
                return ranks.T * 0 + centre
            first = (ranks == xp.amax(ranks, 0))[1:]
            given = xp.where(first, self.exact.numbers_of(evaluation, self.circuit.values, xp), 0.0)
            return xp.where(xp.any(first, 0), xp.sum(given, 0), centre)[:, None]
        labels = np.array([-1, *(rule.label for rule in rules)])
        places = [np.flatnonzero((labels == at) | (labels < 0)) for at in range(len(self.classes))]
        best = xp.stack([xp.amax(ranks[own(each)], 0) for each in places], axis=1)
        by_rank = best * _CERTAIN + own(np.log(self.counts.clip(1e-12)))
        if all(rule.risk is None for rule in rules):
            return by_rank
        risks = own(np.array([-1.0, *(-1.0 if r.risk is None else r.risk for r in rules)])[:, None])
        is_first = ((ranks[own(each)] == xp.amax(ranks[own(each)], 0), each) for each in places)
        stated = [xp.sum(xp.where(first, risks[own(each)], 0.0), 0) for first, each in is_first]
        return _with_risks(by_rank, best, xp.stack(stated, axis=1), xp)

    def conclude(self, values: np.ndarray) -> np.ndarray:
        """`verdicts` for all rows."""
        return np.concatenate([self.verdicts(each) for _, each in self.exact.blocks(values)])

    def __deepcopy__(self, _memo: Any) -> "Knowledge":
        """Return the same object, which is immutable, so that copies of a module share it."""
        return self

    def __repr__(self) -> str:
        return f"<Knowledge: {len(self.circuit.rules)} clauses, {self.target}>"


def _with_risks(by_rank: Any, ranks: Any, stated: Any, xp: Any) -> Any:
    """A class whose first rule states a risk gets it, and the others share the rest by rank.

    `stated` is -1 for any other class. A certain rule overrides the risks that follow it.
    """
    certain = xp.amax(xp.where(stated < 0, ranks, 0.0), 1)[:, None]
    has_risk = (stated >= 0) & (ranks > certain)
    left = 1 - xp.sum(xp.where(has_risk, stated, 0.0), 1)[:, None]
    rest = xp.where(has_risk, -1e30, by_rank)
    rest = rest - xp.amax(rest, 1)[:, None]
    rest = rest + xp.log(xp.clip(left, 1e-30, 1.0) / xp.sum(xp.exp(rest), 1)[:, None])
    return xp.where(has_risk, xp.log(xp.clip(stated, 1e-30, 1.0)), rest)


def _tensor(array: np.ndarray) -> "Tensor":
    import torch

    return torch.from_numpy(np.array(array, order="C"))
