"""The report: one HTML file that opens offline, and its figures as SVG files."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import jinja2
import numpy as np

from instil.errors import InstilError
from instil.io.writing import write_atomically
from instil.report.captions import Caption, caption, method_caption
from instil.report.drawing import lay_out
from instil.report.findings import (
    Findings,
    ScoreRow,
    cost_rows,
    rule_rows,
    score_heading,
    score_rows,
)
from instil.report.latex import gains_table
from instil.report.palette import Look, looks
from instil.report.worth import size_rows, statement_rows
from instil.robustness.grids import Grid, grids
from instil.robustness.plain_words import method_words
from instil.robustness.runs import BASELINE, CLEAN
from instil.robustness.wording import joined, metric_words


@dataclass(frozen=True)
class _Picture:
    name: str
    svg: str
    caption: str

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


@dataclass(frozen=True)
class _Section:
    dataset: str
    caption: Caption
    pictures: list[_Picture]
    rows: list[ScoreRow]


def write_report(findings: Findings, folder: str | PathLike[str]) -> Path:
    """Write `report.html`, `gains.tex` and `figures/*.svg`, and return the page's path."""
    method_looks, rows = looks(findings.scores["method"]), score_rows(findings)
    sections, stems = [], set[str]()
    for grid in grids(findings.runs, findings.metric):
        stems.add(stem := _file_stem(grid, stems))
        pictures = list(_pictures(grid, stem, findings, method_looks))
        its_rows = rows[grid.dataset, grid.degradation]
        sections.append(_Section(grid.dataset, caption(grid.degradation), pictures, its_rows))

    learning, drawing = list(_learning(findings, method_looks)), list(_drawing(findings))
    page, figures = Path(folder, "report.html"), Path(folder, "figures")
    latex = gains_table(findings.scores)
    pictures = [*(each for section in sections for each in section.pictures), *learning, *drawing]
    pictures += (calibration := list(_calibration(findings, method_looks)))
    files = {figures / picture.name: picture.svg for picture in pictures}
    files |= {Path(folder, "gains.tex"): latex} if latex else {}
    files[page] = _render(
        findings,
        sections=sections,
        looks=method_looks,
        learning=learning,
        drawing=drawing,
        calibration=calibration,
        latex=latex,
    )
    try:
        figures.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InstilError(
            f"Cannot write the report to {str(folder)!r}: {error.strerror}. Choose another folder."
        ) from error
    for path, text in files.items():
        write_atomically(path, text.encode())
    return page


def _pictures(
    grid: Grid, stem: str, findings: Findings, method_looks: dict[str, Look]
) -> Iterator[_Picture]:
    if grid.degradation == CLEAN:
        return
    # Matplotlib is slow to import, and nothing else needs it.
    from instil.report.figures import magnitude_figure, metric_figure

    bands = " Bands are 95% intervals." if grid.clean.shape[1] > 1 else ""
    yield _Picture(
        f"{stem}-metric.svg",
        metric_figure(grid, findings.metric, findings.test_to_train, method_looks),
        f"Mean {metric_words(findings.metric)} on clean test rows at each level; "
        f"{'higher' if findings.metric.higher_is_better else 'lower'} is better.{bands}",
    )
    weights = grid.magnitudes.mean(axis=1)
    if not np.isnan(weights).all():
        text = "How far each level moves the training data."
        if len(weights) > 1 and weights.sum() > 0:
            text += (
                f" Level {grid.levels[weights.argmax()]:g} carries "
                f"{weights.max() / weights.sum():.0%} of the weight in robustness and gain."
            )
        yield _Picture(f"{stem}-magnitude.svg", magnitude_figure(grid), text)


def _learning(findings: Findings, method_looks: dict[str, Look]) -> Iterator[_Picture]:
    captions = {
        "rows": "against the rows that drop leaves for training",
        "steps": "as training on clean rows goes on",
    }
    for against, points in () if findings.curves is None else findings.curves.groupby("against"):
        from instil.report.figures import learning_figure

        yield _Picture(
            f"learning-{against}.svg",
            learning_figure(
                points, against, findings.metric, looks(points["method"]) | method_looks
            ),
            f"Mean {metric_words(findings.metric)} {captions[against]}. The dotted line is where "
            f"{BASELINE} ends.",
        )


def _calibration(findings: Findings, method_looks: dict[str, Look]) -> Iterator[_Picture]:
    if found := findings.calibration:
        from instil.report.calibration_figure import calibration_figure

        of = "the predicted class" if found["class"] is None else f"the class {found['class']!r}"
        yield _Picture(
            "calibration.svg",
            calibration_figure(found["points"], looks(found["points"]) | method_looks),
            f"How often test rows had {of}, against the probability that they were given of it.",
        )


def _drawing(findings: Findings) -> Iterator[_Picture]:
    if findings.structure:
        yield _Picture(
            "structure.svg",
            _template("structure.svg").render(lay_out(findings.structure)),
            "What rests on what: columns on the left, then helpers, then conclusions. A dashed "
            "line is a helper or class that is used negated.",
        )


def _file_stem(grid: Grid, taken: set[str]) -> str:
    """A name that every file system accepts and keeps apart from those taken."""
    stem = "-".join(
        re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or fallback
        for name, fallback in ((grid.dataset, "dataset"), (grid.degradation, "degradation"))
    )
    candidates = (stem, *(f"{stem}-{number + 2}" for number in range(len(taken))))
    return next(candidate for candidate in candidates if candidate not in taken)


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("instil.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)


def _render(findings: Findings, **parts: object) -> str:
    return _template("report.html").render(
        **parts,
        findings=findings,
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
