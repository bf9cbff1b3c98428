"""Text that parses, but not as its writer meant: `10%`, `50,000`, `2024-01-31`.

The parser accepts it, since a saved model's rules must always load. The compiler refuses it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from instil.language.source import Mistake
from instil.language.syntax import Call, Clause, Number, Span, Term, is_operation, walk

# The grammar's quoted texts and comments.
_QUOTE_OR_COMMENT = re.compile(
    r"""'(?:[^'\\\n]++|\\.)*+'|[‘’`][^‘’'`\n]*+[‘’']|"(?:[^"\\\n]++|\\.)*+"|[“”„][^“”"\n]*+[“”"]"""
    r"|%.*|/\*(?s:.*?)(?:\*/|\Z)"
)
_LAST_OPERAND = re.compile(r"(?:(?<![\w.])(?P<number>[\d.]*\d)|[\w)])(?P<gap>[^\S\n]*)\Z")
_PUNCTUATION = re.compile(r"\s*(?:[,;)\]∧∨→]|\.(?!\.))")
_MORE_OF_A_CLAUSE = re.compile(r"\s*(?:$|[*/+×]|-\s*\d|(?:of|and|or)\b)|\s+%|.*[<>=≤≥≠]")
_AFTER_A_NAME = re.compile(r"\s*(?:\d+[\s)]*)?(?:[<>=≤≥≠\\!:]{1,3}\s*-?\d|=\s*[^\W\d]\w*\s*[,;.])")

_STARTS, _ENDS = r"(?<![\w.])", r"(?!\w|\.\d)"
_DATE = re.compile(
    _STARTS + r"(?:\d{4}([-/−])\d\d?\1\d\d?|\d\d?([-/−])\d\d?\2(?:\d{4}|\d\d)"
    r"|(?:19|20)\d\d[-/−](?:0\d|1[0-2])|0\d[-/−]\d{4})" + _ENDS
)
_RANGE = re.compile(
    r"[=<>≤≥≠\[,]\s*+((\d+(?:\.\d+)?)[-−](\d+(?:\.\d+)?))\s*+(?:[,;)\]]|\.(?!\d)|\Z)"
)
_TWO_POINTS = re.compile(_STARTS + r"\d+(?:\.\d+){2,}")
_DECIMAL = re.compile(_STARTS + r"\d*\.\d+(?:[eE][-+]?\d+)?")
_ROUND_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d00")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d\d0")
_TIGHT_COMMA = re.compile(r"\d,\d")
_LEADING_ZERO = re.compile(r"0\d\d(?!\d)")
_LOOK_BACK = 200


def without_comments(text: str) -> str:
    """The text with its comments and quoted texts replaced by spaces."""
    return _QUOTE_OR_COMMENT.sub(lambda match: " " * len(match[0]), text)


def slips(text: str, clauses: Sequence[Clause]) -> list[Mistake]:
    code = without_comments(text)
    return [
        *percent_signs(text),
        *_subtractions(code),
        *_thousands_points(code),
        *(_commas_in_numbers(code, clauses) if _TIGHT_COMMA.search(code) else ()),
    ]


def percent_signs(text: str) -> Iterator[Mistake]:
    """Find comments that start in the middle of a goal, and so swallow the rest of it."""
    code_start = 0
    for match in _QUOTE_OR_COMMENT.finditer(text):
        start, rest = match.start(), match[0][1:_LOOK_BACK]
        earliest, code_start = max(code_start, start - _LOOK_BACK), match.end()
        if text[start] != "%" or not (last := _LAST_OPERAND.search(text, earliest, start)):
            continue
        # A % after a wide gap is a real comment, unless the clause's punctuation follows it.
        gap, span = len(last["gap"]), Span(last.start(), start + 1)
        if number := last["number"]:
            if rest.lstrip().startswith("::"):
                yield Mistake("A risk is a number between 0 and 1, so write 15% as 0.15.", span)
            elif (
                not gap or _PUNCTUATION.match(rest) or (gap == 1 and _MORE_OF_A_CLAUSE.match(rest))
            ):
                yield Mistake(
                    f"'%' starts a comment, so {number}% is not a percentage, and the rest of the "
                    f"line is lost. Write {number} alone, in the unit of the column. To keep a "
                    "comment here, write it as /* ... */.",
                    span,
                )
        elif gap < 2 and _AFTER_A_NAME.match(rest):
            yield Mistake(
                "'%' starts a comment, so the rest of the line is lost. It is not the remainder "
                "operator, and a name that holds it needs single quotes. To keep a comment here, "
                "write it as /* ... */.",
                span,
            )


def _subtractions(code: str) -> Iterator[Mistake]:
    """Find dates and ranges that would be read as arithmetic."""
    dates = set()
    for date in _DATE.finditer(code):
        dates.add(date.start())
        yield Mistake(
            f"{date[0]} is read as arithmetic, so this compares a date with a number. Write a "
            'date in quotes, with the year first: "2024-01-31". For arithmetic, put spaces '
            "around the signs.",
            Span(*date.span()),
        )
    for found in _RANGE.finditer(code):
        written, low, high = found.groups()
        if float(low) < float(high) and found.start(1) not in dates:
            yield Mistake(
                f"{written} is read as a subtraction. Write between({low}, {high}, x) for a "
                f'range, "{written}" for a category, or {low} - {high} to subtract.',
                Span(*found.span(1)),
            )


def _thousands_points(code: str) -> Iterator[Mistake]:
    """Find `1.000.000`, and `50.000` unless another number shows that points are decimal."""
    for each in _TWO_POINTS.finditer(code):
        yield Mistake(
            f"The second point in {each[0]} ends the clause. Write numbers like 1000000, and "
            'dates like "2024-01-31".',
            Span(*each.span()),
        )
    decimals = list(_DECIMAL.finditer(_TWO_POINTS.sub(lambda each: " " * len(each[0]), code)))
    if all(_MAYBE_THOUSANDS.fullmatch(each[0]) for each in decimals):
        for each in decimals:
            if _ROUND_THOUSANDS.fullmatch(written := each[0]):
                yield Mistake(
                    f"{written} is ambiguous, since the point may separate thousands. Write "
                    f"{written.replace('.', '')} or {float(written):g}.",
                    Span(*each.span()),
                )


def _commas_in_numbers(code: str, clauses: Sequence[Clause]) -> Iterator[Mistake]:
    """Find numbers such as `1,500` in lists and calls, where they would be read as two items."""
    terms = [term for clause in clauses for term in walk(clause.head, clause.body) if term.parts]
    arities = defaultdict(set)
    for call in terms:
        if isinstance(call, Call):
            arities[call.name.text].add(len(call.arguments))
    for term in terms:
        pairs = list(pairwise(term.parts))
        tight = [(a, b) for a, b in pairs if _are_halves(code, a, b)]
        if not tight:
            continue
        if isinstance(term, Call):
            name, count = term.name.text, len(term.arguments)
            is_split = min(arities[name]) < count or (name in ("min", "max") and count > 2)
        else:
            is_split = is_operation(term, "list") and any(
                code[a.span.end : a.span.end + 2] in (", ", ",\xa0") for a, _ in pairs
            )
        for first, second in tight:
            if is_split or _LEADING_ZERO.match(code, second.span.start):
                yield Mistake(
                    "This comma separates two numbers. Write a single number with no comma, as in "
                    "50000 or 1.5. If you mean two, put a space after it.",
                    Span(first.span.end, second.span.start),
                )


def _are_halves(code: str, first: Term, second: Term) -> bool:
    end = first.span.end
    is_tight = second.span.start == end + 1 and _TIGHT_COMMA.match(code, end - 1)
    *_, last = first.walk() if is_tight else (None,)
    return isinstance(last, Number)
