"""Converts the weights of an Anchor network saved in format 1, keeping its predictions."""

from typing import Any

import torch
from torch import Tensor

_STRIDE = 3.0
_CLASS_TRUST = (1.4, 0.7), (0.7, 0.7), (0.7, 0.4)
_NUMBER_TRUST = (0.7, 0.3), (0.3, 0.3)
_CLASS_SCALES, _NUMBER_SCALES = (0.05, 0.3, 0.04), (0.05, 0.1, 0.1)
"""The scales of weights on sub-formulas, on columns that the rules read, and on the others."""
_KEPT = ("host.", "smooth.", "outputs.", "rows")


def migrate_state(module: Any, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Convert old weights. As a `load_state_dict` hook, it also works inside any wrapper."""
    if f"{prefix}rule_share" not in state:
        return
    names = [key.removeprefix(prefix) for key in state if key.startswith(prefix)]
    old = {k: state.pop(prefix + k).double() for k in names if not k.startswith(_KEPT)}
    knowledge, parts = module.knowledge, module.on_parts.shape[1]
    is_numeric, share = knowledge.target.is_numeric, old["rule_share"]

    sources = knowledge.encoder.sources[: module.on_inputs.shape[1]]
    groups = [0] * parts + [1 if each in knowledge.circuit.columns else 2 for each in sources]
    scales = torch.tensor(_NUMBER_SCALES if is_numeric else _CLASS_SCALES)
    scales = _STRIDE * scales * (_STRIDE / 2 * old["linear.log_scale"][:, 0]).exp()
    on_parts, on_inputs = (old["linear.weight"] * scales[groups]).tensor_split([parts], dim=1)
    means, spreads = torch.tensor(_NUMBER_TRUST if is_numeric else _CLASS_TRUST).T[..., None, None]
    trust = share * (means + _STRIDE * spreads * old["trust"])
    trust = trust.repeat(1, module.outputs.count, 1)

    # Graded truths were standardised: first the classes', if any, and then the sub-formulas'.
    classes = len(old["scale"]) - parts
    on_parts = share * on_parts * old["scale"][classes:]
    offset = _STRIDE / 2 * old["offset"] - on_parts @ old["centre"][classes:, None]
    if classes:
        trust[2] *= old["scale"][:classes, None]
        offset -= trust[2] * old["centre"][:classes, None]
    new = {
        "trust": 0 * old["trust"],
        "reading_scales": trust / module.usual_trust,
        "on_parts": on_parts / module.part_unit,
        "on_inputs": on_inputs,
        "offset": offset / _STRIDE,
        "gate": _STRIDE * old["gate"] * old["network_share"],
        "noise": 0 * old["gate"],
    }
    state |= {prefix + name: tensor.float() for name, tensor in new.items()}
