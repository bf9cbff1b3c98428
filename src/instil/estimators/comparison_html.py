"""The notebook display of a comparison between new rows and the training rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from instil.data.schema import Kind
from instil.io import html
from instil.knowledge.analysis.rule_terms import cell_text

if TYPE_CHECKING:
    from instil.estimators.monitoring import Comparison

_OF_CELLS = ("missing", "new categories", "far cells")
_OF_RANGES = ("low", "median", "high")


def comparison_html(lead: str, found: "Comparison") -> str:
    return html.fragment(
        html.heading(lead),
        html.paragraphs(*found.shifts, *found.notes),
        html.table(_figures(found)),
        *_calibration(found),
    )


def _figures(found: "Comparison") -> Iterator[dict[str, str]]:
    """Yield the table's rows, shifted ones first. Cell counts that are zero are left out."""
    columns = {each.name: each for each in found._knowledge.schema.columns}

    def shown(name: str, measure: str, number: float) -> str:
        if measure in _OF_RANGES and columns[name].kind is not Kind.NUMBER:
            return cell_text(columns[name], round(number))
        return "–" if number != number else f"{number:.4g}"

    figures = found.figures.sort_values("shifted", ascending=False, kind="stable")
    for measure, subject, detail, old, new, shifted in figures.itertuples(index=False):
        if shifted or not (measure == "category" or (measure in _OF_CELLS and not (old or new))):
            yield {
                "Subject": subject or "",
                "Measure": f"{measure}: {detail}" if detail else measure,
                "Training": shown(subject, measure, old),
                "New": shown(subject, measure, new),
                "Finding": "shifted" * shifted,
            }


def _calibration(found: "Comparison") -> Iterator[str]:
    names = found._knowledge.target.names

    def shown(number: float) -> str:
        return html.bar(number, f"{number:.1%}") if names else f"{number:.4g}"

    if len(found.calibration):
        yield html.heading(f"Calibration of {found.calibrated}")
        yield html.table(
            {"Rows": f"{rows:,}", "Predicted": shown(predicted), "Observed": shown(observed)}
            for rows, predicted, observed in found.calibration.itertuples(index=False)
        )
