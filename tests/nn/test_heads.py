import pandas as pd
import torch

from instil import Theory
from instil.nn.heads import ClassHead


def test_a_tie_counts_as_a_guess():
    knowledge = Theory.parse("p :- x > 1.").bind(pd.DataFrame({"x": [0, 1, 2]}), [*"pqr"])
    head, rows = ClassHead(knowledge), torch.tensor([[0.0, 0, 0], [1, 1, 0], [1, 0, 0], [0, 1, 1]])
    errors = head.errors(rows.T, head.targets(torch.zeros(4, dtype=torch.long)))
    torch.testing.assert_close(errors / errors[-1], torch.tensor([2 / 3, 1 / 2, 0, 1]))
