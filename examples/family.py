"""Query a family tree, and then recover a lost `parent` fact from labels on `ancestor` alone."""

from itertools import permutations
from pathlib import Path

import torch

import instil

family = instil.Program.read(Path(__file__).with_name("family.pl"))
print(family.query("grandparent(abraham, X)"), end="\n\n")
print(family.query("ancestor(sarah, joseph)", proof=True)["proof"][0], end="\n\n")

people = sorted({*family.query("parent(X, _) ; parent(_, X)")["X"]})
ancestry = [f"ancestor({a}, {b})" for a, b in permutations(people, 2)]
labels = family.compile(outputs=ancestry)()

damaged = instil.Program.parse(str(family).replace("parent(isaac, jacob).", ""))
stated = damaged.compile(outputs="parent(X, Y)").outputs
guesses = [fact for a, b in permutations(people, 2) if (fact := f"parent({a}, {b})") not in stated]
# With every pair a candidate, exact probabilities are out of reach, and fuzzy truths serve.
module = damaged.compile(learnable=guesses, outputs=ancestry, logic="product")

optimiser = torch.optim.Adam(module.parameters(), lr=0.3, betas=(0.9, 0.9))
for _ in range(200):
    optimiser.zero_grad()
    # A grandparent taken for a parent gives the same ancestors, so prefer few new facts.
    loss = (module() - labels).square().sum() + 0.1 * module.logits.sigmoid().sum()
    loss.backward()
    optimiser.step()

recovered = {fact: round(truth, 2) for fact, truth in module.learned().items() if truth > 0.5}
print(f"Recovered, of {len(guesses)} candidates: {recovered}")
