"""The figures as SVG text, sized so that they can still be read on a phone."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from instil.report.captions import caption
from instil.report.palette import Look
from instil.robustness.curves import curves
from instil.robustness.grids import Grid
from instil.robustness.metrics import Metric
from instil.robustness.wording import metric_words

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "instil",  # Otherwise the ids in the file are random.
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.02,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a8f98",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#e4e6ea",
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
}

# Inches. Fixed margins take a fraction of the time that a layout engine does.
_WIDTH, _PLOT_HEIGHT = 4.6, 2.5
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.9, 0.12, 0.35, 0.58
_LEGEND_ROW = 0.22

# Characters.
_TITLE_LENGTH, _LABEL_LENGTH, _LEGEND_LENGTH, _LEGEND_KEY = 36, 32, 54, 7

_RANGE_FOR_LOG_SCALE = 300


def metric_figure(
    grid: Grid, metric: Metric, test_to_train: float, looks: Mapping[str, Look]
) -> str:
    """The metric against the level, with a line and a 95% band per method."""
    labels = [_shortened(method, _LABEL_LENGTH) for method in grid.methods]
    fitting = _LEGEND_LENGTH // (max(map(len, labels)) + _LEGEND_KEY)
    legend_rows = math.ceil(len(labels) / fitting)
    by_method = curves(grid, test_to_train)
    with _own_style():
        axes = _axes(grid, f"Test {metric_words(metric)}", legend_rows)
        lines: list[Line2D] = []
        for method, curve in by_method.items():
            look = looks[method]
            axes.fill_between(
                curve.levels, curve.low, curve.high, color=look.colour, alpha=0.1, linewidth=0
            )
            lines += axes.plot(
                curve.levels, curve.mean, color=look.colour, marker=look.marker, linestyle=look.line
            )
        _limit_to_runs(axes, grid)
        legend = axes.figure.legend(
            lines, ["-"] * len(lines), loc="lower center", ncols=math.ceil(len(lines) / legend_rows)
        )
        # Set late, since some versions of Matplotlib drop a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        return _svg(axes)


def magnitude_figure(grid: Grid) -> str:
    """The mean magnitude against the level."""
    means = grid.magnitudes.mean(axis=1)
    logarithmic = 0 < np.nanmin(means) * _RANGE_FOR_LOG_SCALE < np.nanmax(means)
    with _own_style():
        axes = _axes(grid, "Magnitude Ψ (log scale)" if logarithmic else "Magnitude Ψ")
        axes.plot(grid.levels, means, color="#4a5568", marker="o")
        axes.update_datalim([(0, np.nanmax(means) if logarithmic else 0)])
        if logarithmic:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
        return _svg(axes)


@contextmanager
def _own_style() -> Iterator[None]:
    """Neither read nor change the settings of the user's own plots."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        # The text stays text, so the viewer's fonts draw what Matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def _axes(grid: Grid, quantity: str, legend_rows: int = 0) -> Axes:
    bottom = _BOTTOM + (legend_rows * _LEGEND_ROW + 0.08 if legend_rows else 0)
    height = bottom + _PLOT_HEIGHT + _TOP
    axes = Figure(figsize=(_WIDTH, height)).add_axes(
        (_LEFT / _WIDTH, bottom / height, 1 - (_LEFT + _RIGHT) / _WIDTH, _PLOT_HEIGHT / height)
    )
    degradation = _shortened(grid.degradation, _TITLE_LENGTH // 2)
    axes.set_title(f"{_shortened(grid.dataset, _TITLE_LENGTH - len(degradation))}: {degradation}")
    axes.set_xlabel(caption(grid.degradation).level)
    axes.set_ylabel(_shortened(quantity, _LABEL_LENGTH))
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return axes


def _limit_to_runs(axes: Axes, grid: Grid) -> None:
    """Few repeats give bands far wider than any run, which would flatten the lines."""
    values = np.append(grid.clean, grid.degraded)
    values = values[~np.isnan(values)]
    if len(values) and (margin := 0.05 * np.ptp(values)):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, values.min() - margin), min(high, values.max() + margin))


def _shortened(text: str, length: int) -> str:
    # XML has no way to write a control character.
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= length else text[: length - 1] + "…"


def _svg(axes: Axes) -> str:
    assert isinstance(axes.figure, Figure)
    buffer = io.StringIO()
    axes.figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
