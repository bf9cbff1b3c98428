"""The probabilities of a compiled program's outputs, from those of its markers."""

from collections.abc import Iterable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from instil.relational.grounding import Grounding
from instil.relational.probability.answers import ROUNDING
from instil.relational.probability.choices import Choices
from instil.relational.probability.compiling import compile_sums
from instil.relational.probability.counting import Counting, given_last, safe_log


class Inference(nn.Module):
    """Maps weights `[rows, batch]` to `[outputs, batch]`, given that no constraint is broken."""

    owners: Tensor
    is_several: Tensor

    def __init__(
        self,
        grounding: Grounding,
        outputs: Sequence[int | None],
        families: Iterable[Sequence[int]],
        given: Iterable[int],
        limit: int,
    ) -> None:
        super().__init__()
        self.choices = Choices(grounding, families, given)
        self.counting = Counting(compile_sums(grounding, self.choices, outputs, limit))
        self.register_buffer("owners", torch.tensor(self.choices.owners), persistent=False)
        self.register_buffer(
            "is_several", torch.tensor(self.choices.is_several)[:, None], persistent=False
        )

    def totals(self, chances: Tensor) -> Tensor:
        """Of each choice's markers, and last of those that are in none."""
        zeros = chances.new_zeros(len(self.choices.members) + 1, chances.shape[1])
        return zeros.index_add(0, self.owners, chances)

    def normalised(self, chances: Tensor) -> Tensor:
        """Learned facts that exclude one another may come to add up to more than 1."""
        totals = self.totals(chances).index_fill(
            0, self.owners.new_tensor([len(self.choices.members)]), 1
        )
        return chances / torch.where(totals > 1, totals, 1)[self.owners]

    def weights(self, chances: Tensor, rounding: float = ROUNDING) -> Tensor:
        """What a softmax lacks of 1 is rounding. As an outcome, it would swamp a tiny answer."""
        none = 1 - self.totals(chances)[:-1]
        return torch.cat([chances, none.masked_fill(self.is_several & (none < rounding), 0)])

    def forward(self, weights: Tensor) -> Tensor:
        found = self.counting.conditional(weights, partial(safe_log, weights))
        # Rounding may pass 1. The value is mended, and the gradient kept.
        return found - (found.detach() - 1).clamp(min=0)

    def logarithms(self, weights: Tensor) -> Tensor:
        return given_last(self.counting.logarithms(weights, partial(safe_log, weights)))
