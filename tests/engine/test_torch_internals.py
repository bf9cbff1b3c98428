"""Each private call gives what torch's public one does. Adam's is held in test_trainer.py."""

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from instil.engine.torch_internals import flops_of, slots


def test_slots_are_the_state_dict():
    network = nn.Sequential(nn.Linear(3, 4, bias=False), nn.BatchNorm1d(4))
    network.register_buffer("unsaved", torch.ones(1), persistent=False)
    found = [id(table[key]) for table, key in slots(network)]
    assert found == list(map(id, network.state_dict(keep_vars=True).values()))


def test_flops_are_those_of_torchs_counter():
    network = nn.Sequential(nn.Conv1d(1, 2, 3), nn.Flatten(), nn.Linear(12, 5))
    with FlopCounterMode(display=False) as counter:
        network(x := torch.ones(4, 1, 8))
    assert flops_of(lambda: network(x)) == counter.get_total_flops() > 0
