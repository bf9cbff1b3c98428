"""Lets the trainer run a module from a user's own injector."""

from torch import Tensor, nn

from instil.errors import InstilError
from instil.injectors.activations import LastActivation
from instil.injectors.educated import Educated
from instil.injectors.host import per_class
from instil.tables.target import UNLABELLED


class Foreign(Educated):
    def __init__(self, module: nn.Module, classes: int) -> None:
        super().__init__(classes)
        if not isinstance(module, nn.Module) or not callable(getattr(module, "loss", None)):
            raise InstilError(
                "An injector's inject(network, knowledge) must return a torch.nn.Module with "
                "forward(x, facts) and loss(x, y, facts)."
            )
        self.calls = _Calls(module, classes)

    def prepare(self, facts: Tensor) -> Tensor:
        return facts

    def log_proba(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.calls(x, signals)[0].log_softmax(-2)

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        labels = targets.argmax(-1).masked_fill(targets.sum(-1) == 0, UNLABELLED)
        return self.calls(x, signals, labels)[0]


class _Calls(nn.Module):
    """Both of the module's methods behind `forward`, which is all that a population can map."""

    def __init__(self, module: nn.Module, classes: int) -> None:
        super().__init__()
        self.module = module
        self.classes = classes

    def forward(self, x: Tensor, facts: Tensor, y: Tensor | None = None) -> tuple[Tensor]:
        if y is not None:
            return (self.module.loss(x, y, facts),)  # type: ignore[operator]
        with LastActivation() as activation:
            output = self.module(x, facts)
        return (per_class(activation.logits(output), self.classes),)
