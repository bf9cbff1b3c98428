"""Each method's colour and marker: the same in every report, and distinct without colour vision."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    line: str = "solid"


# The colours come from Okabe and Ito's palette and from Paul Tol's muted one.
# Anchor's twin is a darker shade of it, since a pale dotted line is hard to see.
_BUILT_IN = {
    "plain": Look("#222222", "o"),
    "rules": Look("#8a8a8a", "x", "dashed"),
    "kins": Look("#0072b2", "s"),
    "kill": Look("#d55e00", "^"),
    "kbann": Look("#009e73", "D"),
    "anchor": Look("#cc79a7", "v"),
    "anchor-no-rules": Look("#8c3d6b", "1", "dotted"),
    "anchor-denoising": Look("#661100", "H"),
    "anchor-trusting": Look("#882255", "P"),
    "logistic": Look("#e69f00", "<", "dashed"),
    "boosting": Look("#56b4e9", ">", "dashed"),
}
_SPARE_COLOURS = ("#332288", "#999933", "#aa4499", "#44aa99", "#cc6677")
_SPARE_MARKERS = ("*", "p", "X", "d", "h", "+")


def looks(methods: Iterable[str]) -> dict[str, Look]:
    """A user's method keeps the look that its name picks, unless another has taken it."""
    chosen, taken = {}, set[int]()
    for method in sorted(set(methods)):
        if method in _BUILT_IN:
            chosen[method] = _BUILT_IN[method]
            continue
        if len(taken) == len(_SPARE_COLOURS):
            taken.clear()
        pick = zlib.crc32(method.encode())
        while pick % len(_SPARE_COLOURS) in taken:
            pick += 1
        taken.add(colour := pick % len(_SPARE_COLOURS))
        marker = _SPARE_MARKERS[pick % len(_SPARE_MARKERS)]
        chosen[method] = Look(_SPARE_COLOURS[colour], marker, "dashdot")
    return chosen
