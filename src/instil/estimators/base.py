"""What the classifier and the regressor share."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, is_dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_random_state

from instil.data.parting import Parting, named_like_subjects, notify_of_subjects
from instil.data.sample import Sample
from instil.data.target import Target
from instil.engine.settings import SETTINGS, Network, Settings
from instil.errors import InstilError, listed, notify
from instil.estimators.absent import AbsentEstimator
from instil.estimators.contributions import contribution_table
from instil.estimators.explanations import explain
from instil.estimators.frames import Table, as_fitted, as_labels, as_theory, learn_columns
from instil.estimators.model_file import write_model
from instil.estimators.monitoring import Comparison, compare
from instil.estimators.profile import Profile
from instil.estimators.tags import TableEstimator
from instil.estimators.weights import counted_rows
from instil.estimators.wrappers import Enclosure, check_not_imputed
from instil.knowledge.circuit.logics import Logic
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.parted import parted
from instil.knowledge.privacy import withheld
from instil.knowledge.theory import Theory
from instil.methods.audit import Audit
from instil.methods.catalogue import MethodLike, as_method
from instil.methods.fitting import fit_and_audit
from instil.methods.interface import Method

_WARNINGS_SHOWN = 8
_ROWS_TO_COMPARE = 10_000


@dataclass(eq=False, repr=False)
class RuleEstimator(TableEstimator):
    theory: Theory | str | os.PathLike[str] | None = None
    _: KW_ONLY
    method: "MethodLike" = "anchor"
    estimator: BaseEstimator | None = None
    logic: str | Logic = "godel"
    columns: Sequence[str] | None = None
    network: "Network | None" = None
    inputs: Sequence[str] | None = None
    scale: bool = True
    concepts: Sequence[str] = ()
    hidden: Sequence[int] | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    device: str = "cpu"
    random_state: int | np.random.RandomState | None = None

    _task: ClassVar[str]
    _enclosure = Enclosure()
    # Without this, a search that routes groups to its splitter raises an error about fit.
    __metadata_request__fit: ClassVar = {"groups": False}

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: str | ArrayLike | None = None,
        time: str | ArrayLike | None = None,
    ) -> Self:
        """Learn from a table and the rules.

        Parameters
        ----------
        X : pandas.DataFrame or array-like
            The table, without the target. A Polars frame works too.
        y : array-like of shape (rows,)
            The labels. A row whose label is missing is unlabelled: KILL learns from it, and the
            other built-in methods leave it out.
        sample_weight : array-like of shape (rows,), optional
            How much each row counts. A small whole weight counts as that many copies of the row.
        groups : str or array-like of shape (rows,), optional
            Each row's subject, such as a patient, or the name of the column that holds it, which is
            then not a feature. Tuning holds out whole subjects. Pass False if the rows are
            independent.
        time : str or array-like of shape (rows,), optional
            Each row's date or other time, or the column that holds it. Networks are tuned on the
            latest rows, and Anchor's trees on whole spans of time.

        Returns
        -------
        self
            The fitted estimator.
        """
        own = getattr(self.method, "estimator", None) if self.estimator is None else self.estimator
        if isinstance(own, AbsentEstimator):
            # Raise before the loaded model is changed.
            own.fit()
        self.__dict__.pop("predictor_", None)
        theory, method = as_theory(self.theory), self._method()
        labels, table = as_labels(y, self), learn_columns(self, X)
        if not isinstance(y, pd.Series | pd.DataFrame) and len(labels) == len(table):
            labels.index = table.index
        parting = Parting.of(table, groups, time)
        if groups is None:
            notify_of_subjects(table)
        index, rows, weights = table.index, np.arange(len(table)), np.ones(len(table))
        if sample_weight is not None and len(labels) == len(table):
            rows, weights = counted_rows(sample_weight, len(table))
            table, labels = table.iloc[np.unique(rows)], labels.iloc[np.unique(rows)]
        labels = self._decoded(labels, theory)
        theory = theory.for_table(table, labels)
        knowledge, sample = theory.bind_rows(
            table,
            labels,
            classes=self._declared_classes(labels),
            task=self._task,
            inputs=self.inputs,
            scale=self.scale,
            concepts=self.concepts,
        )
        knowledge, sample = parted(knowledge, sample, parting, np.unique(rows))
        for ignored in set(table.columns) - knowledge.schema.sources.keys():
            self.formats_.pop(ignored, None)
        self._enclosure.check(knowledge, table)
        if self._enclosure.given:
            self._enclosure = self._enclosure._replace(given=())
        typed = [name for name, dtype in table.dtypes.items() if dtype == "category"]
        sample = withheld(sample, knowledge.circuit, reads_inputs=method.reads_inputs, typed=typed)
        if about := knowledge.constraints.about_new_categories(sample.values):
            notify(f"The model keeps no text that few rows share. {about}")
        sample = sample.take(np.unique(rows, return_inverse=True)[1])
        if (labelled := np.count_nonzero(sample.labelled)) < 2:
            raise InstilError(
                f"Fitting needs two labelled rows or more, and got {labelled} sample(s)."
            )
        _notify_of_clash(knowledge, sample)
        self._costs_for(knowledge.target)  # A mistake in them shows before training.
        weights = weights * self._class_weights(sample)
        sample = replace(sample, weights=weights if np.ptp(weights) else None)
        self.settings_ = Settings.suited_to(len(sample)).changed(self._training_settings())
        if unmet := method.unmet(knowledge, self.settings_):
            mend = "Use the default method, 'anchor', with no network of your own"
            if self.estimator is not None:
                mend = "Use an estimator that takes monotone constraints, such as LightGBM's"
            who = "This method" if self.estimator is None else type(self.estimator).__name__
            raise InstilError(
                f"{who} cannot honour line {unmet[0].line}:\n    {unmet[0]}\n{mend}, or remove "
                "that line."
            )
        predictor, found = fit_and_audit(
            method, knowledge, sample, self.settings_, self._seed(), index, rows
        )
        if predictor is None:
            raise InstilError("Training diverged. Lower learning_rate, or look for extreme cells.")
        once = sample.take(np.unique(rows, return_index=True)[1])
        if once.has_subjects:
            parting = parting._replace(subjects=once.groups)
        else:
            parting = Parting.of(table, next(iter(named_like_subjects(table)), None), None)
        self.profile_: Profile | None = Profile.of(
            predictor, once, found.held_out if found else None, parting
        )
        self.theory_, self.predictor_ = theory, predictor
        self._learned(found)
        return self

    def _method(self) -> Method:
        method = as_method(self.method, self.logic)
        if self.estimator is None:
            return method
        if not (is_dataclass(method) and method.audits and hasattr(method, "estimator")):
            raise InstilError("Only Anchor takes estimator=. Leave method= at its default.")
        return replace(method, estimator=self.estimator)

    def _learned(self, found: Audit | None) -> None:
        for name in ("wrong_label_share_", "denoised_", "suspects_", "trust_"):
            self.__dict__.pop(name, None)
        if found:
            self.wrong_label_share_, self.trust_ = found.wrong_share, found.trust
            self.suspects_, self.denoised_ = found.suspects, not found.is_upper_bound
            if warnings := list(found.warnings()):
                more = len(warnings) - _WARNINGS_SHOWN
                notify(
                    "\n".join(warnings[:_WARNINGS_SHOWN] + [f"... and {more} more."] * (more > 0))
                )

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including a method's own options, such as `method__weight`."""
        if hasattr(params.get("method", self.method), "get_params"):
            return super().set_params(**params)
        options = {k.removeprefix("method__"): params.pop(k) for k in [*params] if "method__" in k}
        super().set_params(**params)
        if options:
            if not is_dataclass(self.method) or isinstance(self.method, type):
                raise InstilError(
                    "To set method__..., give the method as a dataclass, such as instil.KILL()."
                )
            self.method = replace(self.method, **options)
        return self

    def _training_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS if getattr(self, name) is not None}

    def __sklearn_clone__(self) -> Self:
        """Clone the estimator, and record the wrappers around it for any worker process."""
        clone = super().__sklearn_clone__()
        if any(enclosure := self._enclosure.extended()):
            clone._enclosure = enclosure
        return clone

    def _decoded(self, labels: pd.Series, theory: Theory) -> pd.Series:
        return labels

    def _declared_classes(self, labels: pd.Series) -> Sequence[Any] | None:
        return None

    def _class_weights(self, sample: Sample) -> np.ndarray | float:
        return 1.0

    def _costs_for(self, target: Target) -> np.ndarray | None:
        return None

    @property
    def error_costs(self) -> np.ndarray | None:
        return self._costs_for(self.knowledge_.target)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral) and int(self.random_state) >= 0:
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    @property
    def knowledge_(self) -> Knowledge:
        return self.predictor_.knowledge

    @property
    def estimator_(self) -> Any:
        fitted: list[Any] = getattr(self.predictor_, "fitted_estimators", list)()
        if not fitted:
            raise AttributeError("estimator_ needs a fit with estimator=. A model file lacks it.")
        return fitted if len(fitted) > 1 else fitted[0]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def coded(self, X: Any) -> tuple[pd.DataFrame, np.ndarray]:
        check_is_fitted(self)
        table = as_fitted(self, X)
        values = self.knowledge_.schema.values(table)
        _notify_of_far_cells(self.knowledge_, values)
        return table, values

    def _outputs(self, X: Any) -> np.ndarray:
        return self.free_and_final(X)[1]

    def free_and_final(self, X: Any, constrained: bool = True) -> tuple[np.ndarray, np.ndarray]:
        table, values = self.coded(X)
        check_not_imputed(self.knowledge_, table)
        free = self.predictor_.free_outputs(values)
        outputs = self.knowledge_.constraints.enforce(free, values) if constrained else free
        if about := self.knowledge_.constraints.about_new_categories(values):
            notify(about)
        if len(broken := np.flatnonzero(np.isnan(outputs).any(axis=1))):
            raise InstilError(
                f"The model gives no number for row {broken[0] + 1}. Check its cells."
            )
        return free, outputs

    def explain(self, X: Table) -> pd.DataFrame:
        """Give the reasons for each row's prediction.

        Parameters
        ----------
        X : pandas.DataFrame or array-like
            The rows. A frame's columns are found by name, and extra ones are ignored.

        Returns
        -------
        pandas.DataFrame
            For each row: the prediction, what the rules and the model each say alone, the rules
            that fired, nearly did or lacked a cell, any constraint that changed the answer, and
            the largest parts of the score.
        """
        table, values = self.coded(X)
        return explain(self.predictor_, values, self.error_costs).set_axis(table.index)

    def check(self, X: Table, y: ArrayLike | None = None) -> Comparison:
        """Compare new rows with those of training, and name any clear shift.

        Parameters
        ----------
        X : pandas.DataFrame or array-like
            The rows. A frame's columns are found by name, and extra ones are ignored.
        y : array-like of shape (rows,), optional
            Their labels, some of which may be missing.

        Returns
        -------
        Comparison
            It prints as sentences. It has `shifted`, the lists `shifts` and `notes`, the tables
            `figures` and `calibration`, and `to_dict()`.
        """
        check_is_fitted(self)
        return compare(self.profile_, self.predictor_, self.error_costs, as_fitted(self, X), y)

    def contributions(self, X: Table, label: Hashable | None = None) -> pd.DataFrame:
        """Split each row's score among the rules and the columns.

        The score is the predicted number or, for classes, the log-odds of one class against the
        others. It is taken before constraints.

        Parameters
        ----------
        X : pandas.DataFrame or array-like
            The rows. A frame's columns are found by name, and extra ones are ignored.
        label : class label, optional
            The class to score. By default it is the second of two, as in `predict_proba`, and
            among more classes each row's likeliest.

        Returns
        -------
        pandas.DataFrame
            `table["base"]` is the score of a typical training row. `table["rule"]` has a column
            for each rule, and `table["column"]` one for each of the table's. In every row,
            these add up to `table["score"]`.
        """
        (table, values), target = self.coded(X), self.knowledge_.target
        if label is not None and target.is_numeric:
            raise InstilError("A regression has no classes. Drop label=.")
        if label is not None or target.outputs == 2:
            labels = np.full(len(values), 1 if label is None else target.codes([label])[0])
        else:
            labels = self.predictor_.free_outputs(values).argmax(axis=1)
        return contribution_table(self.predictor_, values, labels).set_axis(table.index)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `instil.load` reads in this version and every later one.

        Parameters
        ----------
        path : str or path-like
            The file to write. It replaces an old one whole or not at all.
        """
        check_is_fitted(self)
        write_model(self, path)

    def export(self, path: str | os.PathLike[str], *, unconstrained: bool = False) -> None:
        """Write an ONNX model, with the rules, the encoding and the constraints in it.

        Parameters
        ----------
        path : str or path-like
            The file to write. It replaces an old one whole or not at all.
        unconstrained : bool, default False
            Whether to add an output with the probabilities or numbers before constraints.
        """
        check_is_fitted(self)
        from instil.estimators.onnx_file import write_onnx

        write_onnx(self.predictor_, path, self.error_costs, unconstrained)


def _notify_of_far_cells(knowledge: Knowledge, values: np.ndarray) -> None:
    encoder = knowledge.encoder
    numbers = values[:, encoder.numeric]
    is_far = (numbers < encoder.lowest) | (numbers > encoder.highest)
    if is_far.any():
        names = [knowledge.schema.names[column] for column in encoder.numeric[is_far.any(axis=0)]]
        rows = np.flatnonzero(is_far.any(axis=1))
        more = f" and {len(rows) - 1:,} more" * (len(rows) > 1)
        notify(
            f"Cells of {listed(names)} lie far outside the usual range of the training rows, in "
            f"row {rows[0] + 1}{more}, counting from 1. The model limits their effect, but rules "
            "read them as they are. Check their unit, and blank any code for a missing cell."
        )


def _notify_of_clash(knowledge: Knowledge, sample: Sample) -> None:
    """Most labels against a constraint usually means that a step before changed the units."""
    if knowledge.constraints.each:
        known = sample.take(np.flatnonzero(sample.labelled)[:_ROWS_TO_COMPARE])
        shares = knowledge.constraints.broken(known.values, known.labels).mean(axis=1)
        for constraint, share in zip(knowledge.constraints.each, shares, strict=True):
            if share > 0.25:
                notify(
                    f"The constraint on line {constraint.clause.line} forbids {share:.0%} of the "
                    "labels. Check it, and that X and y are in the units that the rules use."
                )
