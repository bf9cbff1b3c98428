"""Spellings of one label."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from instil.errors import listed, notify


def label_key(text: str) -> str:
    """Normalise a label's case and Unicode form, and drop a final full stop.

    >>> label_key(">50K."), label_key("Ｎｏ")
    ('>50k', 'no')
    """
    return _tidy(text).casefold()


def main_spellings(counts: Mapping[str, int]) -> list[str]:
    """Return the commonest spelling of each class, among those that differ only in form."""
    alike: dict[str, list[str]] = defaultdict(list)
    for text in counts:
        alike[label_key(text)].append(text)
    kept = []
    for texts in alike.values():
        tidy = {_tidy(text) for text in texts}
        classes: dict[str, list[str]] = defaultdict(list)
        for text in sorted(texts, key=lambda each: (-counts[each], each)):
            classes[label_key(text) if _is_one_word(tidy) else _tidy(text)].append(text)
        for main, *others in classes.values():
            kept.append(main)
            if others:
                notify(f"Read the label {listed(others)} as {main!r}.")
        if len(classes) > 1:
            notify(f"The labels {listed(texts)} differ only in case, and are separate classes.")
    return kept


def class_spelt(text: str, names: tuple[str, ...]) -> int:
    """The one class of which this text is another spelling, or -1."""
    for form in (_tidy, label_key):
        if len(found := [at for at, name in enumerate(names) if form(name) == form(text)]) == 1:
            return found[0]
    return -1


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).removesuffix(".").rstrip() or text


def _is_one_word(texts: set[str]) -> bool:
    """Whether case is irrelevant, as in `Yes` and `yes`, but not `A` and `a` or `Aa` and `AA`."""
    return all(
        (len(text) > 2 or text.casefold() in ("no", "ok"))
        and text in (text.lower(), text.upper(), text.title(), text.capitalize())
        for text in texts
    )
