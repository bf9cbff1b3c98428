"""`instil check --model`."""

import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from instil.cli.data import load_rows_for
from instil.errors import InstilError, InstilNotice, notify, suggest
from instil.io.options import ReadOptions

if TYPE_CHECKING:
    from instil.estimators.monitoring import Comparison
    from instil.knowledge.knowledge import Knowledge

_OF_CELLS = ("missing", "new categories", "far cells")
_NOT_SHARES = ("low", "median", "high", "mean prediction", "mean label", "RMSE", "Brier score")
_IN_FULL = {
    "low": "low quantile",
    "high": "high quantile",
    "accuracy": "held-out accuracy of the likeliest class",
    "accuracy of decisions": "accuracy with the threshold or costs",
}


def check_against(
    model: Path, data: str, target: str | None, reading: ReadOptions, as_json: bool
) -> bool:
    """Print the comparison with training, and return whether the rows have clearly shifted."""
    from instil.estimators.loading import load_estimator

    fitted = load_estimator(model)
    name = target or fitted.knowledge_.target.name
    X = load_rows_for(fitted, data, reading, name)
    if target and target not in X.columns:
        raise InstilError(f"The table has no column {target!r}. {suggest(target, X.columns)}")
    with warnings.catch_warnings():
        # The comparison names new categories itself.
        warnings.filterwarnings("ignore", "A new category .*equals no known one", InstilNotice)
        found = fitted.check(X, X.get(name))
    if name not in X.columns:
        notify("No row has a label, so nothing is scored. --target names a column of labels.")
    if as_json:
        print(json.dumps(found.to_dict(), indent=2))
    else:
        _show(found, fitted.knowledge_)
    return found.shifted


def _show(found: "Comparison", knowledge: "Knowledge") -> None:
    from instil.data.schema import Kind
    from instil.knowledge.analysis.rule_terms import cell_text

    columns = {each.name: each for each in knowledge.schema.columns}

    def shown(name: str, measure: str, number: float) -> str:
        if measure in ("low", "median", "high") and columns[name].kind is not Kind.NUMBER:
            return cell_text(columns[name], round(number)).strip('"')
        is_share = measure not in _NOT_SHARES
        return "-" if number != number else f"{number:.1%}" if is_share else f"{number:.4g}"

    # Cell counts that are zero are left out here, but not in JSON.
    rows = [("", "Training", "New", "")]
    for measure, subject, detail, old, new, shifted in found.figures.itertuples(index=False):
        if shifted or not (measure == "category" or (measure in _OF_CELLS and not (old or new))):
            what = f"{subject} {_IN_FULL.get(measure, measure)}".lstrip()
            what += f" ({detail})" if detail and not subject.startswith("line ") else ""
            numbers = (shown(subject, measure, each) for each in (old, new))
            rows.append((what, *numbers, "shifted" * shifted))  # type: ignore[arg-type]
    width = max(len(row[0]) for row in rows)
    for what, old, new, mark in rows:
        print(f"{what:{width}}  {old:>10}  {new:>10}  {mark}".rstrip())
    if len(found.calibration):
        print(f"\nCalibration of {found.calibrated}:")
        print(found.calibration.to_string(index=False, float_format="{:.3g}".format))
    print(f"\n{found}")
