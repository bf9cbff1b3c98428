"""The drawing of a theory's structure, as a Matplotlib figure."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path

from instil.report.canvas import ShownFigure, own_style
from instil.report.drawing import FILLS, lay_out

_PIXELS_PER_INCH = 96


def structure_figure(links: Sequence[Sequence[Any]]) -> Figure:
    drawing = lay_out(links)
    width, height = drawing["width"], drawing["height"]
    with own_style():
        figure = ShownFigure(figsize=(width / _PIXELS_PER_INCH, height / _PIXELS_PER_INCH))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for curve, negated in drawing["curves"]:
            points = np.array(re.findall(r"-?\d+", curve), dtype=float).reshape(-1, 2)
            path = Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
            colour, line = ("#d55e00", "dashed") if negated else ("#8a8f98", "solid")
            axes.add_artist(PathPatch(path, fill=False, edgecolor=colour, linestyle=line))
        for box in drawing["boxes"]:
            shape = f"round,pad=0,rounding_size={2 if box.kind == 'column' else 12}"
            patch = FancyBboxPatch((box.x, box.y), box.width, box.height, shape)
            patch.set(facecolor=FILLS.get(box.kind, "#fff"), edgecolor="#8a8f98", linewidth=0.45)
            axes.add_artist(patch)
            ink = "#fff" if box.kind == "class" else "#1c2128"
            axes.text(box.x + box.width / 2, box.y + 16, box.text, ha="center", size=9, color=ink)
    return figure
