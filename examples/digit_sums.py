"""Learn to read digits from the sums of pairs alone, and then answer for their differences."""

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import instil

torch.manual_seed(0)
images, digits = load_digits(return_X_y=True)
parts = train_test_split(images / 16, digits, test_size=0.25, stratify=digits, random_state=0)
x_train, x_test = (torch.tensor(each).float() for each in parts[:2])
digits_train, digits_test = map(torch.tensor, parts[2:])


def compiled(rule: str) -> instil.CompiledProgram:
    return instil.Program.parse(rule).compile(
        inputs=[f"digit({place}, {digit})" for place in ("first", "second") for digit in range(10)],
        exclusive=["digit(first, _)", "digit(second, _)"],
        outputs="result(_)",
    )


sums = compiled("result(S) :- digit(first, A), digit(second, B), S is A + B.")
network = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10), nn.Softmax(-1))

optimiser = torch.optim.Adam(network.parameters(), lr=0.005)
for pairs in torch.randint(len(x_train), (1500, 64, 2)):
    truths = sums(network(x_train[pairs]).flatten(1))
    loss = nn.functional.nll_loss((truths + 1e-9).log(), digits_train[pairs].sum(1))
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

digit_accuracy = (network(x_test).argmax(1) == digits_test).float().mean()
print(f"Single digits, whose labels it never saw: {digit_accuracy:.1%}")

differences = compiled("result(D) :- digit(first, A), digit(second, B), D is A - B.")
pairs = torch.randint(len(x_test), (2000, 2))
answers = differences(network(x_test[pairs]).flatten(1)).argmax(1) - 9
first, second = digits_test[pairs].T
difference_accuracy = (answers == first - second).float().mean()
print(f"Differences, a program that it never trained on: {difference_accuracy:.1%}")
