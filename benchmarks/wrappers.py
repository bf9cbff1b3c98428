"""What it costs to be a user's method: a pass-through wrapper beside the injector that it wraps.

Each figure is the least training time of three studies, on one thread, from the table of costs.
"""

import sys
from dataclasses import dataclass

from torch import Tensor, nn

import instil

ROUNDS = 3


class PassThrough(nn.Module):
    def __init__(self, educated: nn.Module) -> None:
        super().__init__()
        self.educated = educated

    def forward(self, x: Tensor, facts: Tensor) -> Tensor:
        return self.educated(x, facts)

    def loss(self, x: Tensor, y: Tensor, facts: Tensor) -> Tensor:
        return self.educated.loss(x, y, facts)


@dataclass
class Wrapped:
    injector: instil.KILL | instil.KINS

    def inject(self, network: nn.Module, knowledge: instil.Knowledge) -> nn.Module:
        return PassThrough(self.injector.inject(network, knowledge))


def compare(name: str, injector: instil.KILL | instil.KINS) -> None:
    methods = {"plain": "rules", "bare": injector, "wrapped": Wrapped(injector)}
    options = {"degrade": ["drop", "flip"], "repeats": 2 if name == "census" else 8}
    results = [
        instil.study(*instil.load_dataset(name), methods=methods, jobs=1, progress=False, **options)
        for _ in range(ROUNDS)
    ]
    bare, wrapped = (
        min(each.settings["costs"][method]["training_seconds"] for each in results)
        for method in ("bare", "wrapped")
    )
    scores = results[0].runs.set_index("method")["accuracy"]
    same = (scores["bare"].to_numpy() == scores["wrapped"].to_numpy()).mean()
    print(
        f"{name:8}{type(injector).__name__:6}{bare * 1e3:8.1f} ms{wrapped * 1e3:8.1f} ms wrapped"
        f"{wrapped / bare:6.2f}x  {same:.0%} of runs equal",
        flush=True,
    )


if __name__ == "__main__":
    for data in sys.argv[1:] or ["iris", "bcw", "splice", "census"]:
        compare(data, instil.KILL())
        compare(data, instil.KINS())
