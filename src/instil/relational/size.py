"""The size of a rule's grounding, counted from the facts without listing it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import prod

from instil.language.syntax import Name, is_operation
from instil.relational.bodies import Goals, is_atom, names
from instil.relational.ground_terms import Atom, matches, signature

_MOST_PARTIAL_MATCHES = 200_000


def least_instances(
    goals: Goals, facts: Mapping[tuple[str, int], Sequence[Atom]], limit: int
) -> int:
    """How many combinations of facts the atoms match; 0 if few, or if that is hard to tell."""
    atoms = list(filter(is_atom, goals))
    is_flat = all(not part.parts for atom in atoms for part in atom.parts)
    tables = [facts.get(signature(atom), ()) for atom in atoms]
    equalities = (names([goal]).keys() for goal in goals if is_operation(goal, "="))
    joins_by_equality = any(each <= names(atoms).keys() for each in equalities)
    if prod(map(len, tables)) <= limit or not is_flat or joins_by_equality:
        return 0
    # Each variable is summed out once no later atom has it.
    kept: list[str] = []
    counts: Counter[tuple] = Counter({(): 1})
    for place, (atom, table) in enumerate(zip(atoms, tables, strict=True)):
        columns = {p.text: n for n, p in enumerate(atom.parts, 1) if isinstance(p, Name)}
        own, later = names([atom]), names(atoms[place + 1 :])
        joined = [name for name in kept if name in own]
        new = [name for name in own if name in later and name not in kept]
        index: dict[tuple, Counter[tuple]] = defaultdict(Counter)
        for fact in (fact for fact in table if matches(atom, fact)):
            key, rest = (tuple(fact[columns[name]] for name in each) for each in (joined, new))
            index[key][rest] += 1
        before, counts = counts, Counter()
        for values, times in before.items():
            bound = dict(zip(kept, values, strict=True))
            staying = tuple(bound[name] for name in kept if name in later)
            for rest, more in index[tuple(bound[name] for name in joined)].items():
                counts[staying + rest] += times * more
            if len(counts) > _MOST_PARTIAL_MATCHES:
                return 0
        kept = [name for name in kept if name in later] + new
    return counts.total()
