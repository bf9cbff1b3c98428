"""Random stratified programs, written once for Instil and once for clingo."""

import itertools

import clingo
import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies as st
from knowledge.random_theories import CLASSES, COMPLETE, GAPPY, OPERATORS, programs, text_of
from support import bind

from instil import KBANN

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")


def for_clingo(formula, rules):
    """Atoms that say the formula is definitely true, and definitely false, on row R."""
    kind, *parts = formula
    if kind == "name":
        return f"yes({parts[0]},R)", f"no({parts[0]},R)"
    if kind == "compare":
        test = f"{parts[0]} {OPERATORS[parts[1]]} {parts[2]}".upper()
        cells = ",".join(f"{name}(R,{name.upper()})" for name in "xy" if name.upper() in test)
        true, false = [f"{cells},{test}"], [f"{cells},not {test}"]
    elif kind == "in":
        true = [f"c(R,{value})" for value in parts[0]]
        false = [f"c(R,{value})" for value in "uvw" if value not in parts[0]]
    elif kind == "missing":
        true, false = [f"not {parts[0]}(R,_)"], [f"{parts[0]}(R,_)"]
    else:
        t, f = zip(*(for_clingo(part, rules) for part in parts), strict=True)
        two_of = lambda atoms: [",".join(p) for p in itertools.combinations(atoms, 2)]  # noqa: E731
        true, false = {
            "not": lambda: (f, t),
            ",": lambda: ([",".join(t)], f),
            ";": lambda: (t, [",".join(f)]),
            "of": lambda: (two_of(t), two_of(f)),
            "=>": lambda: ([f[0], t[1]], [f"{t[0]},{f[1]}"]),
            "<=>": lambda: ([",".join(t), ",".join(f)], [f"{t[0]},{f[1]}", f"{f[0]},{t[1]}"]),
        }[kind]()
    atoms = f"yes({len(rules)},R)", f"no({len(rules)},R)"
    for atom, bodies in zip(atoms, (true, false), strict=True):
        rules += [f"{atom} :- row(R),{body}." for body in bodies]
    return atoms


def judged(rules, table, names):
    facts = [f"row(0..{len(table) - 1})."] + [
        f"{name}({row},{cell if name == 'c' else int(cell)})."
        for name, cells in table.items()
        for row, cell in cells.dropna().items()
    ]
    control = clingo.Control(["0", "--warn=none"])
    control.add("base", [], "\n".join(facts + rules))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        (atoms,) = [set(map(str, model.symbols(atoms=True))) for model in models]
    return np.array([[f"yes({name},{row})" in atoms for name in names] for row in table.index])


@settings(max_examples=120)
@given(programs(), st.sampled_from([COMPLETE, GAPPY]))
def test_every_logic_and_an_untrained_kbann_agree_with_clingo(program, table):
    rules, refuted = [], {}
    for name, _, body in program:
        true, false = for_clingo(body, rules)
        rules.append(f"yes({name},R) :- {true}.")
        refuted.setdefault(name, []).append(false)
    rules += [f"no({name},R) :- {','.join(atoms)}." for name, atoms in refuted.items()]
    expected = judged(rules, table, CLASSES)

    knowledge = bind(text_of(program), table, classes=CLASSES)
    for logic in ("exact", "godel", "lukasiewicz", "product"):
        assert (knowledge.truth(table, logic).to_numpy() == expected).all(), logic
    with torch.no_grad():
        logits = KBANN().inject(knowledge)(knowledge.inputs(table), knowledge.encode(table))
    assert ((logits > 0).numpy() == expected).all()


def comparisons_of(*terms):
    return st.tuples(
        *(st.sampled_from(each) for each in (terms, list(OPERATORS), (*terms, "1", "2")))
    )


output_clauses = st.lists(
    st.tuples(comparisons_of("A", "B"), st.sampled_from(["A", "B", "0", "1", "A + B"])),
    min_size=1,
    max_size=3,
)


@settings(max_examples=150)
@given(
    output_clauses,
    output_clauses,
    comparisons_of("M", "N", "M + N", "M * M"),
    st.booleans(),
    st.booleans(),
)
def test_helpers_with_outputs_agree_with_clingo(f, g, test, chained, negated):
    def written(spelt, assign, negation, row):
        def comparison(left, operator, right):
            return f"{left} {spelt(operator)} {right}"

        helpers = [
            f"{name}(A,B,Y) :- {row[0]}{comparison(*guard)}, Y {assign} {value}."
            for name, clauses in (("f", f), ("g", g))
            for guard, value in clauses
        ]
        calls = (
            f"f(X,Y,M), g({'M' if chained else 'Y'},X,N), M + N > -9"
            if chained
            else "f(X,Y,M), g(Y,X,N)"
        )
        goal = f"{negation * negated}{comparison(*test)}"
        return [*helpers, f"{row[1]} {calls}, {goal}."]

    expected = judged(
        written(OPERATORS.get, "=", "not ", ("A=0..9,B=0..9,", "yes(hit,R) :- x(R,X),y(R,Y),")),
        COMPLETE,
        ["hit"],
    )
    text = "\n".join(written(str, "is", "\\+ ", ("", "hit :-")))
    for unread in {"M", "N"} - set(" ".join(test)) if not chained else ():
        text = text.replace(f",{unread})", ",_)")
    assert (bind(text, COMPLETE).truth(COMPLETE)[["hit"]].to_numpy() == expected).all()
