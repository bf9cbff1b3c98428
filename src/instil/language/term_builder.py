"""Parser callbacks that build terms."""

import math
import re
import unicodedata
from collections.abc import Sequence

from lark import Token, Transformer, v_args

from instil.language.source import Mistake
from instil.language.syntax import (
    COMPARISONS,
    Call,
    Name,
    Number,
    Operation,
    Span,
    Term,
    Text,
)

_SPELLINGS = {
    "==": "=", "=:=": "=", "!=": "\\=", "=\\=": "\\=", "\\==": "\\=", "≠": "\\=",
    "<=": "=<", "≤": "=<", "≥": ">=", "×": "*", "−": "-",
}  # fmt: skip


def span_of(*pieces: Term | Token) -> Span:
    first, last = pieces[0], pieces[-1]
    start = first.span.start if isinstance(first, Term) else first.start_pos
    end = last.span.end if isinstance(last, Term) else last.end_pos
    return Span(start or 0, end or 0)


def _operation(operator: str, *operands: Term) -> Operation:
    return Operation(_SPELLINGS.get(operator, operator), operands, span=span_of(*operands))


def _terms(pieces: Sequence[Term | Token]) -> tuple[Term, ...]:
    return tuple(piece for piece in pieces if isinstance(piece, Term))


def _unquote(token: Token) -> str:
    mark, text = token[0], unicodedata.normalize("NFC", token[1:-1])
    escapes = {mark * 2: mark, "\\" + mark: mark, "\\\\": "\\", "\\n": "\n"}
    return re.sub(r"\\.|''|\"\"", lambda match: escapes.get(match[0], match[0]), text)


@v_args(inline=True)
class TermBuilder(Transformer):
    """Each method is named after a rule of the grammar."""

    def name(self, token: Token) -> Name:
        quoted = token.type == "QUOTED"
        return Name(_unquote(token) if quoted else str(token), quoted, span=span_of(token))

    def number(self, token: Token) -> Number:
        if math.isinf(float(token)):
            raise Mistake("This number is too large. The limit is 1e308.", span_of(token))
        return Number(float(token), span=span_of(token))

    def text(self, token: Token) -> Text:
        return Text(_unquote(token), span=span_of(token))

    def call(self, name: Name, *pieces: Term | Token) -> Term:
        arguments, span = _terms(pieces), span_of(name, *pieces)
        operator = _SPELLINGS.get(name.text, name.text)
        is_assignment = name == Name("is")
        if len(arguments) == 2 and (is_assignment or operator in (*COMPARISONS, "+", "*", "/")):
            return Operation(operator, arguments, span=span)
        if len(arguments) == 2 and operator == "-":
            return Operation("+", (arguments[0], _operation("-", arguments[1])), span=span)
        return Call(name, arguments, span=span)

    def group(self, formula: Term, _close: Token) -> Term:
        return formula

    def members(self, *pieces: Term | Token) -> Operation:
        return Operation("list", _terms(pieces), span=span_of(*pieces))

    def counted(self, *pieces: Term | Token) -> Operation:
        return Operation("of", _terms(pieces), span=span_of(*pieces))

    def pattern(self, position: Token, letters: Token) -> Operation:
        start = Number(float(position[1:].replace("−", "-")), span=span_of(position))
        return _operation("@", start, Name(_unquote(letters), True, span=span_of(letters)))

    def negated(self, *pieces: Term | Token) -> Operation:
        return Operation("not", _terms(pieces), span=span_of(*pieces))

    def all_of(self, *operands: Term) -> Operation:
        return _operation("and", *operands)

    def any_of(self, *operands: Term) -> Operation:
        return _operation("or", *operands)

    def implies(self, premise: Term, conclusion: Term) -> Operation:
        return _operation("=>", premise, conclusion)

    def converse(self, conclusion: Term, premise: Term) -> Operation:
        return Operation("=>", (premise, conclusion), span=span_of(conclusion, premise))

    def equivalent(self, left: Term, right: Term) -> Operation:
        return _operation("<=>", left, right)

    def chain(self, *pieces: Term | Token) -> Operation:
        terms = _terms(pieces)
        links = [
            _operation(str(operator), left, right)
            for left, operator, right in zip(terms, pieces[1::2], terms[1:], strict=False)
        ]
        return links[0] if len(links) == 1 else _operation("and", *links)

    def added(self, first: Term, *pieces: Term | Token) -> Operation:
        rest = [
            term if sign == "+" else _operation("-", term)
            for sign, term in zip(pieces[::2], _terms(pieces), strict=True)
        ]
        return _operation("+", first, *rest)

    def multiplied(self, left: Term, operator: Token, right: Term) -> Operation:
        return _operation(str(operator), left, right)

    def raised(self, base: Term, exponent: Term) -> Operation:
        return _operation("**", base, exponent)

    def sign(self, sign: Token, term: Term) -> Term:
        if sign == "+":
            return term
        if isinstance(term, Number):
            return Number(-term.value, span=span_of(sign, term))
        return Operation("-", (term,), span=span_of(sign, term))
