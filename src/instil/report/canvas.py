"""The figures' style and file formats. Nothing here touches pyplot or the backend."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "instil",  # Otherwise the ids in the file are random.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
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

# Without a date, the same figure gives the same bytes.
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


class ShownFigure(Figure):
    """A notebook shows an ordinary figure only once pyplot has chosen a backend."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


@contextmanager
def own_style() -> Iterator[None]:
    """Neither read nor change the settings of the user's own plots."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def rendered(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with own_style(), warnings.catch_warnings():
        if kind == "svg":
            # The text stays text, so the viewer's fonts draw what Matplotlib's lack.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(buffer, format=kind, metadata=_UNDATED.get(kind))
    return buffer.getvalue()


def settled(figure: Figure) -> Figure:
    """Ticks are made on first use, which must not be under the user's settings."""
    with own_style():
        for axes in figure.axes:
            axes.get_xticklabels()
            axes.get_yticklabels()
    return figure
