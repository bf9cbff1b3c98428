"""The judge tries every assignment of every rule, stratum by stratum, and shares no code."""

import random
from itertools import product

import pytest

from instil import Program

pytestmark = pytest.mark.filterwarnings("ignore:.*ranges over every term")

CONSTANTS, VARIABLES = "abc", "XYZ"


def random_program(seed, fuzzy):
    """Predicate n lies in stratum n // 2. A rule is (truth, head, positive, negative, apart)."""
    draw = random.Random(seed)
    arities = [draw.choice([0, 1, 2, 2]) for _ in range(6)]

    def atom(predicate, terms):
        return predicate, tuple(draw.choice(terms) for _ in range(arities[predicate]))

    def truth():
        return draw.choice([1, 1, 0.9, 0.7, 0.45, 0.2]) if fuzzy else 1

    facts = [*range(6), *draw.choices(range(3), k=6)]
    rules = [(truth(), atom(predicate, CONSTANTS), [], [], []) for predicate in facts]
    for head in draw.choices(range(6), k=9):
        lower = head - head % 2
        positive = [
            atom(draw.randrange(lower + 2), VARIABLES + "a") for _ in range(draw.randint(1, 3))
        ]
        bound = [term for _, terms in positive for term in terms] + ["b"]
        negative = [
            atom(draw.randrange(lower), [*bound, "_"]) for _ in range(lower and draw.randint(0, 2))
        ]
        different = [draw.choices(bound, k=2)] * (draw.random() < 0.2)
        rules.append(
            (truth(), atom(head, [*bound, *VARIABLES[: seed % 2]]), positive, negative, different)
        )
    return rules


def spelt(atom):
    predicate, terms = atom
    return f"p{predicate}" + f"({', '.join(terms)})" * bool(terms)


def text_of(rules):
    lines = ["constants(a, b, c)."]
    for truth, head, positive, negative, different in rules:
        body = [f"\\+ {spelt(each)}" for each in negative] + [*map(spelt, positive)]
        body += [f"{left} \\= {right}" for left, right in different]
        lines.append(f"{truth} :: {spelt(head)} :- {', '.join(body) or 'true'}.")
    return "\n".join(lines)


def judge(rules):
    model = {}

    def truth_of(atom, values):
        choices = [CONSTANTS if term == "_" else values.get(term, term) for term in atom[1]]
        return max(model.get((atom[0], terms), 0) for terms in product(*choices))

    for stratum in range(3):
        before = None
        while before != model:
            before = dict(model)
            for rule, chosen in product(rules, product(CONSTANTS, repeat=3)):
                truth, (predicate, terms), positive, negative, different = rule
                values = dict(zip(VARIABLES, chosen, strict=True))
                is_apart = all(values.get(a, a) != values.get(b, b) for a, b in different)
                if predicate // 2 == stratum and is_apart:
                    parts = [truth_of(each, values) for each in positive]
                    parts += [1 - truth_of(each, values) for each in negative]
                    head = predicate, tuple(values.get(term, term) for term in terms)
                    model[head] = max(model.get(head, 0), min([truth, *parts]))
    return {spelt(atom): truth for atom, truth in model.items() if truth} | {
        "constants(a, b, c)": 1
    }


@pytest.mark.parametrize("fuzzy", [False, True])
def test_random_stratified_programs_have_the_judges_model(fuzzy):
    for seed in range(150):
        rules = random_program(seed, fuzzy)
        module = Program.parse(text_of(rules)).compile(logic="godel")
        found = {a: t for a, t in zip(module.outputs, module().tolist(), strict=True) if t}
        assert found == pytest.approx(judge(rules), abs=1e-6), text_of(rules)


def test_answers_with_proofs_are_the_judges_and_rest_on_true_steps():
    for seed in range(60):
        rules = random_program(seed, fuzzy=True)
        model, (_, (_, terms), *_) = judge(rules), rules[5]
        goal = spelt((5, VARIABLES[: len(terms)]))
        answers = Program.parse(text_of(rules)).query(goal, proof=True, logic="godel")
        found = {spelt((5, row[:-2])): row[-2] for row in answers.itertuples(index=False)}
        assert found == pytest.approx({a: t for a, t in model.items() if a.startswith("p5")})
        for line in "\n".join(answers["proof"]).splitlines():
            step = line.partition("%")[0].rpartition("::")[2].strip()
            assert step.startswith("\\+") or step in model
