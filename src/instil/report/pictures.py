"""Which figures a report has, with their names and captions. Each is drawn when it is needed."""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from instil.report.calibration_figure import calibration_figure
from instil.report.canvas import rendered
from instil.report.drawing import lay_out
from instil.report.figures import learning_figure, magnitude_figure, metric_figure
from instil.report.findings import Findings
from instil.report.palette import Look, looks
from instil.report.structure_figure import structure_figure
from instil.report.templating import template
from instil.robustness.grids import Grid, grids
from instil.robustness.runs import BASELINE, CLEAN
from instil.robustness.wording import metric_words


@dataclass(frozen=True)
class Picture:
    name: str
    draw: Callable[[], Figure]
    caption: str
    own_svg: str = ""
    """SVG text to use in place of Matplotlib's, which is slower to make."""

    @cached_property
    def svg(self) -> bytes:
        return self.own_svg.encode() or rendered(self.draw(), "svg")

    @property
    def pdf(self) -> bytes:
        return rendered(self.draw(), "pdf")

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


class Pictures(NamedTuple):
    degraded: dict[tuple[str, str], list[Picture]]
    """For each dataset and degradation, the metric and then the magnitude."""
    calibration: list[Picture]
    learning: list[Picture]
    drawing: list[Picture]

    @classmethod
    def of(cls, findings: Findings) -> "Pictures":
        method_looks, degraded, stems = looks(findings.scores["method"]), {}, set[str]()
        for grid in grids(findings.runs, findings.metric):
            stems.add(stem := _file_stem(grid, stems))
            found = _degraded(grid, stem, findings, method_looks)
            degraded[grid.dataset, grid.degradation] = list(found)
        calibration, learning = (each(findings, method_looks) for each in (_calibration, _learning))
        return cls(degraded, list(calibration), list(learning), list(_drawing(findings)))

    def all(self) -> list[Picture]:
        groups = *self.degraded.values(), self.calibration, self.learning, self.drawing
        return [picture for group in groups for picture in group]


def _degraded(
    grid: Grid, stem: str, findings: Findings, method_looks: dict[str, Look]
) -> Iterator[Picture]:
    if grid.degradation == CLEAN:
        return
    bands = " Bands are 95% intervals." if grid.clean.shape[1] > 1 else ""
    yield Picture(
        f"{stem}-metric",
        partial(metric_figure, grid, findings.metric, findings.test_to_train, method_looks),
        f"Mean {metric_words(findings.metric)} on clean test rows at each level; "
        f"{'higher' if findings.metric.higher_is_better else 'lower'} is better.{bands}",
    )
    weights = grid.magnitudes.mean(axis=1)
    if not np.isnan(weights).all():
        text = "How much each level changes the training data."
        if len(weights) > 1 and weights.sum() > 0:
            text += (
                f" Level {grid.levels[weights.argmax()]:g} carries "
                f"{weights.max() / weights.sum():.0%} of the weight in robustness and gain."
            )
        yield Picture(f"{stem}-magnitude", partial(magnitude_figure, grid), text)


def _learning(findings: Findings, method_looks: dict[str, Look]) -> Iterator[Picture]:
    captions = {
        "rows": "for each number of training rows",
        "steps": "during training on clean rows",
    }
    for against, points in () if findings.curves is None else findings.curves.groupby("against"):
        its_looks = looks(points["method"]) | method_looks
        # The legend keeps the order of the other figures.
        its_looks = {method: its_looks[method] for method in findings.scores["method"]} | its_looks
        yield Picture(
            f"learning-{against}",
            partial(learning_figure, points, against, findings.metric, its_looks),
            f"Mean {metric_words(findings.metric)} {captions[against]}. The grey dotted line is "
            f"the final score of {BASELINE}.",
        )


def _calibration(findings: Findings, method_looks: dict[str, Look]) -> Iterator[Picture]:
    if found := findings.calibration:
        of = "the predicted class" if found["class"] is None else f"the class {found['class']!r}"
        yield Picture(
            "calibration",
            partial(calibration_figure, found["points"], looks(found["points"]) | method_looks),
            f"How often test rows had {of}, against its predicted probability.",
        )


def _drawing(findings: Findings) -> Iterator[Picture]:
    if findings.structure:
        yield Picture(
            "structure",
            partial(structure_figure, findings.structure),
            "How the rules depend on each other: columns are on the left, then helpers, then "
            "conclusions. A dashed line means that a helper or class is used negated.",
            template("structure.svg").render(lay_out(findings.structure)),
        )


def _file_stem(grid: Grid, taken: set[str]) -> str:
    """A file name that every file system accepts, and that differs from those already taken."""
    stem = "-".join(
        re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or fallback
        for name, fallback in ((grid.dataset, "dataset"), (grid.degradation, "degradation"))
    )
    candidates = (stem, *(f"{stem}-{number + 2}" for number in range(len(taken))))
    return next(candidate for candidate in candidates if candidate not in taken)
