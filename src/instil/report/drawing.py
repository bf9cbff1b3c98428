"""A theory's structure, laid out from its columns on the left to its conclusions on the right."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import Any

from instil.knowledge.analysis.structure import Link, Part
from instil.report.captions import shortened

FILLS = {"column": "#eef0f3", "helper": "#dcecf8", "class": "#0b5c94", "constraint": "#fbe4d5"}
_MOST_LAYERS, _MOST_BOXES = 6, 24
"""Layers or boxes beyond these limits are merged into one box."""
_LETTERS, _LETTER_WIDTH = 28, 7.6
_HEIGHT, _PITCH, _GAP, _MARGIN = 24, 34, 70, 8


@dataclass(frozen=True)
class Box:
    kind: str
    text: str
    x: float
    y: float
    width: float
    height: float = _HEIGHT


def lay_out(saved: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """Boxes, and the curves between them, as the template draws them."""
    links = [Link(tuple(source), tuple(user), negated) for source, user, negated in saved]
    sources: dict[Part, list[Part]] = defaultdict(list)
    for link in links:
        sources[link.user].append(link.source)
    layers, shown_as = _within_limits(_layers(sources), Counter(link.source for link in links))
    height = _PITCH * max(map(len, layers))
    boxes: dict[Part, Box] = {}
    x = _MARGIN * 1.0
    for layer in layers:
        # Placing a box near the mean height of its sources keeps crossings few.
        above = {p: [b.y for s in sources[p] if (b := boxes.get(shown_as[s]))] for p in layer}
        texts = {part: shortened(part[1], _LETTERS) for part in layer}
        width = 20 + _LETTER_WIDTH * max(map(len, texts.values()))
        for place, part in enumerate(sorted(layer, key=lambda part: fmean(above[part] or [0]))):
            y = _MARGIN + height * (place + 0.5) / len(layer) - _HEIGHT / 2
            boxes[part] = Box(part[0], texts[part], x, y, width)
        x += width + _GAP
    ends = ((boxes[shown_as[a]], boxes[shown_as[b]], negated) for a, b, negated in links)
    drawn = [[boxes[part] for part in layer] for layer in layers]
    curves = [(_curve(a, b, drawn), negated) for a, b, negated in dict.fromkeys(ends) if a.x < b.x]
    # A helper may be used both plainly and negated, so the dashed curves are drawn last.
    curves.sort(key=lambda curve: curve[1])
    size = {"width": x - _GAP + _MARGIN, "height": height + 2 * _MARGIN}
    return {"boxes": list(boxes.values()), "curves": curves, "fills": FILLS, **size}


def _layers(sources: dict[Part, list[Part]]) -> list[list[Part]]:
    try:
        order = list(TopologicalSorter(sources).static_order())
    except CycleError:  # Two classes with one formula seem to rest on each other.
        order = sorted({*sources, *(each for parts in sources.values() for each in parts)})
    depths: dict[Part, int] = {}
    for part in order:
        depths[part] = max((1 + depths.get(each, 0) for each in sources.get(part, ())), default=0)
    used = {each for parts in sources.values() for each in parts}
    last = max(depths.values())
    layers: list[list[Part]] = [[] for _ in range(last + 1)]
    for part, depth in depths.items():
        layers[depth if part in used or part[0] == "helper" else last].append(part)
    return [layer for layer in layers if layer]


def _within_limits(
    layers: list[list[Part]], uses: Counter[Part]
) -> tuple[list[list[Part]], dict[Part, Part]]:
    """The layers to draw, and the box that stands for each part."""
    shown_as = {part: part for layer in layers for part in layer}

    def joined(parts: list[Part]) -> Part:
        shown_as.update(dict.fromkeys(parts, box := (f"more {parts[0]}", f"{len(parts):,} more")))
        return box

    if len(layers) > _MOST_LAYERS:
        middle = [part for layer in layers[_MOST_LAYERS - 3 : -2] for part in layer]
        layers = [*layers[: _MOST_LAYERS - 3], [joined(middle)], *layers[-2:]]
    for layer in layers:
        if len(layer) > _MOST_BOXES:
            layer.sort(key=lambda part: -uses[part])
            layer[_MOST_BOXES - 1 :] = [joined(layer[_MOST_BOXES - 1 :])]
    return layers, shown_as


def _curve(start: Box, end: Box, layers: Sequence[Sequence[Box]]) -> str:
    """The SVG path from one box to another, which avoids the boxes of the layers that it skips."""
    points = [(start.x + start.width, start.y + _HEIGHT / 2)]
    for layer in (layer for layer in layers if start.x < layer[0].x < end.x):
        y = (start.y + end.y + _HEIGHT) / 2
        near = min(layer, key=lambda box: abs(box.y + _HEIGHT / 2 - y))
        if abs(gap := y - near.y - _HEIGHT / 2) < _PITCH / 2:
            y += math.copysign(_PITCH / 2, gap) - gap
        points += [(near.x, y), (near.x + near.width, y)]
    points.append((end.x, end.y + _HEIGHT / 2))
    return "M{:.0f} {:.0f}".format(*points[0]) + "".join(
        f" C{(x0 + x1) / 2:.0f} {y0:.0f} {(x0 + x1) / 2:.0f} {y1:.0f} {x1:.0f} {y1:.0f}"
        for (x0, y0), (x1, y1) in pairwise(points)
    )
