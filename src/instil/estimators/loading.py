"""A saved model as an estimator again."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from instil.engine.settings import Recipe
from instil.errors import InstilError
from instil.estimators.classifier import RuleClassifier
from instil.estimators.model_file import INJECTORS, layers_of
from instil.estimators.regressor import RuleRegressor
from instil.graphs.embedding import GraphEmbedding
from instil.io.archive import read_archive
from instil.knowledge.records import restore_knowledge
from instil.methods.catalogue import Network, as_method
from instil.methods.injector import build
from instil.methods.network_predictor import NetworkPredictor, Predictor, RulesPredictor


def load(
    path: str | os.PathLike[str], **own: Any
) -> RuleClassifier | RuleRegressor | GraphEmbedding:
    """Read a model that `save`, `instil fit` or `instil kg fit` wrote. It predicts on the CPU.

    A file holds no code, so pass any `network=`, `method=` or `logic=` of your own again.
    """
    description, arrays = read_archive(path)
    if description["estimator"] == GraphEmbedding.__name__:
        return GraphEmbedding.restore(description, arrays)
    theory, knowledge = restore_knowledge(description, arrays)
    saved = description["settings"] | {"device": "cpu"}
    if not isinstance(saved["random_state"], int):
        saved["random_state"] = None
    settings = {name: _restored(name, value) for name, value in saved.items() if name not in own}
    kind = RuleRegressor if knowledge.target.is_numeric else RuleClassifier
    model = kind(theory if theory.clauses else None, **settings).set_params(**own)
    recipe = Recipe(**description["recipe"])
    model.recipe_ = replace(
        recipe, hidden=tuple(recipe.hidden), network=model.network, device="cpu"
    )
    model.theory_, model.columns_ = theory, description["columns"]
    model.n_features_in_ = len(model.columns_)
    if description["columns_named"]:
        model.feature_names_in_ = np.array(model.columns_, dtype=object)

    predictor: Predictor = RulesPredictor(knowledge)
    if isinstance(method := as_method(model.method, model.logic), Network):
        module = build(method.injector, knowledge, model.recipe_, seed=0)
        weights = {
            name.removeprefix("module."): torch.tensor(array)
            for name, array in arrays.items()
            if name.startswith("module.")
        }
        try:
            module.load_state_dict(weights)
        except RuntimeError as error:
            raise InstilError(
                f"The saved weights do not fit this network. Pass the one that was trained. {error}"
            ) from None
        predictor = NetworkPredictor(knowledge, module.eval())
    if layers_of(predictor) != description["layers"]:
        raise InstilError(
            f"The model was trained with the layers {', '.join(description['layers'])}, and these "
            "differ. Pass the network that was trained."
        )
    if audit := description.get("audit"):
        model.wrong_label_share_, model.trust_ = (
            audit["wrong_share"],
            pd.DataFrame(**audit["trust"]),
        )
    return model._adopt(predictor)


def load_estimator(path: str | os.PathLike[str]) -> RuleClassifier | RuleRegressor:
    if isinstance(model := load(path), GraphEmbedding):
        raise InstilError(f"{os.fspath(path)!r} is a model of a graph. Use `instil kg predict`.")
    return model


def _restored(setting: str, value: Any) -> Any:
    match value:
        case {"own": name}:
            raise InstilError(
                f"The model was made with your own {name}, and a model file holds no code. In "
                f"Python, pass it again: instil.load(path, {setting}=...)."
            )
        case {"pairs": pairs}:
            return {key: _restored(setting, item) for key, item in pairs}
        case {"injector": name, "options": options}:
            return INJECTORS[name](**{k: _restored(setting, item) for k, item in options.items()})
        case list():
            return tuple(_restored(setting, item) for item in value)
    return value
