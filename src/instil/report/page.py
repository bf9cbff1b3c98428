"""The report: one HTML file that opens offline, with its figures and LaTeX tables as files."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from instil.errors import InstilError
from instil.io.writing import write_atomically
from instil.report.captions import Caption, caption, method_caption
from instil.report.findings import (
    Findings,
    ScoreRow,
    cost_rows,
    rule_rows,
    score_heading,
    score_rows,
)
from instil.report.latex import latex_tables
from instil.report.palette import looks
from instil.report.templating import template
from instil.report.worth import size_rows, statement_rows
from instil.robustness.plain_words import method_words
from instil.robustness.wording import joined, metric_words

if TYPE_CHECKING:
    from instil.report.pictures import Picture


@dataclass(frozen=True)
class _Section:
    dataset: str
    caption: Caption
    pictures: "list[Picture]"
    rows: list[ScoreRow]


def write_report(findings: Findings, folder: str | PathLike[str], pdf: bool = False) -> Path:
    """Write `report.html`, `*.tex` and `figures/`, and return the page's path."""
    # Matplotlib is slow to import.
    from instil.report.pictures import Pictures

    pictures, rows = Pictures.of(findings), score_rows(findings)
    sections = [
        _Section(dataset, caption(degradation), its, rows[dataset, degradation])
        for (dataset, degradation), its in pictures.degraded.items()
    ]
    page, figures = Path(folder, "report.html"), Path(folder, "figures")
    latex = {name: text for name, text in latex_tables(findings).items() if text}
    files = {figures / f"{each.name}.svg": each.svg for each in pictures.all()}
    if pdf:
        files |= {figures / f"{each.name}.pdf": each.pdf for each in pictures.all()}
    files |= {Path(folder, f"{name}.tex"): text.encode() for name, text in latex.items()}
    files[page] = _render(findings, sections=sections, latex=latex, **pictures._asdict()).encode()
    try:
        figures.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InstilError(
            f"Cannot write the report to {str(folder)!r}: {error.strerror}. Choose another folder."
        ) from error
    for path, data in files.items():
        write_atomically(path, data)
    return page


def _render(findings: Findings, **parts: object) -> str:
    return template("report.html").render(
        **parts,
        findings=findings,
        looks=looks(findings.scores["method"]),
        sizes=size_rows(findings),
        statements=statement_rows(findings),
        method_words=method_words,
        datasets=joined(findings.scores["dataset"].unique()),
        metric=metric_words(findings.metric),
        methods={name: method_caption(name) for name in findings.scores["method"]},
        costs=[] if findings.costs is None else cost_rows(findings.costs),
        rule_score="" if findings.rules is None else score_heading(findings.rules),
        rules=[] if findings.rules is None else rule_rows(findings.rules),
    )
