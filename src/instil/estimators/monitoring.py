"""Compares new rows with a model's profile of its training rows."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.data.schema import Kind
from instil.errors import InstilError
from instil.estimators.comparison_html import comparison_html
from instil.estimators.decisions import decide
from instil.estimators.measures import Key, Mean
from instil.estimators.profile import (
    Profile,
    answers,
    of_answers,
    of_cells,
    of_errors,
    of_labels,
    of_rules,
)
from instil.estimators.shift_wording import Wording
from instil.knowledge.knowledge import Knowledge
from instil.methods.predictor import Predictor

_FEW_ROWS = 30
_MOST_BINS, _ROWS_PER_BIN = 10, 20
_OF_MARKS = ("at most", "below")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    rows: int
    training_rows: int
    shifts: list[str]
    """A sentence or two on each clear shift, with the columns first."""
    notes: list[str]
    figures: pd.DataFrame
    """Has the columns measure, subject, detail, training, new and shifted."""
    calibration: pd.DataFrame
    """Has the columns rows, predicted and observed, for bins of labelled rows by prediction."""
    calibrated: str
    """What the calibration is of, in words."""
    _knowledge: Knowledge
    """For the display, which writes dates as dates."""

    @property
    def shifted(self) -> bool:
        return bool(self.shifts)

    def to_dict(self) -> dict[str, Any]:
        tables = {
            name: json.loads(getattr(self, name).to_json(orient="records", double_precision=15))
            for name in ("figures", "calibration")
        }
        public = {name: each for name, each in vars(self).items() if name != "_knowledge"}
        return {"shifted": self.shifted} | public | tables

    @property
    def _lead(self) -> str:
        verdict = "have clearly shifted" if self.shifted else "show no clear shift"
        return f"The new rows ({self.rows:,}) {verdict} from training ({self.training_rows:,})."

    def _repr_html_(self) -> str:
        return comparison_html(self._lead, self)

    def __repr__(self) -> str:
        return "\n".join([self._lead, *(f"- {each}" for each in self.shifts), *self.notes])


def compare(
    profile: Profile | None,
    predictor: Predictor,
    costs: np.ndarray | None,
    table: pd.DataFrame,
    y: Any,
) -> Comparison:
    # SciPy's statistics take as long to import as pandas does.
    from instil.estimators.shifts import clear_shifts

    if profile is None:
        raise InstilError(
            "This model was saved by an earlier Instil, which kept no profile of the training "
            "rows. Fit it again to compare new rows with them. It still predicts as it did."
        )
    if not len(table):
        raise InstilError("The table has no rows to compare.")
    knowledge, before = predictor.knowledge, profile.means
    sample = Sample.of(
        table, [None] * len(table) if y is None else y, knowledge.schema, knowledge.target
    )
    values, given = sample.values, answers(predictor, sample.values)
    after = dict(of_cells(knowledge, values, profile.marks))
    after |= of_rules(knowledge, values)
    after |= of_answers(knowledge, given)
    is_answered = np.isfinite(given).all(axis=1)
    scored, given = sample.take(sample.labelled & is_answered), given[sample.labelled & is_answered]
    if sample.labelled.any():
        after |= of_labels(knowledge, sample.labels[sample.labelled])
        usual = before[Key("RMSE")].value if Key("RMSE") in before else None
        after |= of_errors(knowledge, given, scored.labels, usual)
    if len(scored) and costs is not None:
        after |= _of_decisions(predictor, costs, scored)

    # Dates and ids always drift, so only their missing cells are tested.
    clustering = profile.clustering
    moving = {c.name for c in knowledge.schema.columns if c.kind is Kind.DATE} | {clustering.column}
    tested = {k: v for k, v in after.items() if k.subject not in moving or k.measure == "missing"}
    shifts = clear_shifts(clustering.discounted(before), clustering.discounted(tested, table))
    wording = Wording(knowledge, profile, after, table, values)
    notes = list(wording.notes(shifts))
    if unanswered := np.count_nonzero(~is_answered):
        notes.append(f"The model has no answer for {unanswered:,} of the rows. predict says why.")
    if len(table) < _FEW_ROWS:
        notes.append("With so few rows, only a large shift can be detected.")
    figures = [
        *_ranges(profile, sample, {key.subject for key in shifts if key.measure in _OF_MARKS}),
        *(
            (*key, before[key].value if key in before else np.nan, mean.value, key in shifts)
            for key, mean in after.items()
            if key.measure not in _OF_MARKS and (key.measure != "category" or key in before)
        ),
    ]
    names = ["measure", "subject", "detail", "training", "new", "shifted"]
    shown = pd.DataFrame(figures, columns=names)
    shown["detail"] = [wording.detail(Key(*each[:3])) for each in figures]
    classes = knowledge.target.names
    second = before.get(Key("label share", "", classes[1])) if classes else None
    code = knowledge.target.of_interest(second.value) if second else 0
    of = "the likeliest class" if code is None else repr(classes[code]) if classes else "the number"
    calibration, found = _calibration(given, scored, code), wording.shifts(shifts)
    return Comparison(len(table), profile.rows, found, notes, shown, calibration, of, knowledge)


def _of_decisions(predictor: Predictor, costs: np.ndarray, sample: Sample) -> dict[Key, Mean]:
    free = predictor.free_outputs(sample.values)
    final = predictor.knowledge.constraints.enforce(free, sample.values)
    is_right = decide(sample.target, costs, free, final) == sample.labels
    return {Key("accuracy of decisions"): Mean(float(is_right.mean()), len(sample))}


def _ranges(profile: Profile, sample: Sample, moved: set[str]) -> Iterator[tuple[Any, ...]]:
    for name, cells in zip(sample.schema.names, sample.values.T, strict=True):
        if (marks := profile.marks.get(name)) and not np.isnan(cells).all():
            tail = 0.5 / len(marks)
            was, now = np.quantile(marks, [0, 0.5, 1]), np.nanquantile(cells, [tail, 0.5, 1 - tail])
            for measure, old, new in zip(("low", "median", "high"), was, now, strict=True):
                yield measure, name, None, old, new, name in moved


def _calibration(given: np.ndarray, sample: Sample, code: int | None) -> pd.DataFrame:
    """Tabulate the calibration of the number, of the class `code`, or of the likeliest class."""
    labels = sample.labels
    if code is None:
        predicted, observed = given.max(axis=1), given.argmax(axis=1) == labels
    else:
        predicted, observed = given[:, code], labels if sample.target.is_numeric else labels == code
    bins = int(np.clip(len(labels) // _ROWS_PER_BIN, 1, _MOST_BINS))
    # Equal predictions share a bin, or the order of the rows would show as miscalibration.
    places = (pd.Series(predicted).rank(method="min") - 1) * bins // max(len(labels), 1)
    grouped = pd.DataFrame({"predicted": predicted, "observed": observed * 1.0}).groupby(places)
    return pd.concat([grouped.size().rename("rows"), grouped.mean()], axis=1).reset_index(drop=True)
