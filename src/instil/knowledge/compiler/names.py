"""How a name in a rule finds a column, a category or a class."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from instil.data.cells import parse_number
from instil.data.schema import ANSWERS
from instil.data.target import Target
from instil.errors import listed
from instil.language.source import Mistake
from instil.language.syntax import Name, Number, Term, Text

_SEPARATORS = re.compile(r"(?<=[^\W\d_])[\s_.\-]+(?=[^\W\d_])")


def loosely(text: str) -> str:
    """Normalise a name by dropping its case and the separators between letters.

    >>> loosely("Petal_Length"), loosely("X_3a"), loosely("A+")
    ('petallength', 'x_3a', 'a+')
    """
    return _SEPARATORS.sub("", text).casefold()


class Names:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        names = [unicodedata.normalize("NFC", name) for name in names]  # As rule text is.
        self._exact = {name: index for index, name in enumerate(names)}
        self._loose: dict[str | float, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            self._loose[loosely(name)].append(index)
            if (number := parse_number(name)) is not None:
                self._loose[number].append(index)

    def matches(self, term: Term) -> list[int]:
        if isinstance(term, Number):
            return self._loose.get(term.value, [])
        if not isinstance(term, Name | Text):
            return []
        if term.text in self._exact:
            return [self._exact[term.text]]
        if isinstance(term, Name) and not term.quoted:
            return self._loose.get(loosely(term.text), [])
        number = parse_number(term.text)
        return [] if number is None else self._loose.get(number, [])

    def find(self, term: Term) -> int | None:
        matches = self.matches(term)
        if len(matches) > 1:
            raise Mistake(
                f"{term} could be any of {listed(self.names[index] for index in matches)}. "
                "Write the one you mean exactly, in single quotes.",
                term.span,
            )
        return matches[0] if matches else None


class Labels(Names):
    """A target's classes. The bare name of a yes-or-no target is its true class."""

    def __init__(self, target: Target) -> None:
        super().__init__(target.names)
        answers = [ANSWERS.get(name.casefold()) for name in target.names]
        is_yes_no = len(answers) == 2 and set(answers) == {True, False}
        self.true = [answers.index(True)] if is_yes_no else []
        self._target = Names([target.name] if target.name else [])

    def matches(self, term: Term) -> list[int]:
        is_bare = isinstance(term, Name) and self._target.matches(term)
        return super().matches(term) or (self.true if is_bare else [])


def spelling(term: Term) -> str:
    """A name or constant without its quotes."""
    return term.text if isinstance(term, Name | Text) else str(term)
