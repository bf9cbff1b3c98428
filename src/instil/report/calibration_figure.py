"""The reliability figure: how often an outcome came true, against its predicted probability."""

from collections.abc import Mapping, Sequence

import numpy as np

from instil.report.figures import _lines, _own_style, _svg
from instil.report.palette import Look


def calibration_figure(
    points: Mapping[str, Sequence[Sequence[float]]], looks: Mapping[str, Look]
) -> str:
    lines = {method: tuple(np.transpose(each)) for method, each in points.items()}
    with _own_style():
        axes = _lines(lines, looks, "Calibration", "Predicted probability", "Share that came true")
        ends = np.concatenate(list(points.values()))
        diagonal = [ends.min(), ends.max()]
        axes.plot(diagonal, diagonal, color="#8a8f98", linewidth=0.8, zorder=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:.0%}" if np.ptp(ends) > 0.06 else "{x:.1%}")
        return _svg(axes)
