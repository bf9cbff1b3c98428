"""Ground atoms as ProbLog prints them: without spaces, and each constant as it is written."""

from collections.abc import Sequence

from instil.language.syntax import Call, Name, Number, Text, walk
from instil.relational.annotations import heads
from instil.relational.decimals import decimal_arguments, is_decimal
from instil.relational.dependencies import atoms_in
from instil.relational.ground_terms import Atom, Ground, constant, written
from instil.relational.grounding import Stated


class Printer:
    def __init__(self, stated: Sequence[Stated]) -> None:
        self._decimals = decimal_arguments(stated)
        self._spellings: dict[Ground | None, str] = {}
        self._whole: set[tuple[str, int, float]] = set()
        """The numbers that are written without a point, with their predicates and places."""
        for clause, source, _ in stated:
            for term in walk(*heads(clause.head), *atoms_in(clause.body)):
                if isinstance(term, Name | Text):
                    self._spellings.setdefault(constant(term), str(term))
                for place, part in enumerate(term.parts):
                    if isinstance(part, Number) and isinstance(term, Call):
                        if is_decimal(part, source.text):
                            self._decimals.add((term.name.text, place))
                        else:
                            self._whole.add((term.name.text, place, part.value))

    def of(self, atom: Atom) -> str:
        name, *arguments = atom
        texts = [self._argument(name, place, value) for place, value in enumerate(arguments)]
        return self._spellings.get(name, written(name)) + f"({','.join(texts)})" * bool(texts)

    def _argument(self, name: str, place: int, value: Ground) -> str:
        if not isinstance(value, float):
            return self.of(value if isinstance(value, tuple) else (value,))
        has_point = (name, place) in self._decimals and (name, place, value) not in self._whole
        return repr(value) if has_point else written(value)
