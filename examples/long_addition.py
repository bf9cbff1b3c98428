"""Learn to read single digits from the sums of 15-digit numbers alone."""

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import instil

PLACES = 15
ADDITION = f"""
carry(0, 0).
total(I, T) :- first(I, A), second(I, B), carry(I, C), T is A + B + C.
carry(J, C) :- total(I, T), J is I + 1, C is div(T, 10).

agrees(0).
agrees(J) :- agrees(I), total(I, T), D is mod(T, 10), sum(I, D), J is I + 1.
right :- agrees({PLACES}), carry({PLACES}, C), sum({PLACES}, C).
"""

torch.manual_seed(0)
images, digits = load_digits(return_X_y=True)
parts = train_test_split(images / 16, digits, test_size=0.25, stratify=digits, random_state=0)
x_train, x_test = (torch.tensor(each).float() for each in parts[:2])
digits_train, digits_test = map(torch.tensor, parts[2:])

# The known sum is an input too, so that one small circuit serves every sum.
groups = [(name, place) for name in ("first", "second") for place in range(PLACES)]
groups += [("sum", place) for place in range(PLACES + 1)]
adder = instil.Program.parse(ADDITION).compile(
    inputs=[f"{name}({place}, {digit})" for name, place in groups for digit in range(10)],
    exclusive=[f"{name}({place}, _)" for name, place in groups],
    outputs="right",
)
network = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10), nn.Softmax(-1))
powers = 10 ** torch.arange(PLACES + 1)

optimiser = torch.optim.Adam(network.parameters(), lr=0.005)
for numbers in torch.randint(len(x_train), (500, 16, 2, PLACES)):
    sums = (digits_train[numbers] * powers[:-1]).sum((1, 2))
    known = nn.functional.one_hot(sums[:, None] // powers % 10, 10)
    chances = torch.cat([network(x_train[numbers]).flatten(1), known.flatten(1)], 1)
    optimiser.zero_grad()
    (-adder.log_prob(chances).mean()).backward()
    optimiser.step()

digit_accuracy = (network(x_test).argmax(1) == digits_test).float().mean()
print(f"Single digits, whose labels it never saw: {digit_accuracy:.1%}")
