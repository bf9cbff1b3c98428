"""A set of rules, parsed but not yet tied to a table."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from instil.data.cells import as_text
from instil.data.sample import Sample
from instil.data.schema import with_text_names
from instil.data.target import Target, as_series
from instil.errors import InstilError, look_up, notify
from instil.io.decision_sheet import Sheet, is_sheet
from instil.io.text import read_text
from instil.knowledge.analysis.check import Check, check
from instil.knowledge.analysis.contradictions import contradictions
from instil.knowledge.analysis.display import theory_html
from instil.knowledge.analysis.unlabelled import implied_target
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.compiler.clauses import bind_program
from instil.knowledge.compiler.declarations import declared_schema
from instil.knowledge.compiler.targets import infer_target
from instil.knowledge.decisions.translation import translate
from instil.knowledge.knowledge import Knowledge
from instil.language.parser import DIALECTS, parse
from instil.language.source import Source
from instil.language.syntax import Clause, SyntaxTree

Dialect = Literal["instil", "towell"]


class BindingOptions(TypedDict, total=False):
    """The keyword arguments of `Theory.bind` and `Theory.check`."""

    classes: Sequence[Hashable] | None
    task: str | None
    inputs: Sequence[str] | None
    scale: bool
    concepts: Sequence[str]


BINDING_OPTIONS = BindingOptions.__annotations__


@dataclass(frozen=True, repr=False)
class Theory:
    r"""A set of logic rules about the rows of a table.

    The rules are Datalog with negation and arithmetic, in Prolog syntax. They describe one row at a
    time, in the table's own column names, units and categories. Make a theory with `Theory.parse`
    or `Theory.read`, and not by calling the class. A theory is immutable, and its names are matched
    to a table only when it is checked, bound or given to an estimator.

    Parameters
    ----------
    source : Source
        The text of the rules, and the name that error messages give it.
    program : SyntaxTree, default=None
        The parsed rules, which `parse` and `read` supply. None is refused.
    dialect : {"instil", "towell"}, default="instil"
        The notation in which the rules are written.
    sheet : Sheet or None, default=None
        The cells of a decision table that is not yet matched to data, which `read` supplies.

    Attributes
    ----------
    clauses : tuple of Clause
        The rules, facts and constraints, in the order in which they are written.
    ordered : bool
        Whether the rules are a decision list, in which the first rule that fires wins.

    See Also
    --------
    RuleClassifier : A classifier that learns from a theory and labelled rows.
    Program : Rules about entities and their relations, which may be recursive.

    Examples
    --------
    >>> from instil import Theory
    >>> theory = Theory.parse("adult ::- age ≥ 18.  adult ∧ ¬smoker → class(low).")
    >>> print(theory)
    adult ::- age >= 18.
    class(low) :- adult, \+ smoker.

    See how the rules do on a table, with no training:

    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [12, 40, 55], "smoker": [False, False, True]})
    >>> found = theory.check(X, ["high", "low", "high"])
    >>> found.correct, found.uncovered
    (1, 2)
    """

    source: Source
    program: SyntaxTree = None  # type: ignore[assignment]
    dialect: Dialect = "instil"
    sheet: Sheet | None = field(default=None, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.program is None:
            raise InstilError("Make a theory with Theory.parse(text) or Theory.read(path).")

    @classmethod
    def parse(
        cls, text: str, *, ordered: bool = False, dialect: Dialect = "instil", name: str = "<rules>"
    ) -> "Theory":
        """Make a theory from the text of its rules.

        Parameters
        ----------
        text : str
            One or more clauses, each ending in a full stop.
        ordered : bool, default=False
            Whether to read the rules as a decision list, in which the first rule that fires wins.
            The directive ``:- ordered.`` in the text has the same effect.
        dialect : {"instil", "towell"}, default="instil"
            The notation. In Towell's, names may hold hyphens, and sequence patterns apply to the
            table's one column of DNA.
        name : str, default="<rules>"
            What error messages call the text, in place of a file name.

        Returns
        -------
        Theory
            The parsed rules.

        Raises
        ------
        InstilError
            If the text has a syntax error, or holds no rules.
        """
        if not isinstance(text, str):
            raise InstilError("Theory.parse takes the text of rules. For a file, use Theory.read.")
        look_up("dialect", dialect, DIALECTS)
        source = Source(text, name)
        program = parse(source, dialect)
        if not program.says_something:
            raise InstilError(f"{name} holds no rules. Write one like 'class(a) :- x > 3.'")
        return cls(source, replace(program, ordered=ordered or program.ordered), dialect)

    @classmethod
    def read(
        cls,
        path: str | os.PathLike[str],
        *,
        ordered: bool = False,
        dialect: Dialect | None = None,
        sheet: str | int | None = None,
    ) -> "Theory":
        """Read a theory from a rule file or a decision table.

        Parameters
        ----------
        path : str or path-like
            The rule file. One that ends in ``.csv``, ``.tsv``, ``.xlsx``, ``.xlsm``, ``.xls`` or
            ``.ods`` is a decision table, whose rows are always ordered.
        ordered : bool, default=False
            Whether to read the rules as a decision list, in which the first rule that fires wins.
            The directive ``:- ordered.`` in the file has the same effect.
        dialect : {"instil", "towell"} or None, default=None
            The notation. None means "towell" if the file's name ends in ``.theory``, and "instil"
            otherwise.
        sheet : str, int or None, default=None
            A workbook's sheet, by name or by number from 1. It is needed if several hold a table.

        Returns
        -------
        Theory
            The parsed rules.

        Raises
        ------
        InstilError
            If the file cannot be read, has a syntax error, or holds no rules.
        """
        name = os.fspath(path)
        if is_sheet(name):
            cells = Sheet.read(path, sheet)
            source = translate(cells)
            return cls(source, parse(source, "instil"), sheet=cells)
        dialect = dialect or ("towell" if name.endswith(".theory") else "instil")
        return cls.parse(read_text(path, "rule file"), ordered=ordered, dialect=dialect, name=name)

    @property
    def clauses(self) -> tuple[Clause, ...]:
        """The rules, facts and constraints, in the order in which they are written."""
        return self.program.clauses

    @property
    def ordered(self) -> bool:
        """Whether the rules are a decision list, in which the first rule that fires wins."""
        return self.program.ordered

    def in_order(self) -> "Theory":
        """Return the same rules as a decision list.

        In a decision list, a class rule holds only where every earlier rule of another class is
        definitely false.

        Returns
        -------
        Theory
            An ordered copy. This theory is unchanged.
        """
        return replace(self, program=replace(self.program, ordered=True))

    def for_table(self, X: pd.DataFrame, y: ArrayLike | Target | None = None) -> "Theory":
        """Return the rules that a decision table gives for this data.

        The data settles which column holds the outcomes, and whether a cell such as ``18-65`` is
        a range or a category. Checking, binding, fitting and studies all do this themselves.

        Parameters
        ----------
        X : DataFrame of shape (n_samples, n_features)
            The table in raw units, without the target.
        y : array-like of shape (n_samples,) or None, default=None
            The labels. If they have no name, the outcomes are in the column that `X` lacks.

        Returns
        -------
        Theory
            Ordered rules, each on the line of its row. Any other theory is returned as it is.

        Raises
        ------
        InstilError
            If a heading names no column, or a cell is invalid or ambiguous.
        """
        if self.sheet is None:
            return self
        source = translate(self.sheet, with_text_names(X), y)
        return Theory(source, parse(source, "instil"))

    def check(
        self, X: pd.DataFrame, y: ArrayLike | None = None, **options: Unpack[BindingOptions]
    ) -> Check:
        """Measure how the rules do on a table, with no training.

        Parameters
        ----------
        X : DataFrame of shape (n_samples, n_features)
            The table in raw units, without the target.
        y : array-like of shape (n_samples,), default=None
            The class or number of each row. A missing value marks an unlabelled row. With no
            labels at all, the classes are those that the rules name, and nothing is scored.
        **options : dict
            The options of `bind`: `classes`, `task`, `inputs`, `scale` and `concepts`.

        Returns
        -------
        Check
            An object with these attributes, which its ``to_dict()`` gives as plain data:

            - ``rows``, ``uncovered``, ``conflicts``: the number of rows, of those on which no rule
              fires, and of those on which rules disagree.
            - ``correct``: the number of rows that a rule gets right. None in regression.
            - ``accuracy``, or ``rmse`` and ``r2``: the score of the rules as a predictor, before
              any constraint. An uncovered row gets the commonest class, or the mean.
            - ``labelled``, ``classes``, ``base_rates``: the number of rows that have a label, the
              classes, and each one's share of those rows.
            - ``baseline``: the accuracy of always guessing the commonest class, or the RMSE of
              always guessing the mean.
            - ``rules``: a DataFrame with each clause's coverage, its precision and lift or its
              RMSE, and a remark if it never fires, is subsumed by another, or states a risk that
              the data does not support.
            - ``directions``: a DataFrame that says whether the data supports each stated
              direction, contradicts it, or leaves it unclear.
            - ``fired``: for each class, the rows on which it fires, counted by their true label.
            - ``advice``: sentences that say what to fix.

        Raises
        ------
        InstilError
            If the rules name a column, category or class that the data lacks, or an option is
            unknown.
        """
        labels = as_series([None] * len(X) if y is None else y)
        given: ArrayLike | Target = labels
        theory = self.for_table(X, None if y is None else labels)
        if len(labels) == len(X) and as_text(labels.drop_duplicates()).isna().all():
            X, classes, task = with_text_names(X), options.get("classes"), options.get("task")
            given = implied_target(theory.program, X, labels, classes, task)
        return check(*theory.bind_rows(X, given, **_checked(options)), theory.source)

    def bind(
        self, X: pd.DataFrame, y: ArrayLike | Target, **options: Unpack[BindingOptions]
    ) -> Knowledge:
        """Tie the rules to a table's columns and classes, for use in your own training loop.

        Every scale is fitted on the rows that are given, so pass the training rows only.

        Parameters
        ----------
        X : DataFrame of shape (n_samples, n_features)
            The table in raw units, without the target.
        y : array-like of shape (n_samples,)
            The class or number of each row. A missing value marks an unlabelled row.
        **options : dict
            Any of these keyword arguments:

            classes : sequence or None, default=None
                All the classes, in the order of a network's outputs, including any that `y`
                lacks. None takes the categories of a categorical `y`, or else its sorted labels.
            task : {"classification", "regression"} or None, default=None
                The kind of target. None infers it from the labels and the rules.
            inputs : sequence of str or None, default=None
                The columns that a network reads. None means all but those that look like ids.
                The rules may read the other columns too.
            scale : bool, default=True
                Whether to standardise the numbers that a network reads.
            concepts : sequence of str, default=()
                The names of yes-or-no concepts that a network predicts, for the rules to read.

        Returns
        -------
        Knowledge
            The bound rules, which an injector takes along with a network.

        Raises
        ------
        InstilError
            If the rules name a column, category or class that the data lacks, `X` holds the
            target, or an option is unknown.
        """
        return self.bind_rows(X, y, **_checked(options))[0]

    def bind_rows(
        self,
        X: pd.DataFrame,
        y: ArrayLike | Target,
        *,
        classes: Sequence[Hashable] | None = None,
        task: str | None = None,
        inputs: Sequence[str] | None = None,
        scale: bool = True,
        concepts: Sequence[str] = (),
    ) -> tuple[Knowledge, Sample]:
        """Bind the rules as `bind` does, and also return the rows as arrays for a `Method`.

        Parameters
        ----------
        X : pandas.DataFrame
            The training rows, without the target.
        y : array-like of shape (rows,)
            Their labels.
        classes, task, inputs, scale, concepts : optional
            The options of `bind`.

        Returns
        -------
        knowledge : Knowledge
            The rules, tied to these columns and classes.
        sample : Sample
            The rows and their labels.
        """
        X = with_text_names(X)
        theory = self.for_table(X, y)
        program, source = theory.program, theory.source
        if inputs is not None:
            # A network reads its columns in the order in which they are listed.
            inputs = [inputs] if isinstance(inputs, str) else [*map(str, inputs)]
            X = X[[*dict.fromkeys([*(name for name in inputs if name in X), *X])]]
        is_centred = self.dialect == "towell"
        schema = declared_schema(program, source, X, concepts, is_centred, inputs or ())
        target = y if isinstance(y, Target) else infer_target(program, y, classes, task)
        if target.name in schema.sources and np.array_equal(X[target.name], np.asarray(y)):
            raise InstilError(
                f"X holds the target {target.name!r}, which a network would simply copy. "
                f"Pass X.drop(columns={target.name!r})."
            )
        if isinstance(y, pd.Series) and _is_shuffled(X.index, y.index):
            notify("X and y have the same index in different orders. Rows are paired by position.")
        circuit, schema = bind_program(program, source, schema, target)
        sample = Sample.of(X, [None] * len(X) if y is target else y, schema, target)
        if inputs is None:
            schema = schema.without_identifiers(sample.values, keep=circuit.columns)
        else:
            schema = schema.with_inputs(inputs)
        sample = replace(sample, schema=replace(schema.in_use(circuit.columns), scaled=scale))
        knowledge = Knowledge.fit(ExactReading(circuit), sample)
        if mistakes := contradictions(knowledge, sample.values):
            raise source.error(mistakes)
        return knowledge, sample

    def __str__(self) -> str:
        return "\n".join(map(str, (*self.program.directives, *self.clauses)))

    def _repr_html_(self) -> str:
        return theory_html(repr(self)[1:-1], self.program, self.source)

    def __repr__(self) -> str:
        return f"<Theory of {len(self.clauses)} clauses from {self.source.name}>"


NO_RULES = Theory(Source(""), SyntaxTree(()))


def _checked(options: BindingOptions) -> BindingOptions:
    for name in options:
        look_up("option", name, BINDING_OPTIONS)
    return options


def _is_shuffled(one: pd.Index, other: pd.Index) -> bool:
    return len(one) == len(other) and not one.equals(other) and bool(one.isin(other).all())
