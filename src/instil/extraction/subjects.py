"""The source of an extraction: a model's predictions, or a table's labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from instil.data.cells import as_pandas
from instil.data.sample import Sample, mixed_rows
from instil.data.schema import Schema
from instil.data.sequences import is_aligned_dna
from instil.data.target import ClassTarget, NumberTarget
from instil.errors import InstilError, listed, notify
from instil.estimators.decisions import decide
from instil.estimators.frames import as_frame, as_theory, has_names
from instil.knowledge.compiler.clauses import compile_program
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.privacy import withheld
from instil.knowledge.theory import NO_RULES
from instil.language.syntax import Name, SequenceDirective, SyntaxTree
from instil.methods.predictor import Predictor

_ENOUGH_ROWS, _MOST_ROWS = 12_000, 60_000
_LEAST_ROWS, _MADE_PER_ROW = 8, 60
_SHARES_MIXED_IN = 0.05, 0.35
_MOST_CELLS = 6_000_000


class Evidence(NamedTuple):
    sample: Sample
    real: np.ndarray
    """Whether each row is one of the user's, and not synthetic."""


@dataclass(frozen=True, eq=False)
class Subject:
    sample: Sample
    """The user's rows, with the answers as their labels."""
    ask: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    """Predicts for synthetic rows. It also gets the real row that each cell was copied from."""
    predictor: Predictor | None = None

    @property
    def knowledge(self) -> Knowledge | None:
        return self.predictor.knowledge if self.predictor else None

    def evidence(self, rows: np.ndarray, random: np.random.Generator) -> Evidence:
        """These rows, plus synthetic ones that mix their cells and are labelled by the model."""
        sample, rows = self.sample, rows[:_MOST_ROWS]
        wanted = min(_ENOUGH_ROWS, _MOST_CELLS // sample.values.shape[1])
        count = min(wanted - len(rows), _MADE_PER_ROW * len(rows))
        if self.ask is None or count <= 0:
            return Evidence(
                replace(sample.take(rows), weights=np.ones(len(rows))), np.ones(len(rows), bool)
            )
        shares = random.uniform(*_SHARES_MIXED_IN, (count, 1))
        donors = rows[mixed_rows(len(rows), (count, sample.values.shape[1]), shares, random)]
        values = np.take_along_axis(sample.values, donors, axis=0)
        both = sample.take(rows).extended(values, self.ask(values, donors))
        both = both.take(both.labelled)
        real = np.arange(len(both)) < len(rows)
        # The real rows get at least a quarter of the weight, since fidelity is measured on real
        # rows.
        weights = np.where(real, max(1, count / 3 / len(rows)), 1.0)
        return Evidence(replace(both, weights=weights), real)


def unwrapped(model: Any) -> Any:
    """The Instil estimator inside a search or a one-step pipeline, or else the model itself."""
    inner = getattr(model, "best_estimator_", model)
    steps = [step for _, step in getattr(inner, "steps", ()) if step not in (None, "passthrough")]
    inner = unwrapped(steps[0]) if len(steps) == 1 else inner
    if hasattr(inner, "predictor_"):
        return inner
    is_estimator = hasattr(model, "get_params") and not isinstance(model, type)
    theories = (v for k, v in model.get_params().items() if "__theory" in k) if is_estimator else ()
    if any(clause.head is None for each in theories for clause in as_theory(each).clauses):
        notify(
            f"The constraints inside this {type(model).__name__} refer to the output of its other "
            "steps, so they are not copied, and the extracted rules may break them."
        )
    return model


def of_model(model: Any, X: Any) -> Subject:
    X = X.toarray() if hasattr(X, "toarray") else as_pandas(X)
    _check_enough(
        X.shape[0] if hasattr(X, "shape") else len(X) if isinstance(X, list) else 0, "rows"
    )
    if isinstance(getattr(model, "knowledge", None), Knowledge):
        from instil.methods.network_predictor import NetworkPredictor

        predictor = NetworkPredictor.of_copy(model)
        return _of_predictor(predictor, predictor.knowledge.schema.values(X))
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InstilError(
            f"Rules cannot be extracted from a {type(model).__name__}. Pass a fitted classifier "
            "or regressor, or a module that one of Instil's injectors returned."
        )
    if hasattr(model, "predictor_"):
        return _of_predictor(model.predictor_, model.coded(X)[1], model.error_costs)
    return _of_estimator(model, X)


def of_labels(X: Any, y: Any, task: str | None) -> Subject:
    table = as_frame(as_pandas(X), None, "draft")
    theory = replace(NO_RULES, program=SyntaxTree((), sequence=_sequence(table)))
    knowledge, sample = theory.bind_rows(table, y, task=task)
    _check_enough(int(sample.labelled.sum()), "labelled rows")
    return Subject(withheld(sample, knowledge.circuit))


def _check_enough(count: int, kind: str) -> None:
    if count < _LEAST_ROWS:
        raise InstilError(
            f"Extraction needs a table of {_LEAST_ROWS} {kind} or more, and got {count}."
        )


def _sequence(table: pd.DataFrame) -> SequenceDirective | None:
    dna = (name for name, cells in table.items() if is_aligned_dna(cells))
    return next((SequenceDirective(Name(name, quoted=True), 1) for name in dna), None)


def _of_predictor(
    predictor: Predictor, values: np.ndarray, costs: np.ndarray | None = None
) -> Subject:
    knowledge = predictor.knowledge

    def decided(values: np.ndarray) -> np.ndarray:
        free = predictor.free_outputs(values)
        return decide(knowledge.target, costs, free, knowledge.constraints.enforce(free, values))

    def ask(values: np.ndarray, _donors: np.ndarray) -> np.ndarray:
        answers = knowledge.target.codes([None] * len(values)).copy()
        possible = knowledge.constraints.allow_something(values)
        answers[possible] = decided(values[possible])
        return answers

    answers = decided(values)
    return Subject(Sample(knowledge.schema, knowledge.target, values, answers), ask, predictor)


def _of_estimator(model: Any, X: Any) -> Subject:
    from sklearn.exceptions import NotFittedError

    names = getattr(model, "feature_names_in_", None)
    table = as_frame(X, names, type(model).__name__)
    if names is not None:
        if absent := [name for name in names if name not in table.columns]:
            raise InstilError(
                f"The table lacks the column {listed(absent)}, which the model reads."
            )
        table = table[list(names)]
    takes_array = names is None and (hasattr(model, "n_features_in_") or not has_names(X))

    def predict(rows: pd.DataFrame) -> np.ndarray:
        return np.asarray(model.predict(rows.to_numpy() if takes_array else rows))

    try:
        answers = predict(table)
    except NotFittedError:
        raise InstilError(f"This {type(model).__name__} is not fitted. Call fit first.") from None
    if answers.size != len(table):
        raise InstilError("The model has several outputs. Extract from a model of each one.")
    classes = getattr(model, "classes_", None)
    is_numeric = classes is None and answers.dtype.kind == "f"
    answers = answers.ravel()
    target = (
        NumberTarget.of(answers)
        if is_numeric
        else ClassTarget.of(answers, None if classes is None else np.ravel(classes).tolist())
    )
    dna = _sequence(table)
    schema = Schema.infer(table, sequences={dna.column.text: dna.start} if dna else {})

    def ask(values: np.ndarray, donors: np.ndarray) -> np.ndarray:
        # The model gets cells of the very types that it got from the user.
        made = {
            name: schema.frame(values)[name].array
            if schema.columns[places[0]].sequence
            else table[name].array.take(donors[:, places[0]])
            for name, places in schema.sources.items()
        }
        return target.codes(predict(pd.DataFrame(made)).ravel())

    no_rules = compile_program(NO_RULES.program, NO_RULES.source, schema, target)
    return Subject(withheld(Sample.of(table, answers, schema, target), no_rules), ask)
