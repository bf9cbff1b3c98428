"""Lets the trainer run any module that has `forward(x, facts)` and `loss(x, y, facts)`."""

from torch import Tensor, nn

from instil.data.target import Target
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.nn.educated import Educated
from instil.nn.network_adapter import raw_outputs

_LEAST_LOGIT = -1e4


class Foreign(Educated):
    def __init__(self, module: nn.Module, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        if not isinstance(module, nn.Module) or not callable(getattr(module, "loss", None)):
            raise InstilError(
                "An injector's inject(network, knowledge) must return a torch.nn.Module with "
                "forward(x, facts) and loss(x, y, facts)."
            )
        self.calls = _Calls(module, knowledge.target)
        self.learns_from_unlabelled = getattr(module, "learns_from_unlabelled", False)

    def prepare(self, facts: Tensor) -> Tensor:
        return facts

    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.outputs.predict(self.calls(x, signals)[0])

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        return self.calls(x, signals, self.outputs.labels(targets))[0]


class _Calls(nn.Module):
    """Both of the module's methods behind `forward`, which is all that a population can map."""

    def __init__(self, module: nn.Module, target: Target) -> None:
        super().__init__()
        self.module = module
        self.target = target

    def forward(self, x: Tensor, facts: Tensor, y: Tensor | None = None) -> tuple[Tensor]:
        if y is not None:
            return (self.module.loss(x, y, facts),)  # type: ignore[operator]
        raw = raw_outputs(lambda: self.module(x, facts), self.target)
        # A constraint may have made a logit infinite, which no held-out loss could bear.
        return (raw if self.target.is_numeric else raw.clamp(_LEAST_LOGIT, -_LEAST_LOGIT),)
