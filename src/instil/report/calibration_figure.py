"""The calibration figure: an outcome's observed frequency against its predicted probability."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from instil.report.canvas import own_style
from instil.report.figures import figure_of, line_chart
from instil.report.palette import Look


def calibration_figure(
    points: Mapping[str, Sequence[Sequence[float]]], looks: Mapping[str, Look]
) -> Figure:
    lines = {method: tuple(np.transpose(each)) for method, each in points.items()}
    with own_style():
        axes = line_chart(
            lines, looks, "Calibration", "Predicted probability", "Observed frequency"
        )
        ends = np.concatenate(list(points.values()))
        diagonal = [ends.min(), ends.max()]
        # Broad, so that it is not taken for a method.
        axes.plot(diagonal, diagonal, color="#d9dce1", linewidth=6, zorder=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:.0%}" if np.ptp(ends) > 0.06 else "{x:.1%}")
        return figure_of(axes)
