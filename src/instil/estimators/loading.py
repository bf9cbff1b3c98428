"""Loads a saved model as an estimator."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from instil.engine.settings import Settings
from instil.errors import InstilError
from instil.estimators.absent import AbsentEstimator
from instil.estimators.classifier import RuleClassifier
from instil.estimators.profile import Profile
from instil.estimators.regressor import RuleRegressor
from instil.io.archive import read_archive
from instil.knowledge.records import restore_knowledge
from instil.methods.catalogue import as_method, method_class

if TYPE_CHECKING:
    from instil.graphs.embedding import GraphEmbedding


def load(
    path: str | os.PathLike[str], **own: object
) -> "RuleClassifier | RuleRegressor | GraphEmbedding":
    """Read a model that `save`, `instil fit` or `instil kg fit` wrote.

    Files from every released version open. Loading runs no code from the file, and the model
    predicts on the CPU.

    Parameters
    ----------
    path : str or path-like
        The model file.
    **own : object
        A file holds no code, so pass any `network=`, `method=` or `logic=` of your own again.
        An `estimator=` is needed only to fit again.

    Returns
    -------
    RuleClassifier, RuleRegressor or GraphEmbedding
        The fitted model.

    Examples
    --------
    >>> import instil, tempfile
    >>> X, y, theory = instil.load_dataset("iris")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     instil.RuleClassifier(theory, method="rules").fit(X, y).save(f"{folder}/iris.instil")
    ...     model = instil.load(f"{folder}/iris.instil")
    >>> model.predict(X[:1]).tolist()
    ['setosa']
    """
    description, arrays = read_archive(path)
    if description["estimator"] == "GraphEmbedding":
        from instil.graphs.embedding import GraphEmbedding

        return GraphEmbedding.restore(description, arrays)
    theory, knowledge = restore_knowledge(description, arrays)
    saved = description["settings"] | {"device": "cpu"}
    if not isinstance(saved["random_state"], int):
        saved["random_state"] = None
    settings = {name: _restored(name, value) for name, value in saved.items() if name not in own}
    kind = RuleRegressor if knowledge.target.is_numeric else RuleClassifier
    model = kind(theory if theory.program.says_something else None, **settings).set_params(**own)
    recipe = Settings(**description["recipe"])
    model.settings_ = replace(
        recipe, hidden=tuple(recipe.hidden), network=model.network, device="cpu"
    )
    model.theory_, model.columns_ = theory, description["columns"]
    model.formats_ = description.get("formats", {})
    model.profile_ = Profile.restored(description["profile"]) if "profile" in description else None
    model.n_features_in_ = len(model.columns_)
    if description["columns_named"]:
        model.feature_names_in_ = np.array(model.columns_, dtype=object)

    own_arrays = {
        k.removeprefix("module."): v for k, v in arrays.items() if k.startswith("module.")
    }
    predictor = as_method(model.method, model.logic).restore(knowledge, model.settings_, own_arrays)
    if predictor.layers() != description["layers"]:
        raise InstilError(
            f"The model was trained with the layers {', '.join(description['layers'])}, and these "
            "differ. Pass the network that was trained."
        )
    if audit := description.get("audit"):
        # In format 1, Anchor always denoised.
        model.denoised_ = audit.get("denoised", True)
        model.wrong_label_share_, model.trust_ = (
            audit["wrong_share"],
            pd.DataFrame(**audit["trust"]),
        )
    model.predictor_ = predictor.for_serving()
    return model


def load_estimator(path: str | os.PathLike[str]) -> RuleClassifier | RuleRegressor:
    if not isinstance(model := load(path), RuleClassifier | RuleRegressor):
        raise InstilError(f"{os.fspath(path)!r} is a model of a graph. Use `instil kg predict`.")
    return model


def _restored(setting: str, value: Any, option: str = "") -> Any:
    match value:
        case {"own": name} if (option or setting) == "estimator":
            return AbsentEstimator(name)
        case {"own": name}:
            raise InstilError(
                f"The model was made with your own {name}, and a model file holds no code. In "
                f"Python, pass it again: instil.load(path, {setting}=...)."
            )
        case {"pairs": pairs}:
            return {key: _restored(setting, item) for key, item in pairs}
        case {"injector": name, "options": options}:
            return method_class(name)(
                **{k: _restored(setting, item, k) for k, item in options.items()}
            )
        case list():
            return tuple(_restored(setting, item) for item in value)
    return value
