"""The matrix product of every layer, which is most of the arithmetic of a study.

This is the one place that touches a global setting of torch, and only for the length of a product.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

_LEAST_WEIGHTS, _LEAST_PRODUCTS = 128, 1_500_000
"""Below these, oneDNN's set-up costs more than its kernels save."""


def affine(weight: Tensor, bias: Tensor, columns: Tensor) -> Tensor:
    """Compute `[..., out, in] @ [..., in, rows] + [..., out, 1 or rows]`.

    Rows are on the last axis, because there may be too few features to fill a vector register.
    """
    if weight.dim() == 2:
        return weight @ columns + bias
    members, outputs, inputs = weight.shape
    is_large = (
        outputs * inputs >= _LEAST_WEIGHTS
        and members * outputs * inputs * columns.shape[-1] >= _LEAST_PRODUCTS
    )
    if is_large and weight.is_cpu and _onednn_is_exact():
        return _WideAffine.apply(weight, bias, columns)
    return torch.baddbmm(bias, weight, columns)


class _WideAffine(torch.autograd.Function):
    """The product by oneDNN, which uses AVX-512 on any processor. MKL does so only on Intel's."""

    @staticmethod
    def forward(context: Any, weight: Tensor, bias: Tensor, columns: Tensor) -> Tensor:
        context.save_for_backward(weight, columns)
        with _onednn():
            return torch.baddbmm(bias, weight, columns)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor | None]:
        weight, columns = context.saved_tensors
        for_weight, _, for_columns = context.needs_input_grad
        with _onednn():
            return (
                torch.bmm(gradient, columns.mT) if for_weight else None,
                gradient,
                torch.bmm(weight.mT, gradient) if for_columns else None,
            )


@contextmanager
def _onednn() -> Iterator[None]:
    """Send float32 products to oneDNN, which torch does only if it may round them to bfloat16."""
    settings: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, settings.fp32_precision = settings.fp32_precision, "bf16"
    try:
        yield
    finally:
        settings.fp32_precision = before


@cache
def _onednn_is_exact() -> bool:
    """Whether oneDNN keeps full precision here. It rounds only on matrix units, such as AMX."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    finest = torch.full((8, 256, 256), 1 + 2**-23, dtype=torch.float32)
    with _onednn():
        return torch.equal(finest @ torch.eye(256, dtype=torch.float32).repeat(8, 1, 1), finest)
