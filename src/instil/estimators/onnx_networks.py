"""A model with a network as an ONNX graph, by torch's exporter."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnxscript  # noqa: F401
import torch
from torch import Tensor, nn

from instil.errors import InstilError
from instil.estimators.onnx_graph import OPSET, Extras, answers
from instil.knowledge.knowledge import Knowledge


class _Torch:
    """ONNX runtimes lack most operations on int8."""

    int8 = torch.int32

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


class _Whole(nn.Module):
    def __init__(self, knowledge: Knowledge, network: nn.Module, extras: Extras) -> None:
        super().__init__()
        self.knowledge, self.network, self.extras = knowledge, network, extras
        # Made now, since nothing may be cached while torch traces.
        self._constraints = knowledge.constraints

    def forward(self, values: Tensor) -> tuple[Tensor, ...]:
        return answers(self.knowledge, self.network, self.extras, values, _Torch())


def traced_by_torch(knowledge: Knowledge, network: nn.Module, extras: Extras) -> Any:
    example = torch.zeros(7, len(knowledge.schema.columns), dtype=torch.float64)
    try:
        with _quiet(), torch.no_grad():
            program = torch.onnx.export(
                _Whole(knowledge, network, extras).eval(),
                (example,),
                dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}],
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
                # Its optimiser takes a constant near 0 or 1 for that number, which moves a bound.
                optimize=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = " ".join(str(error.__cause__ or error).split())[:400]
        raise InstilError(
            f"torch cannot export this network to ONNX: {cause}\n"
            "If its code uses len(x), write x.shape[0] instead."
        ) from error
    assert program is not None
    return program.model_proto


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
