"""Many modules of one shape as a single module, whose state has a leading axis of members."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, partial

import torch
from torch import Tensor, nn
from torch.func import vmap

from instil.engine.torch_internals import slots
from instil.errors import listed, notify
from instil.nn.educated import Educated
from instil.nn.stackable import Stackable


class Population:
    def __init__(
        self, members: Sequence[Educated], seeds: Sequence[int], device: torch.device
    ) -> None:
        self.module = deepcopy(members[0])
        self._device = device
        self._mapped: list[_Mapped] = []
        originals = state(self.module)
        places = {id(tensor): place for place, tensor in enumerate(originals)}
        self._slots = [(table, key, places[id(table[key])]) for table, key in slots(self.module)]
        self._is_parameter = [isinstance(tensor, nn.Parameter) for tensor in originals]
        self._trained = {place for place, tensor in enumerate(originals) if tensor.requires_grad}
        of_rules = {places[id(parameter)] for parameter in self.module.rule_parameters()}
        self.rules = sorted(self._trained & of_rules)
        """Places in `tensors`, as are `weights` and `decayed`."""
        self.weights = sorted(self._trained - of_rules)
        self.decayed = {places[id(parameter)] for parameter in self.module.decayed()}
        self._parts = list(self.module.modules())
        self._numbers = set(_numbers(self._parts))
        self._map_foreign_parts(self.module, seeds)
        self.module.to(device)
        with torch.no_grad():
            states = map(cache(state), members)
            self._install([torch.stack(each).to(device) for each in zip(*states, strict=True)])

    def _install(self, tensors: Sequence[Tensor]) -> None:
        self.tensors = [
            nn.Parameter(tensor, place in self._trained) if self._is_parameter[place] else tensor
            for place, tensor in enumerate(tensors)
        ]
        for table, key, place in self._slots:
            table[key] = self.tensors[place]

    def _map_foreign_parts(self, module: nn.Module, seeds: Sequence[int]) -> None:
        for name, child in module.named_children():
            if isinstance(child, nn.ModuleList) or (
                isinstance(child, Stackable) and child.is_stackable
            ):
                self._map_foreign_parts(child, seeds)
            else:
                self._mapped.append(_Mapped(child, seeds, self._device))
                setattr(module, name, self._mapped[-1])

    def notify_of_lost_state(self) -> None:
        if lost := sorted({name for _, name, _ in set(_numbers(self._parts)) - self._numbers}):
            notify(
                f"Training changed the attribute {listed(lost)}, which the fitted model will not "
                "keep. If its predictions depend on it, make it a tensor with register_buffer."
            )

    def keep(self, members: Tensor) -> None:
        """Drop all members but these."""
        self._install([tensor.detach()[members] for tensor in self.tensors])
        for mapped in self._mapped:
            mapped.streams = [mapped.streams[member] for member in members.tolist()]


def _numbers(parts: Sequence[nn.Module]) -> Iterator[tuple[int, str, float]]:
    for number, part in enumerate(parts):
        plain = ((k, v) for k, v in vars(part).items() if type(v) in (int, float))
        yield from ((number, name, value) for name, value in plain)


def state(module: nn.Module) -> list[Tensor]:
    """Each tensor that differs between members, once, in a fixed order."""
    return list({id(table[key]): table[key] for table, key in slots(module)}.values())


@torch.no_grad()
def restore(module: Educated, saved: Sequence[Tensor]) -> Educated:
    for tensor, values in zip(state(module), saved, strict=True):
        tensor.copy_(values)
    return module.eval()


@contextmanager
def _borrowed_generator(device: torch.device) -> Iterator[torch.Generator]:
    """The one that dropout draws from, which is left as it was found."""
    generator = torch.default_generator
    if device.type == "cuda":
        index = torch.cuda.current_device() if device.index is None else device.index
        generator = torch.cuda.default_generators[index]
    before = generator.get_state()
    try:
        yield generator
    finally:
        generator.set_state(before)


class _Mapped(nn.Module):
    """Runs a module that knows nothing of populations, and that takes its tensors by name.

    It goes through `vmap` if it can. One that draws random numbers cannot, since each member
    must have its own stream, and neither can recurrent layers; those run a member at a time.
    """

    def __init__(self, module: nn.Module, seeds: Sequence[int], device: torch.device) -> None:
        super().__init__()
        self.module = module
        self.streams = [torch.Generator(device).manual_seed(seed).get_state() for seed in seeds]
        self._device = device
        self._slots = list(slots(module))
        self._vectorises: dict[tuple[object, ...], bool] = {}

    def forward(self, **inputs: Tensor) -> Tensor:
        stacked = [*inputs.values(), *(table[key] for table, key in self._slots)]
        call = partial(self._call, list(inputs))
        if len(self.streams) > 1 and self._can_vectorise((self.training, *inputs), call, stacked):
            return vmap(call)(*stacked)
        results = []
        with _borrowed_generator(self._device) as generator:
            for member, own in enumerate(zip(*(each.unbind() for each in stacked), strict=True)):
                generator.set_state(self.streams[member])
                results.append(call(*own))
                self.streams[member] = generator.get_state()
        return torch.stack(results)

    def _call(self, names: list[str], *tensors: Tensor) -> Tensor:
        """As `torch.func.functional_call`, whose search for the slots costs a fifth of a step."""
        stacked = [table[key] for table, key in self._slots]
        try:
            _fill(self._slots, own := tensors[len(names) :])
            result = self.module(**dict(zip(names, tensors, strict=False)))
            for (table, key), tensor in zip(self._slots, own, strict=True):
                # As after `self.count = self.count + 1`.
                if table[key] is not tensor:
                    tensor.copy_(table[key].detach())
            return result
        finally:
            _fill(self._slots, stacked)

    def _can_vectorise(
        self, mode: tuple[object, ...], call: Callable[..., Tensor], stacked: list[Tensor]
    ) -> bool:
        if mode not in self._vectorises:
            # The module's own faults are raised here, so what fails below fails only in vmap.
            with _borrowed_generator(self._device):
                call(*(each[0].clone() for each in stacked))
            try:
                vmap(call)(*(each.clone() for each in stacked))
            except torch.OutOfMemoryError:
                raise
            except RuntimeError:
                self._vectorises[mode] = False
            else:
                self._vectorises[mode] = True
        return self._vectorises[mode]


def _fill(places: Sequence[tuple[dict, str]], tensors: Sequence[Tensor]) -> None:
    for (table, key), tensor in zip(places, tensors, strict=True):
        table[key] = tensor
