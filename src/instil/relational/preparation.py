"""Grounds a whole program, once its evidence and aggregates are written as plain clauses."""

from collections.abc import Iterable, Iterator, Sequence

from instil.language.source import Mistake, Source
from instil.language.syntax import Clause, Name, Term, walk
from instil.relational.aggregates import Aggregates
from instil.relational.annotations import is_uncertain
from instil.relational.bodies import is_aggregate
from instil.relational.dependencies import QUERY, Predicate, defined_by, reached, read_by, uses_of
from instil.relational.evidence import EVIDENCE, constraints
from instil.relational.ground_terms import Atom, signature
from instil.relational.grounding import Grounding, Stated, ground_clauses
from instil.relational.prolog_reading import refuse_differences
from instil.relational.truths import truths_of

_FAIL = "fail", 0


def ground_program(
    stated: Sequence[Stated],
    depth: int | None,
    limit: int,
    goals: Sequence[tuple[Term, Source]] | None = None,
    *,
    keeps_rules: bool = False,
    is_prolog: bool = False,
) -> Grounding:
    """Ground a program.

    With `keeps_rules`, nothing is simplified, and each ground rule has its clause's marker. With
    `is_prolog`, anything that ProbLog would read differently is refused.

    With `is_prolog`, what ProbLog would read in another way is refused.
    """
    for goal, source in goals or ():
        with source.reporting():
            signature(goal)
    atoms = None if goals is None else [goal for goal, _ in goals]
    stated = _Preparation(stated, depth, limit).plain(atoms, is_prolog)
    if keeps_rules:
        stated = [each._replace(is_open=True) for each in stated]
    return ground_clauses(stated, depth, limit, atoms, is_prolog=is_prolog)


class _Preparation:
    def __init__(self, stated: Sequence[Stated], depth: int | None, limit: int) -> None:
        self._stated, self._depth, self._limit = list(stated), depth, limit
        self._uses = uses_of(each.clause for each in stated)
        self._aggregates = Aggregates(self._is_certain, self._solve)
        self._tabled: dict[int, list[Stated]] = {}
        self._asking: list[Source] = []

    def plain(self, goals: Sequence[Term] | None, is_prolog: bool) -> list[Stated]:
        # A program that reads `evidence` or `query`, or defines `fail`, means its own predicates.
        read = read_by(*(each.clause.body for each in self._stated), *goals or ())
        self._stated = [new for each in self._stated for new in self._observed(each, read)]
        if _FAIL in read and _FAIL not in defined_by(*(each.clause for each in self._stated)):
            self._stated.append(
                self._stated[-1]._replace(clause=Clause(Name("fail"), Name("false")))
            )
        checks = [each.clause.body for each in self._stated if each.clause.head is None]
        if is_prolog:
            refuse_differences(self._stated, goals or ())
        needed = None if goals is None else reached(read_by(*goals, *checks), self._uses)
        return list(self._without_aggregates(needed, keeps_others=True))

    def _observed(self, each: Stated, read: set[Predicate]) -> Iterable[Stated]:
        clause, special = each.clause, (defined_by(each.clause) & {QUERY, *EVIDENCE}) - read
        if not special or each.is_open:
            return [each]
        if QUERY in special:
            return []
        with each.source.reporting():
            if is_uncertain(clause) or (
                clause.body and not self._is_certain(read_by(clause.body), set())
            ):
                raise Mistake(
                    "An evidence clause cannot have a probability, or a body that depends on one.",
                    clause.span,
                )
            return [each._replace(clause=new) for new in constraints(clause)]

    def _without_aggregates(
        self, needed: set[Predicate] | None, *, keeps_others: bool
    ) -> Iterator[Stated]:
        for place, each in enumerate(self._stated):
            clause, source, _ = each
            if clause.head is None:
                is_needed = keeps_others
            else:
                is_needed = needed is None or not clause.body or bool(defined_by(clause) & needed)
            if is_needed and clause.body and any(map(is_aggregate, walk(clause.body))):
                if place not in self._tabled:
                    self._asking.append(source)
                    with source.reporting():
                        found = self._aggregates.without(clause)
                    self._tabled[place] = [Stated(new, source) for new in found]
                    self._asking.pop()
                yield from self._tabled[place]
            elif is_needed or keeps_others:
                yield each

    def _is_certain(self, predicates: set[Predicate], avoided: set[Predicate]) -> bool:
        uncertain = (
            each.clause for each in self._stated if each.is_open or is_uncertain(each.clause)
        )
        return reached(predicates, self._uses).isdisjoint(avoided | defined_by(*uncertain))

    def _solve(self, rule: Clause, tables: list[Clause]) -> list[Atom]:
        assert rule.head
        needed, source = reached(read_by(rule.body), self._uses), self._asking[-1]
        below = self._without_aggregates(needed, keeps_others=False)
        stated = [each._replace(is_open=False) for each in below]
        stated += [Stated(each, source) for each in (*tables, rule)]
        grounding = ground_clauses(stated, self._depth, self._limit, [rule.head])
        grounding.check_depth([predicate := signature(rule.head)], whole=True)
        found = [n for n, atom in grounding.atoms.items() if atom[0] == predicate[0]]
        truths = truths_of(grounding, found, None, self._limit)
        return [grounding.atoms[n] for n in found if truths[n]]
