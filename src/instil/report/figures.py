"""The line charts, sized so that they can still be read on a phone."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from instil.report.canvas import ShownFigure, own_style
from instil.report.captions import caption, shortened
from instil.report.palette import Look
from instil.robustness.grids import Grid
from instil.robustness.inference import estimate_mean
from instil.robustness.metrics import Metric
from instil.robustness.runs import BASELINE
from instil.robustness.wording import metric_words

# Inches. Fixed margins take a fraction of the time that a layout engine does.
_WIDTH, _PLOT_HEIGHT = 4.6, 2.5
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.9, 0.12, 0.35, 0.58
_LEGEND_ROW = 0.22

# Characters.
_TITLE_LENGTH, _LABEL_LENGTH, _LEGEND_LENGTH, _LEGEND_KEY = 36, 32, 54, 7

_RANGE_FOR_LOG_SCALE = 300


class Curve(NamedTuple):
    """The metric against the level, with a 95% band."""

    levels: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def curves(grid: Grid, test_to_train: float) -> dict[str, Curve]:
    """Each method's curve through the runs that finished, from the clean ones at level 0."""
    levels, values = grid.levels, grid.degraded
    # A user's degradation may have its own meaning for level 0.
    if levels[0] > 0:
        levels, values = np.append(0, levels), np.hstack([grid.clean[:, None], values])
    by_method = {}
    for method, by_level in zip(grid.methods, values, strict=True):
        points = [estimate_mean(runs[~np.isnan(runs)], test_to_train) for runs in by_level]
        mean, low, high = np.transpose([(point.value, *point.interval) for point in points])
        by_method[method] = Curve(levels, mean, low, high)
    return by_method


def metric_figure(
    grid: Grid, metric: Metric, test_to_train: float, looks: Mapping[str, Look]
) -> Figure:
    """The metric against the level, with a line and a 95% band per method."""
    by_method = curves(grid, test_to_train)
    names = _title(grid), caption(grid.degradation).level, f"Test {metric_words(metric)}"
    with own_style():
        axes = line_chart({m: (c.levels, c.mean) for m, c in by_method.items()}, looks, *names)
        # With many methods the bands are fainter, so that they do not hide the lines.
        alpha = min(0.1, 0.25 / len(by_method))
        for method, curve in by_method.items():
            colour = looks[method].colour
            axes.fill_between(curve.levels, curve.low, curve.high, color=colour, alpha=alpha, lw=0)
        _limit_to_runs(axes, grid)
        return figure_of(axes)


def learning_figure(
    points: pd.DataFrame, against: str, metric: Metric, looks: Mapping[str, Look]
) -> Figure:
    """The metric against the training rows or steps, with a line at the baseline's final score."""
    lines = {m: (g["amount"], g["score"]) for m, g in points.groupby("method")}
    lines = {method: lines[method] for method in looks if method in lines}
    names = f"Learning by {against}", f"Training {against}", f"Test {metric_words(metric)}"
    with own_style():
        axes = line_chart(lines, looks, *names, marked=against == "rows")
        if BASELINE in lines:
            axes.axhline(lines[BASELINE][1].iloc[-1], color="#8a8f98", linestyle="dotted")
        if against == "steps":
            axes.set_xscale("symlog", linthresh=10, linscale=0.4)
            axes.set_xlim(left=0)
        else:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
        return figure_of(axes)


def line_chart(
    lines: Mapping[str, tuple[Any, Any]],
    looks: Mapping[str, Look],
    *names: str,
    marked: bool = True,
) -> Axes:
    """A line for each method, above a legend. Unless `marked`, only its end has a marker."""
    labels = [shortened(method, _LABEL_LENGTH) for method in lines]
    rows = math.ceil(len(labels) / (_LEGEND_LENGTH // (max(map(len, labels)) + _LEGEND_KEY)))
    axes = _axes(*names, legend_rows=rows)
    for method, points in lines.items():
        look, markers = looks[method], None if marked else [-1]
        axes.plot(*points, color=look.colour, marker=look.marker, ls=look.line, markevery=markers)
    legend = axes.figure.legend(
        axes.lines, ["-"] * len(lines), loc="lower center", ncols=math.ceil(len(lines) / rows)
    )
    # Set late, since some versions of Matplotlib drop a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return axes


def magnitude_figure(grid: Grid) -> Figure:
    """The mean magnitude against the level."""
    means = grid.magnitudes.mean(axis=1)
    logarithmic = 0 < np.nanmin(means) * _RANGE_FOR_LOG_SCALE < np.nanmax(means)
    quantity = "Magnitude Ψ (log scale)" if logarithmic else "Magnitude Ψ"
    with own_style():
        axes = _axes(_title(grid), caption(grid.degradation).level, quantity)
        axes.plot(grid.levels, means, color="#4a5568", marker="o")
        axes.update_datalim([(0, np.nanmax(means) if logarithmic else 0)])
        if logarithmic:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
        return figure_of(axes)


def _title(grid: Grid) -> str:
    degradation = shortened(grid.degradation, _TITLE_LENGTH // 2)
    return f"{shortened(grid.dataset, _TITLE_LENGTH - len(degradation))}: {degradation}"


def _axes(title: str, across: str, quantity: str, *, legend_rows: int = 0) -> Axes:
    bottom = _BOTTOM + (legend_rows * _LEGEND_ROW + 0.08 if legend_rows else 0)
    height = bottom + _PLOT_HEIGHT + _TOP
    axes = ShownFigure(figsize=(_WIDTH, height)).add_axes(
        (_LEFT / _WIDTH, bottom / height, 1 - (_LEFT + _RIGHT) / _WIDTH, _PLOT_HEIGHT / height)
    )
    axes.set_title(title)
    axes.set_xlabel(across)
    axes.set_ylabel(shortened(quantity, _LABEL_LENGTH))
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return axes


def _limit_to_runs(axes: Axes, grid: Grid) -> None:
    """Limit the y-axis to the runs' range. With few repeats, wide bands would flatten the lines."""
    values = np.append(grid.clean, grid.degraded)
    values = values[~np.isnan(values)]
    if len(values) and (margin := 0.05 * np.ptp(values)):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, values.min() - margin), min(high, values.max() + margin))


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure
