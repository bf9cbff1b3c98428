"""What an estimator saves."""

import json
import os
from collections.abc import Mapping
from dataclasses import fields
from importlib.metadata import version
from typing import Any

import numpy as np

from instil.errors import InstilError
from instil.estimators.absent import AbsentEstimator
from instil.io.archive import write_archive
from instil.knowledge.records import record_knowledge
from instil.methods.catalogue import MODULES


def write_model(model: Any, path: str | os.PathLike[str]) -> None:
    described, arrays = record_knowledge(model.theory_, model.knowledge_)
    arrays |= {f"module.{name}": array for name, array in model.predictor_.arrays().items()}
    settings = model.get_params(deep=False)
    del settings["theory"]
    # Left out if unset, so that versions without them still open the file.
    settings = {
        k: v for k, v in settings.items() if not (v is None and k in ("threshold", "costs"))
    }
    description = {
        "instil": version("instil"),
        "estimator": "RuleRegressor" if model.knowledge_.target.is_numeric else "RuleClassifier",
        "settings": {name: _recorded(value) for name, value in settings.items()},
        "recipe": {name: _recorded(value) for name, value in vars(model.settings_).items()},
        "columns": model.columns_,
        "formats": model.formats_,
        "columns_named": hasattr(model, "feature_names_in_"),
        "layers": model.predictor_.layers(),
        **described,
    }
    if model.profile_:
        description["profile"] = model.profile_.recorded()
    if hasattr(model, "trust_"):
        trust = json.loads(model.trust_.to_json(orient="split", index=False))
        description["audit"] = {
            "wrong_share": model.wrong_label_share_,
            "denoised": model.denoised_,
            "trust": trust,
        }
    try:
        text = json.dumps(description, default=_plain)
    except TypeError as error:
        raise InstilError(
            f"Labels must be text, numbers or Booleans to be saved: {error}."
        ) from None
    write_archive(path, text, arrays)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{value!r} is none of those")


def _recorded(value: Any) -> Any:
    """Convert a setting to JSON. For a user's own object, only its type's name is kept."""
    if value is None or isinstance(value, str | int | float | np.generic):
        return value
    if isinstance(value, AbsentEstimator):
        return {"own": value.name}
    if isinstance(value, Mapping):
        return {"pairs": [[key, _recorded(item)] for key, item in value.items()]}
    if type(value).__name__ in MODULES and type(value).__module__.startswith("instil."):
        options = {field.name: _recorded(getattr(value, field.name)) for field in fields(value)}
        return {"injector": type(value).__name__, "options": options}
    if isinstance(value, list | tuple | range) or hasattr(value, "tolist"):
        return [_recorded(item) for item in value]
    return {"own": getattr(value, "__name__", type(value).__name__)}
