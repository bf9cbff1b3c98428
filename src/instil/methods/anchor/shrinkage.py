"""A linear model that learns from its training rows how hard to shrink itself."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from instil.methods.anchor.channels import PACE
from instil.nn.stackable import Stackable

_BANDS = 8
_SPREAD_OF_LOG_SCALE = 0.5


class ShrunkLinear(Stackable):
    """The weights of each group of features have a Gaussian prior, whose scale σ is learned.

    Fitting alone would only ever raise σ. Laplace's approximation of the evidence adds
    ½ Σ log(1 + σ²·n·f·e) over the eigenvalues e of the group's covariance, for n labels of
    information f: the price of every direction that the data has to pin down.
    """

    groups: Tensor
    usual: Tensor
    spectrum: Tensor
    multiplicity: Tensor

    def __init__(self, outputs: int, groups: Sequence[int], usual_scales: Sequence[float]) -> None:
        super().__init__()
        self.share("groups", groups, torch.long)
        self.share("usual", torch.tensor(usual_scales).unsqueeze(1), torch.float32)
        self.weight = nn.Parameter(torch.zeros(outputs, len(groups)))
        self.log_scale = nn.Parameter(torch.zeros(len(usual_scales), 1))
        sizes = torch.bincount(self.groups, minlength=len(usual_scales))
        self.register_buffer("spectrum", torch.ones(len(usual_scales), _BANDS))
        self.register_buffer("multiplicity", self.spectrum * sizes.unsqueeze(1) / _BANDS)

    def adapt(self, rows: Tensor) -> None:
        """Keep each group's eigenvalues, averaged in bands that widen as the values fall."""
        for group in range(len(self.usual)):
            centred = rows[:, self.groups == group] - rows[:, self.groups == group].mean(0)
            gram = centred @ centred.T if len(rows) < centred.shape[1] else centred.T @ centred
            values = torch.linalg.eigvalsh(gram.double()).flip(0).clamp(min=0) / len(rows)
            ends = (len(values) ** torch.linspace(0, 1, _BANDS + 1)[1:-1]).round().long()
            for band, part in enumerate(values.tensor_split(ends)):
                self.spectrum[group, band] = part.sum() / max(len(part), 1)
                self.multiplicity[group, band] = len(part)

    def _scales(self) -> Tensor:
        return self.usual * (_SPREAD_OF_LOG_SCALE * PACE * self.log_scale).exp()

    def weights(self) -> Tensor:
        """`[..., outputs, features]`."""
        return self.weight * (PACE * self._scales()).index_select(-2, self.groups).mT

    def price(self, information: Tensor) -> Tensor:
        """For one output, given n·f as `[..., groups, 1]` or `[..., 1, 1]`: `[...]`."""
        pinned = (self._scales().square() * information * self.spectrum).log1p()
        return (self.multiplicity * pinned).sum((-2, -1)) / 2
