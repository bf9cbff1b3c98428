"""Ground terms as plain values: a name is text, a number a float, and `f(a, 1)` a tuple."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from instil.language.source import Mistake
from instil.language.syntax import Call, Name, Number, Term, Text

Ground = str | float | tuple[Any, ...]
Atom = tuple[Any, ...]
"""A predicate's name, then its arguments."""

HIDDEN, SCAFFOLDING = " ", "\0"
"""These start the names of Instil's own predicates. Scaffolding is gone after the grounding."""
LARGEST_NUMBER = 2.0**53
"""From here on, a float cannot tell neighbouring whole numbers apart."""


def constant(term: Term) -> str | float | None:
    """A constant's value, or None. `abraham`, `'abraham'` and `"abraham"` are the same."""
    match term:
        case Number(value) if abs(value) >= LARGEST_NUMBER:
            raise Mistake("This number is too large to be exact. Quote it, as a name.", term.span)
        case Number(value):
            return value
        case Name(text) if not term.is_variable:
            return text
        case Text(text):
            return text
    return None


def ground(term: Term) -> Ground | None:
    """A term's value, or None if it holds a variable or arithmetic."""
    if not isinstance(term, Call):
        return constant(term)
    arguments = tuple(map(ground, term.arguments))
    return None if None in arguments else (term.name.text, *arguments)


def as_atom(term: Term) -> Atom | None:
    value = ground(term)
    return value if isinstance(value, tuple) else (value,) if isinstance(value, str) else None


def signature(atom: Term) -> tuple[str, int]:
    if isinstance(atom, Call):
        return atom.name.text, len(atom.arguments)
    if isinstance(atom, Name) and not atom.is_variable:
        return atom.text, 0
    why = ", and a program has no meta-calls" * isinstance(atom, Name)
    raise Mistake(f"{atom} is not a goal{why}. Write one like 'parent(X, Y)'.", atom.span)


def as_name(text: str) -> Name:
    """Make a constant from a text, with quotes if it is spelt like a variable."""
    return Name(text, quoted=text in ("", "is") or Name(text).is_variable)


def as_term(value: Ground) -> Term:
    if isinstance(value, tuple):
        return Call(as_name(value[0]), tuple(map(as_term, value[1:])))
    return as_name(value) if isinstance(value, str) else Number(value)


def written(value: Ground) -> str:
    """Write a value as a program would spell it.

    >>> written(("born", "Ada Lovelace", ("year", 1815.0)))
    "born('Ada Lovelace', year(1815))"
    """
    if isinstance(value, str):
        return str(as_name(value))
    if not isinstance(value, tuple):
        return str(Number(value))
    name, *arguments = map(written, value)
    return f"{name}({', '.join(arguments)})" if arguments else name


def depth_of(value: Ground) -> int:
    return 1 + max(map(depth_of, value)) if isinstance(value, tuple) else 0


def sort_key(value: Ground) -> tuple[Any, ...]:
    """Numbers by value, then names, then compound terms."""
    if isinstance(value, tuple):
        # Flat, since comparing nested keys would overflow the stack on a deep term.
        return 2, *chain.from_iterable([*map(sort_key, value)]), -1
    return isinstance(value, str), value


def matches(pattern: Term, atom: Atom, given: dict[str, Ground] | None = None) -> bool:
    """Whether the pattern matches the atom. If so, `given` gains the values of its variables."""
    bound = dict(given or {})

    def checks(term: Term, value: Ground) -> Iterator[bool]:
        if isinstance(term, Call):
            yield isinstance(value, tuple) and signature(term) == (value[0], len(value) - 1)
            assert isinstance(value, tuple)
            for pair in zip(term.arguments, value[1:], strict=True):
                yield from checks(*pair)
        elif isinstance(term, Name) and term.is_variable:
            yield term.text == "_" or bound.setdefault(term.text, value) == value
        else:
            yield constant(term) == value

    if (is_match := all(checks(pattern, atom))) and given is not None:
        given |= bound
    return is_match
