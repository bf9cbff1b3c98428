"""Fitted scikit-learn models as plain arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from instil.methods.anchor.own_trees import OwnTrees, Tree, single_leaf
from instil.methods.anchor.stored_model import Link, Scorer

_LINKS = {
    "IdentityLink": (Link.IDENTITY, 1),
    "LogLink": (Link.EXP, 1),
    "LogitLink": (Link.SOFTMAX, 1),
    "HalfLogitLink": (Link.SOFTMAX, 2),
    "MultinomialLogit": (Link.SOFTMAX, 1),
}
"""For each of scikit-learn's links, the matching `Link` and a factor for the scores."""


def from_scikit_learn(model: Any, counts: np.ndarray, categories: list[Sequence[str]]) -> Scorer:
    name = type(model).__name__.removesuffix("Classifier").removesuffix("Regressor")
    link, weights = Link.IDENTITY, np.zeros(0)
    match name:
        case "HistGradientBoosting":
            link, _ = _LINKS[type(model._loss.link).__name__]
            rounds, intercepts = _histogram_trees(model, categories), model._baseline_prediction
        case "GradientBoosting" if model.init in (None, "zero"):
            link, factor = _LINKS[type(model._loss.link).__name__]
            scale = factor * model.learning_rate
            rounds = [[_tree(tree, scale) for tree in each] for each in model.estimators_]
            intercepts = factor * model._raw_predict_init(np.zeros((1, len(counts))))
        case "RandomForest" | "ExtraTrees" | "DecisionTree" | "ExtraTree":
            trees = getattr(model, "estimators_", [model])
            rounds, intercepts = [[_tree(tree, 1 / len(trees))] for tree in trees], 0
        case "Dummy" if model.strategy == "prior":
            # It stands in for an estimator that would see one class.
            rounds, intercepts = [[single_leaf(model.n_classes_)]], model.class_prior_
        case _ if ".linear_model." in type(model).__module__ or name in ("LinearSVC", "LinearSVR"):
            weights, intercepts = np.atleast_2d(model.coef_).T.astype(float), model.intercept_
            rounds, link = [[single_leaf(1)]], _linear_link(model)
        case _:
            raise ValueError(f"{name} is not known.")
    intercepts = np.ravel(intercepts).astype(float)
    return Scorer(OwnTrees.of(rounds, counts), weights, intercepts, np.array(link))


def _linear_link(model: Any) -> Link:
    if hasattr(model, "classes_"):
        return Link.SOFTMAX if hasattr(model, "predict_proba") else Link.HIGHEST
    loss = getattr(model, "_base_loss", None)
    return _LINKS[type(loss.link).__name__][0] if loss else Link.IDENTITY


def _tree(model: Any, scale: float) -> Tree:
    if model.is_categorical_ is not None:
        raise ValueError("It splits by category.")
    tree = model.tree_
    children = np.column_stack([tree.children_left, tree.children_right])
    thresholds, values = _before_rounding(tree.threshold), scale * tree.value[:, 0]
    return Tree(tree.feature, thresholds, children, tree.missing_go_to_left == 0, values, {})


def _before_rounding(thresholds: np.ndarray) -> np.ndarray:
    """Return the greatest float64 values that stay within the thresholds when cast to float32."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, -np.inf), below)
    middle = (below.astype(float) + np.nextafter(below, np.inf)) / 2
    return np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)


def _histogram_trees(model: Any, categories: list[Sequence[str]]) -> list[list[Tree]]:
    order, seen = np.arange(len(categories)), []
    if model.is_categorical_ is not None:
        # It moves the categorical inputs to the front, and numbers the categories that it saw.
        order = np.argsort(~model.is_categorical_, kind="stable")
        known = model._preprocessor.named_transformers_["encoder"].categories_
        places = [{name: at for at, name in enumerate(names)} for names in known]
        seen = [
            np.array([place.get(name, -1) for name in categories[at]], int)
            for at, place in zip(order, places, strict=False)
        ]

    def tree(predictor: Any) -> Tree:
        nodes, left_codes = predictor.nodes, {}
        is_leaf, missing_left = nodes["is_leaf"] > 0, nodes["missing_go_to_left"] > 0
        for at in np.flatnonzero(nodes["is_categorical"] & ~is_leaf).tolist():
            codes = seen[nodes["feature_idx"][at]]
            bits = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][at]]
            is_left = np.where(codes < 0, missing_left[at], bits[codes // 32] >> codes % 32 & 1)
            left_codes[at] = np.flatnonzero(is_left)
        children = np.column_stack([nodes["left"], nodes["right"]]).astype(int)
        children[is_leaf] = -1
        inputs, values = order[nodes["feature_idx"]], nodes["value"][:, None]
        return Tree(inputs, nodes["num_threshold"], children, ~missing_left, values, left_codes)

    return [[*map(tree, each)] for each in model._predictors]
