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
    """A figure that a notebook can show, even if pyplot has not chosen a backend."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


@contextmanager
def own_style() -> Iterator[None]:
    """Apply Instil's style temporarily, without using or changing the user's settings."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def rendered(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with own_style(), warnings.catch_warnings():
        if kind == "svg":
            # SVG keeps text as text, so the viewer's fonts draw the glyphs that Matplotlib lacks.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(buffer, format=kind, metadata=_UNDATED.get(kind))
    return buffer.getvalue()


def settled(figure: Figure) -> Figure:
    """Create the ticks now. Matplotlib would otherwise create them later, in the user's style."""
    with own_style():
        for axes in figure.axes:
            axes.get_xticklabels()
            axes.get_yticklabels()
    return figure
