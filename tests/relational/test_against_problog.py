"""Random programs have two judges: a sum over worlds, which shares no code, and ProbLog."""

import random
from itertools import product
from math import prod

import pytest
from problog import get_evaluatable
from problog.engine_stack import NegativeCycle
from problog.program import PrologString

from instil import InstilError, Program

CONSTANTS = "ab"
MOST_WORLDS = 1500


def random_program(draw):
    """Predicate n lies in stratum n // 2. A clause is ([(chance, head)], positive, negative)."""
    arities = [draw.choice([0, 1, 1, 2]) for _ in range(6)]

    def atom(predicate, terms):
        return predicate, tuple(draw.choice(terms) for _ in range(arities[predicate]))

    def choice(predicate, terms, certainty):
        if draw.random() < certainty:
            return [(1, atom(predicate, terms))]
        shares = draw.choice([[0.3], [0.5], [0.85], [0.2, 0.45], [0.6, 0.4], [0.1, 0.2, 0.3]])
        pair = [predicate, predicate ^ 1]
        return [
            (p, atom(draw.choice(pair) if n else predicate, terms)) for n, p in enumerate(shares)
        ]

    clauses = [(choice(n, CONSTANTS, 0.1), [], []) for n in (0, 1, *draw.choices(range(3), k=2))]
    for head in [*range(2, 6), *draw.choices(range(6), k=4)]:
        lower = head - head % 2
        positive = [atom(draw.randrange(lower + 2), "XXYY_a") for _ in range(draw.randint(1, 2))]
        bound = [term for _, terms in positive for term in terms if term != "_"] + ["b"]
        negative = [atom(draw.randrange(lower), bound) for _ in range(lower and draw.randint(0, 1))]
        clauses.append((choice(head, bound, 0.7), positive, negative))
    evidence = [(atom(draw.randrange(6), CONSTANTS), draw.random() < 0.5) for _ in range(2)]
    queries = [atom(n, draw.choice(["XY", "Xab", "ab"])) for n in draw.sample(range(6), 3)]
    return clauses, evidence[: draw.randint(0, 2)], queries


def spelt(atom):
    return f"p{atom[0]}" + f"({','.join(atom[1])})" * bool(atom[1])


def text_of(clauses, evidence, queries):
    lines = []
    for heads, positive, negative in clauses:
        head = "; ".join(f"{chance}::" * (chance < 1) + spelt(atom) for chance, atom in heads)
        body = ", ".join([*map(spelt, positive), *(f"\\+ {spelt(each)}" for each in negative)])
        lines.append(f"{head} :- {body}." if body else f"{head}.")
    lines += [f"evidence({spelt(atom)}, {str(holds).lower()})." for atom, holds in evidence]
    return "\n".join([*lines, *(f"query({spelt(atom)})." for atom in queries)])


def instances(atoms):
    """Each `_` is a variable of its own."""
    apart = [
        (predicate, [(n, m) if term == "_" else term for m, term in enumerate(terms)])
        for n, (predicate, terms) in enumerate(atoms)
    ]
    variables = list({term: 0 for _, terms in apart for term in terms if term not in ("a", "b")})
    for chosen in product(CONSTANTS, repeat=len(variables)):
        values = dict(zip(variables, chosen, strict=True))
        yield [(predicate, tuple(values.get(t, t) for t in terms)) for predicate, terms in apart]


def least_model(rules):
    model = set()
    for stratum in range(3):
        own, size = [rule for rule in rules if rule[0][0] // 2 == stratum], -1
        while size < (size := len(model)):
            model |= {h for h, yes, no in own if model.issuperset(yes) and model.isdisjoint(no)}
    return model


def sum_over_worlds(clauses, evidence, queries):
    """None if the worlds are too many, and empty if the evidence cannot hold."""
    dice = []
    for heads, positive, negative in clauses:
        for atoms in instances([*(atom for _, atom in heads), *positive, *negative]):
            body = atoms[len(heads) :][: len(positive)], atoms[len(heads) + len(positive) :]
            dice.append(
                [(chance, (atom, *body)) for (chance, _), atom in zip(heads, atoms, strict=False)]
            )
    possible = least_model([(head, yes, ()) for die in dice for _, (head, yes, _) in die])
    dice = [die for die in dice if possible.issuperset(die[0][1][1])]
    for die in dice:
        if (rest := 1 - sum(chance for chance, _ in die)) > 1e-9:
            die.append((rest, None))
    if prod(map(len, dice)) > MOST_WORLDS:
        return None
    totals, allowed = {atom: 0 for each in queries for (atom,) in instances([each])}, 0
    for world in product(*dice):
        model = least_model([rule for _, rule in world if rule])
        if all((atom in model) == holds for atom, holds in evidence):
            allowed += (weight := prod(chance for chance, _ in world))
            for atom in model & totals.keys():
                totals[atom] += weight
    return {spelt(atom): total / allowed for atom, total in totals.items() if allowed}


def by_problog(text):
    """None where ProbLog takes a stratified program for one with a negative cycle."""
    try:
        found = get_evaluatable("ddnnf").create_from(PrologString(text)).evaluate()
    except NegativeCycle:
        return None
    return {str(atom): chance for atom, chance in found.items()}


def judged(seed):
    """A program whose evidence can hold, and its probabilities."""
    draw = random.Random(seed)
    while not (expected := sum_over_worlds(*(program := random_program(draw)))):
        if expected is not None:
            with pytest.raises(InstilError, match="probability of 0"):
                Program.parse(text_of(*program)).query()
    return text_of(*program), expected


def test_random_programs_have_the_probabilities_of_both_judges():
    unjudged = 0
    for seed in range(100):
        text, expected = judged(seed)
        found, theirs = dict(Program.parse(text).query().to_numpy()), by_problog(text)
        assert found.keys() <= expected.keys(), text
        unjudged += theirs is None
        # ProbLog also answers p(X, X) with p(a, b), so only what was asked is compared.
        for judge in (expected, theirs or expected):
            for atom in expected:
                assert abs(found.get(atom, 0) - judge.get(atom, 0)) < 1e-9, text
    assert unjudged <= 2
