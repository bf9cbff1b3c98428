"""One cell of a decision table, as a goal about its column."""

import re

from instil.data.cells import ISO_DATE
from instil.data.clock import minutes_of
from instil.errors import notify
from instil.knowledge.decisions.constants import QUOTED, Constants, Unclear
from instil.language.source import MAX_NAME, MAX_NESTING
from instil.language.syntax import Call, Name, Number, Operation, Term, Text, is_operation

ANYTHING = re.compile(r"(?i)[-–—−*]*|any|else|otherwise")
_OPERATORS = {
    "<=": "=<", "=<": "=<", "≤": "=<", ">=": ">=", "=>": ">=", "≥": ">=", "!=": "\\=", "<>": "\\=",
    "≠": "\\=", "==": "=", "<": "<", ">": ">", "=": "=",
}  # fmt: skip
_COMPARISON = re.compile(rf"({'|'.join(_OPERATORS)})\s*(.*)", re.DOTALL)
_NEGATION = re.compile(r"(?is)not\s*\((.*)\)|not\s+(.+)")
_DOTS = r"\s*(?:\.\.\.?|…)\s*"
_RANGE = re.compile(rf"([\[\](])\s*([^\[\]()]+?|.+?\)){_DOTS}([^\[\]()]+?|.+?\))\s*([\[\])])")
_PAIR = re.compile(r"([\[\](])\s*([^,;]+?)\s*[,;]\s*([^,;]+?)\s*([\[\])])")
_SPANS = [
    re.compile(rf"([^\[\]()]+?){_DOTS}([^\[\]()]+)"),
    re.compile(r"(?i)(?:from\s+)?(\S*\d\S*)\s+(?:to|[-–—])\s+(\S*\d\S*)"),
    re.compile(r"(?i)between\s+(.+?)\s+and\s+(.+)"),
    re.compile(r"([^-–—e]*\d%?)[-–—](\d[^-–—]*)"),
]
_WHOLE_NUMBERS = re.compile(r"-?\d+(,(0|[1-9]\d*))+")
_KEPT_WHOLE = (
    rf"{QUOTED}|\b(?i:not)\s*\([^()]*\)|[\[(][^\[\]()]*[\[\])]|[A-Za-z]{{3,9}}\.? \d\d?, \d{{4}}"
)
_ADVICE = "Write a test like < 18, [18..65), not(a) or a, b. Put other text in double quotes."


def looks_like_test(cell: str) -> bool:
    return any(
        form.fullmatch(cell[:MAX_NAME]) for form in (ANYTHING, _COMPARISON, _RANGE, _NEGATION)
    )


def joined(operator: str, goals: list[Term]) -> Term:
    flat = [part for g in goals for part in (g.parts if is_operation(g, operator) else (g,))]
    return flat[0] if len(flat) == 1 else Operation(operator, tuple(flat))


class UnaryTests:
    def __init__(self, subject: Name, constants: Constants) -> None:
        self._subject, self._constants = subject, constants

    def goal(self, cell: str) -> Term | None:
        """Return the cell's goal, or None if it matches anything."""
        if cell == "-" or (ANYTHING.fullmatch(cell) and not self._constants.category(cell)):
            return None
        if len(cell) > MAX_NAME or len(re.findall(r"(?i)\bnot\b", cell)) > MAX_NESTING // 4:
            raise Unclear("This test is too long. Split it into several rows.")
        return self._any(cell)

    def _any(self, text: str) -> Term:
        # A category is itself, even if it holds a comma or looks like a test.
        if found := self._constants.category(text):
            return self._compare("=", found)
        if (negation := _NEGATION.fullmatch(text)) and ")" not in _bare(negation[1] or ""):
            return Operation("not", (self._any((negation[1] or negation[2] or "").strip()),))
        goals = [self._all(item) for item in self._items(text)]
        if len(goals) > 1 and all(is_operation(goal, "=") for goal in goals):
            members = Operation("list", tuple(goal.parts[1] for goal in goals))
            return Operation("in", (self._subject, members))
        match sorted(goals, key=str):
            case [
                Operation("<" | "=<", (_, Number(high))),
                Operation(">" | ">=", (_, Number(low))),
            ] if low < high and self._constants.column:
                notify(f"{text!r} holds for every number. For both tests, join them with 'and'.")
        return joined("or", goals)

    def _items(self, text: str) -> list[str]:
        constants = self._constants
        items = []
        for item in _split(text, r"(?:[;\n]|(?<!\d),|,(?!\d)|\s(?i:or)\s)\s*"):
            if _WHOLE_NUMBERS.fullmatch(item):
                items += item.split(",") if self._is_list(item) else [item]
            else:
                items += _split(item, ",") if constants.is_text else [item]
        return items

    def _is_list(self, text: str) -> bool:
        """Whether `1,5` is two numbers."""
        column, habits = self._constants.column, self._constants.habits
        may_group = re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", text)
        if column is None or self._constants.is_text:
            return True
        if not may_group and (column.integer or text.count(",") > 1):
            return True
        if not may_group and (habits.decimal == "," or habits.sheet.separator == ";"):
            return False
        raise Unclear(
            f"{text!r} may be one number or several. Write a number like 1200 or 1.5, and a "
            "list with a space after each comma."
        )

    def _all(self, text: str) -> Term:
        is_whole = self._constants.category(text) or _SPANS[2].fullmatch(text)
        parts = [text] if is_whole else _split(text, r"\s(?i:and)\s|&&?")
        is_joined = all(map(looks_like_test, parts))
        return joined("and", [*map(self._test, parts if is_joined else [text])])

    def _test(self, text: str) -> Term:
        constants = self._constants
        if constants.category(text) or re.fullmatch(QUOTED, text, re.DOTALL):
            return self._compare("=", constants.read(text))
        if text.casefold() in ("null", "missing"):
            return Call(Name("missing"), (self._subject,))
        if (found := _NEGATION.fullmatch(text)) and ")" not in _bare(found[1] or ""):
            return self._any(text)
        if found := _COMPARISON.fullmatch(text):
            operator = _OPERATORS[found[1]]
            if found[2] == "null" and operator in ("=", "\\="):
                return self._any("null" if operator == "=" else "not(null)")
            return self._compare(operator, self._value(found[2]))
        if found := _RANGE.fullmatch(text):
            return self._range(*found.groups())
        if (found := _PAIR.fullmatch(text)) and not constants.is_text:
            if found[1] + found[4] in ("[]", "()") and constants.column:
                raise Unclear(
                    f"{text} may be a range or a list. Write {found[1]}{found[2]}..{found[3]}"
                    f"{found[4]}, or {found[2]}, {found[3]} with no brackets."
                )
            return self._range(*found.groups())
        if found := re.fullmatch(r"(?:in\s*)?[\[({]([^\[\]()]*,[^\[\]()]*)[\])}]", text):
            return self._any(found[1].strip())
        if not constants.is_text and not ISO_DATE.match(text):
            if re.fullmatch(r".*\d\s*\+", text):
                return self._compare(">=", self._value(text[:-1].strip()))
            if found := next(filter(None, (span.fullmatch(text) for span in _SPANS)), None):
                return self._range("[", found[1], found[2], "]")
        return self._compare("=", self._value(text))

    def _range(self, opening: str, start: str, end: str, closing: str) -> Term:
        low, high = self._value(start), self._value(end)
        match low, high:
            case Number(a), Number(b):
                is_backwards = a > b
            case Text(a_day), Text(b_day):
                is_backwards = bool(ISO_DATE.match(a_day)) and a_day[:10] > b_day[:10]
            case _:
                is_backwards = False
        # Without the data, this may be a category, or a date that is not yet read.
        if is_backwards and self._constants.column:
            raise Unclear(f"No value lies from {low} up to {high}. Put the lower end first.")
        above = self._compare(">=" if opening == "[" else ">", low)
        below = self._compare("=<" if closing == "]" else "<", high)
        return joined("or" if _passes_midnight(low, high) else "and", [above, below])

    def _value(self, text: str) -> Term:
        is_broken = not text or text[0] in "<>=≤≥≠[]" or re.match(r"(?i)not\s*\(|\(.*\.\.", text)
        if is_broken and not self._constants.category(text):
            raise Unclear(f"This is not a whole test. {_ADVICE}")
        return self._constants.read(text)

    def _compare(self, operator: str, value: Term) -> Term:
        return Operation(operator, (self._subject, value))


def _passes_midnight(start: Term, end: Term) -> bool:
    ends = [minutes_of(each.text) if isinstance(each, Text) else None for each in (start, end)]
    return ends[0] is not None and ends[1] is not None and ends[0] > ends[1]


def _bare(text: str) -> str:
    """Remove quoted text, ranges and other balanced brackets."""
    text = re.sub(rf"{QUOTED}|\b(date|time)\s*\([^()]*\)", "0", text)
    return re.sub(r"[\[\](][^\[\]()]*\.\.[^\[\]()]*[\[\])]|[\[(][^\[\]()]*[\])]", "", text)


def _split(text: str, separator: str) -> list[str]:
    """At each separator outside quotes and brackets."""
    parts, start = [], 0
    reversed_range = r"\][^\[\](),;]*\.\.[^\[\]()]*[\[\])]"
    for found in re.finditer(rf"{_KEPT_WHOLE}|{reversed_range}|(?P<cut>{separator})", text):
        if found["cut"]:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]
