"""How Instil tells users about their mistakes, and about things worth knowing."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Mapping
from itertools import takewhile
from numbers import Integral
from traceback import walk_stack

_NAMES_LISTED = 8


class InstilError(ValueError):
    """The error for a mistake in the rules, data or options that Instil was given.

    Its message names the cause and says how to mend it. It is a subclass of `ValueError`.

    Examples
    --------
    >>> import instil
    >>> try:
    ...     instil.load_dataset("irs")
    ... except instil.InstilError as error:
    ...     print(error)
    Unknown data set 'irs'. Did you mean 'iris'?
    """


class InstilNotice(UserWarning):
    """The warning for something that Instil did or saw, and that you may not expect.

    It is a subclass of `UserWarning`, so the filters of the `warnings` module can silence it, or
    turn it into an error.

    Examples
    --------
    >>> import warnings
    >>> import pandas as pd
    >>> import instil
    >>> theory = instil.Theory.parse("class(adult) :- age >= 18.")
    >>> X = pd.DataFrame({"age": [12, 40]})
    >>> y = pd.Series(["adult", "minor"], index=[1, 0])
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always", instil.InstilNotice)
    ...     _ = theory.check(X, y)
    >>> print(caught[0].message)
    X and y have the same index in different orders. Rows are paired by position.
    """


def notify(message: str) -> None:
    """The warning points at the user's own line."""
    frames = (frame for frame, _ in walk_stack(sys._getframe()))
    names = (frame.f_globals.get("__name__", "") for frame in frames)
    ours = takewhile(lambda name: name.startswith("instil.") or name == "contextlib", names)
    warnings.warn(message, InstilNotice, stacklevel=1 + len(list(ours)))


def listed(names: Iterable[object]) -> str:
    """Quote the first few names.

    >>> listed(["a", "b"])
    "'a', 'b'"
    """
    quoted = [repr(str(name)) for name in names]
    rest = len(quoted) - _NAMES_LISTED
    return ", ".join(quoted[:_NAMES_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def nearest(name: str, known: Iterable[object], cutoff: float = 0.6) -> list[str]:
    by_folded = {str(candidate).casefold(): str(candidate) for candidate in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=3, cutoff=cutoff)
    return [by_folded[match] for match in matches]


def suggest(name: str, known: Iterable[object]) -> str:
    """A sentence that offers the nearest names or, with none near, the choices.

    >>> suggest("kinz", ["plain", "kins"])
    "Did you mean 'kins'?"
    """
    choices = list(known)
    if near := nearest(name, choices):
        return f"Did you mean {' or '.join(map(repr, near))}?"
    return f"Choose from {listed(choices)}." if choices else ""


def check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) < 2**32:
        raise InstilError(f"{name} must be a whole number from {least} up, not {value!r}.")


def look_up[T](kind: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise InstilError(f"Unknown {kind} {name!r}. {suggest(name, known)}")
    return known[name]
