"""A fitted LightGBM model as plain arrays, from what `Booster.dump_model` gives."""

from typing import Any

import numpy as np

from instil.methods.anchor.own_trees import OwnTrees, Tree
from instil.methods.anchor.stored_model import Link, Scorer

_LINKS = {
    **dict.fromkeys(
        ["regression", "regression_l1", "huber", "fair", "quantile", "mape"], Link.IDENTITY
    ),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], Link.EXP),
    **dict.fromkeys(["binary", "cross_entropy", "multiclass"], Link.SOFTMAX),
    "multiclassova": Link.SIGMOID,
}
_ZERO = float(np.float32(1e-35))
"""LightGBM reads a cell that is no further than this from 0 as 0."""


def from_lightgbm(model: Any, counts: np.ndarray) -> Scorer:
    dump = model.booster_.dump_model()
    objective, *words = dump["objective"].split()
    link, width = _LINKS[objective], dump["num_tree_per_iteration"]
    if link is Link.SOFTMAX and not hasattr(model, "classes_"):
        link = Link.SIGMOID
    # An option with no value, such as sqrt, is another link, and raises here.
    scale = float(dict(word.split(":") for word in words).get("sigmoid", 1))
    scale /= len(dump["tree_info"]) // width if dump["average_output"] else 1
    trees = [_tree(each["tree_structure"], scale) for each in dump["tree_info"]]
    rounds = [trees[at : at + width] for at in range(0, len(trees), width)]
    return Scorer(OwnTrees.of(rounds, counts), np.zeros(0), np.zeros(width), np.array(link))


def _tree(root: dict[str, Any], scale: float) -> Tree:
    nodes, rows, left_codes = [root], [], {}
    for at, node in enumerate(nodes):
        if node.get("leaf_coeff") or node.get("missing_type") == "Zero":
            raise ValueError("It has linear leaves, or takes zeros to be missing.")
        if "leaf_value" in node:
            rows.append((0, 0.0, (-1, -1), False, [scale * node["leaf_value"]]))
            continue
        threshold = node["threshold"]
        if node["decision_type"] == "==":
            left_codes[at] = [*map(int, str(threshold).split("||"))]
            threshold, missing_right = np.inf, True
        else:
            # Where training had no missing cell, one is read as 0.
            has_side = node["missing_type"] == "NaN"
            missing_right = not node["default_left"] if has_side else threshold < 0
            threshold = np.nextafter(threshold, -1) if threshold == -_ZERO else threshold
        children = len(nodes), len(nodes) + 1
        rows.append((node["split_feature"], threshold, children, missing_right, [0.0]))
        nodes.extend([node["left_child"], node["right_child"]])
    inputs, thresholds, pairs, sides, values = map(np.array, zip(*rows, strict=True))
    return Tree(inputs, thresholds, pairs, sides, values, left_codes)
