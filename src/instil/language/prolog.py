"""The syntax from ProbLog that relational programs allow, and rules about a table do not."""

import re
from dataclasses import replace

from lark import Token, v_args

from instil.language.slips import without_comments
from instil.language.syntax import Call, Name, Operation, Term
from instil.language.term_builder import TermBuilder, span_of

PROGRAM = "program"
GRAMMAR = r"""
%extend ?negation: sum "::" negation -> annotated
%extend ?product: product DIVISION signed -> divided
%extend ?comparison: sum TERM_ORDER sum -> ordered
DIVISION.2: /(mod|div)\b|\/\//
TERM_ORDER.2: /@(=<|>=|<|>)/
"""
HINTS = (
    (r"\|[^\n\[]*\]|\|\s*\[", "A program has no lists. State their items as facts."),
    (r"(?<==)\.\.", "A program has no meta-calls, such as '=..'."),
    (r"(?<!\d):(?![-:])", "A program has no modules. A probability comes first: '0.5 :: a.'"),
    (r"rem\b|xor\b|(?<=[<>])[<>]|/?\\(?![+=])", "Arithmetic has no rem and no operators on bits."),
)

_CLAUSE = re.compile(r"(?:[^.]++|\.(?=\d))++")
_NECK = re.compile(r":-|=>|[←→]")


def with_usual_necks(text: str) -> str:
    """Replace `<-` by `:-`, except after a clause's own `:-` or arrow, where `X<-1` compares."""
    if "<-" not in text:
        return text
    letters = list(text)
    for clause in _CLAUSE.finditer(without_comments(text)):
        before, arrow, after = clause[0].partition("<-")
        if arrow and not _NECK.search(before) and not re.match(r"\s*[\d.].*(=>|→)", after):
            letters[clause.start() + len(before)] = ":"
    return "".join(letters)


@v_args(inline=True)
class PrologBuilder(TermBuilder):
    def annotated(self, truth: Term, head: Term) -> Operation:
        return Operation("::", (truth, head), span=span_of(truth, head))

    def divided(self, left: Term, operator: Token, right: Term) -> Call:
        name = Name(operator.replace("//", "div"), span=span_of(operator))
        return Call(name, (left, right), span=span_of(left, right))

    def ordered(self, left: Term, operator: Token, right: Term) -> Operation:
        return replace(self.chain(left, operator, right), operator=operator[1:])
