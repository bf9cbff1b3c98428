"""Random stratified theories, and tables to read them on."""

import itertools

import pandas as pd
from hypothesis import strategies as st

COMPLETE = pd.DataFrame(itertools.product(range(4), range(3), "uvw"), columns=[*"xyc"])
GAPPY = pd.DataFrame(
    itertools.product([0, 1, 2, None], [0, 2, None], ["u", "v", "w", None]), columns=[*"xyc"]
)
OPERATORS = {"<": "<", "=<": "<=", ">": ">", ">=": ">=", "=": "=", "\\=": "!="}
CLASSES = ("k0", "k1", "k2")

comparisons = st.tuples(
    st.just("compare"),
    st.sampled_from(["x", "y", "x + y", "x * y - 1"]),
    st.sampled_from(list(OPERATORS)),
    st.sampled_from(["0", "1", "2", "y"]),
)
memberships = st.tuples(st.just("in"), st.sets(st.sampled_from("uvw"), min_size=1).map(sorted))


def formulas(names):
    leaves = [comparisons, memberships, st.tuples(st.just("missing"), st.sampled_from("xyc"))]
    leaves += [st.tuples(st.just("name"), st.sampled_from(names))] * 2 if names else []
    return st.recursive(
        st.one_of(leaves),
        lambda inner: st.one_of(
            st.tuples(st.just("not"), inner),
            st.tuples(st.sampled_from(["=>", "<=>"]), inner, inner),
            st.tuples(st.sampled_from([",", ";", "of"]), inner, inner, inner),
        ),
        max_leaves=6,
    )


@st.composite
def programs(draw):
    names = ["h0", "h1", "k0", "h2", "k1", "k2"]
    clauses = [
        (name, draw(st.sampled_from([":-", "::-"])), draw(formulas(names[:stratum])))
        for stratum, name in enumerate(names)
        for _ in range(draw(st.integers(1, 2)))
    ]
    return draw(st.permutations(clauses))


def for_instil(formula):
    kind, *parts = formula
    if kind in ("compare", "name"):
        return " ".join(parts)
    if kind in ("in", "missing"):
        return f"c in [{', '.join(parts[0])}]" if kind == "in" else f"missing({parts[0]})"
    inner = [f"({for_instil(part)})" for part in parts]
    special = {"not": f"\\+ {inner[0]}", "of": f"2 of ({', '.join(inner)})"}
    return special.get(kind, f" {kind} ".join(inner))


def text_of(program):
    return "\n".join(f"{name} {neck} {for_instil(body)}." for name, neck, body in program)
