"""Lets the trainer run any module that has `forward(x, facts)` and `loss(x, y, facts)`.

Instil's own modules inside it are still run in stages, for the whole population at once, and
are handed the result when the user's code calls them.
"""

from collections.abc import Iterator
from inspect import signature

import torch
from torch import Tensor, nn

from instil.data.sample import Sample
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.nn.educated import Educated
from instil.nn.network_adapter import raw_outputs
from instil.nn.staged import BATCH, Batch, Staged

_LARGEST_LOGIT = 1e4
_STAND_IN = object()


class ModuleAdapter(Educated):
    """Adapts a user's module. Its signals are the facts, then those of each `Staged` part."""

    reads_rows_last = False

    def __init__(self, module: nn.Module, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        if not isinstance(module, nn.Module) or not callable(getattr(module, "loss", None)):
            raise InstilError(
                "An injector's inject(network, knowledge) must return a torch.nn.Module with "
                "forward(x, facts) and loss(x, y, facts)."
            )
        self._parts = [part for part in _staged_parts(module) if part.knowledge is knowledge]
        self._wrapped = [part for part in self._parts if isinstance(part, Educated)]
        facts = torch.zeros(2, knowledge.fact_encoder.layout.width)
        with torch.no_grad():
            prepared = [part.prepare(facts) for part in self._parts]
            signals = [part.read(each) for part, each in zip(self._parts, prepared, strict=True)]
        self._widths = [each.shape[1] for each in (facts, *prepared)]
        self._read_widths = [each.shape[1] for each in (facts, *signals)]
        self.calls = _Calls(module, knowledge, self._parts, self._read_widths)
        self._gives_weights = "weights" in signature(module.loss).parameters  # type: ignore[arg-type]
        probe = torch.cat([facts, *signals], dim=1)
        # If the loss only passes x and y on, the wrapped modules' losses can be computed for the
        # whole population at once.
        self._gives_losses = all(part.has_only_own_layers for part in self._wrapped) and (
            self._loss_runs_on(signals=probe, losses=torch.zeros(len(self._wrapped)))
        )
        # A loss that only passes y on supports what the wrapped modules do: weights, and rows with
        # no label.
        passes_labels_on = self._gives_losses or self._loss_runs_on(
            signals=probe,
            x=torch.zeros(2, knowledge.encoder.width),
            targets=self.outputs.targets(torch.zeros(2, dtype=torch.long)),
        )
        self.takes_weights = passes_labels_on or self._gives_weights
        self.learns_from_unlabelled = getattr(
            module,
            "learns_from_unlabelled",
            passes_labels_on and any(part.learns_from_unlabelled for part in self._wrapped),
        )
        self._hides_labels = self.learns_from_unlabelled and not hasattr(
            module, "learns_from_unlabelled"
        )

    @torch.no_grad()
    def _loss_runs_on(self, **inputs: Tensor) -> bool:
        """Whether the user's loss runs with a placeholder for `y`, and perhaps for `x`.

        If it does, it only passes them on to the modules that it wraps.
        """
        before = [(part, vars(part).copy()) for part in self.modules()]
        buffers = {name: each.clone() for name, each in self.named_buffers()}
        try:
            return bool(self._wrapped) and self.calls.eval()(**inputs) is not None
        except Exception:
            # A fault of any other kind shows again at the first step of training.
            return False
        finally:
            for part, attributes in before:
                vars(part).update(attributes)
            for name, each in self.named_buffers():
                each.copy_(buffers.get(name, each))

    @property
    def injected(self) -> nn.Module:
        return self.calls.module

    def augmented(self, sample: Sample, seed: int) -> Sample:
        # Hide the labels, since a loss that read them directly would silently ignore the weights.
        self._hides_labels |= sample.weights is not None and not self._gives_weights
        is_wanted = self.learns_from_unlabelled and self._wrapped
        return self._wrapped[0].augmented(sample, seed) if is_wanted else sample

    def rule_parameters(self) -> list[nn.Parameter]:
        return [parameter for part in self._parts for parameter in part.rule_parameters()]

    def decayed(self) -> list[nn.Parameter]:
        wrapped = {id(parameter) for part in self._wrapped for parameter in part.parameters()}
        own = [parameter for parameter in super().decayed() if id(parameter) not in wrapped]
        return own + [parameter for part in self._wrapped for parameter in part.decayed()]

    def prepare(self, facts: Tensor) -> Tensor:
        return torch.cat([facts, *(part.prepare(facts) for part in self._parts)], dim=1)

    def read(self, prepared: Tensor) -> Tensor:
        if all(type(part).read is Staged.read for part in self._parts):
            return prepared
        facts, *rest = prepared.split(self._widths, dim=-1)
        signals = [part.read(each) for part, each in zip(self._parts, rest, strict=True)]
        return torch.cat([facts, *signals], dim=-1)

    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.outputs.predict(self.calls(signals=signals, x=x))

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        given = {"x": x, "targets": targets}
        if not self._hides_labels:
            given["y"] = self.outputs.labels(targets)
        if self._gives_weights:
            given["weights"] = self.outputs.weights(targets)
        if self._gives_losses:
            own = dict(zip(self._parts, signals.split(self._read_widths, -1)[1:], strict=True))
            losses = [part.whole_loss(x, own[part], targets) for part in self._wrapped]
            given["losses"] = torch.stack(losses, dim=-1)
        try:
            return self.calls(signals=signals, **given)
        except (TypeError, AttributeError) as error:
            if not self._hides_labels:
                raise
            raise InstilError(
                f"The injector's loss failed: {error}\nIf it reads y only on some steps, give it a "
                "parameter named weights, which also says that it reads y."
            ) from error


def _staged_parts(module: nn.Module) -> Iterator[Staged]:
    for child in module.children():
        yield from [child] if isinstance(child, Staged) else _staged_parts(child)


class _Calls(nn.Module):
    """Routes the module's `forward` and `loss` through `forward`, which a population can vmap."""

    def __init__(
        self, module: nn.Module, knowledge: Knowledge, parts: list[Staged], widths: list[int]
    ) -> None:
        super().__init__()
        self.module, self._target, self._parts = module, knowledge.target, parts
        self._widths = widths
        self._wrapped = [part for part in parts if isinstance(part, Educated)]

    def forward(self, signals: Tensor, **given: Tensor) -> Tensor:
        """With `x` alone, the logits or the number, as `[outputs, rows]`. Otherwise the loss."""
        facts, *rest = signals.split(self._widths, dim=-1)
        x, y = given.get("x", _STAND_IN), given.get("y", _STAND_IN)
        losses = dict(zip(self._wrapped, given.get("losses", ()), strict=False))
        signals_of = dict(zip(self._parts, rest, strict=True))
        token = BATCH.set(Batch(x, y, facts, signals_of, given.get("targets"), losses))
        try:
            if given.keys() != {"x"}:
                weights = {"weights": given["weights"]} if "weights" in given else {}
                loss = self.module.loss(x, y, facts, **weights)  # type: ignore[operator]
                if not isinstance(loss, Tensor):
                    raise InstilError(f"An injector's loss must return a tensor, not {loss!r}.")
                return loss
            raw = raw_outputs(lambda: self.module(x, facts), self._target)
        finally:
            BATCH.reset(token)
        # An infinite logit would make the held-out loss infinite.
        return raw if self._target.is_numeric else raw.clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT)
