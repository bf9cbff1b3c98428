"""The syntax tree. Nodes are immutable, compare by content, and print as valid rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

COMPARISONS = ("=", "\\=", "<", "=<", ">", ">=")
ARITHMETIC = ("+", "-", "*", "/", "**")
FUNCTION_NAMES = ("min", "max", "abs", "sqrt", "log", "exp", "floor", "round")
CONNECTIVES = ("and", "or", "not", "=>", "<=>", "of")

SIGNS = {"increases": 1, "decreases": -1}
"""The declarations that state a direction."""

_BARE_NAME = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True)
class Span:
    """Offsets into the rule text."""

    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Term:
    span: Span = field(default=Span(), compare=False, repr=False, kw_only=True)

    @property
    def parts(self) -> tuple["Term", ...]:
        return ()

    def walk(self) -> Iterator["Term"]:
        """This term and every term inside it, in reading order."""
        return walk(self)


@dataclass(frozen=True)
class Number(Term):
    value: float

    def __str__(self) -> str:
        return repr(self.value).removesuffix(".0")


@dataclass(frozen=True)
class Name(Term):
    """A column, category, class, helper or variable: the table decides which."""

    text: str
    quoted: bool = False

    @property
    def is_variable(self) -> bool:
        return not self.quoted and (self.text[0].isupper() or self.text[0] == "_")

    def __str__(self) -> str:
        bare = _BARE_NAME.fullmatch(self.text) and self.text != "not"
        return self.text if bare and not self.quoted else _quote(self.text, "'")


@dataclass(frozen=True)
class Text(Term):
    """A double-quoted string, which is always a constant."""

    text: str

    def __str__(self) -> str:
        return _quote(self.text, '"')


@dataclass(frozen=True)
class Call(Term):
    name: Name
    arguments: tuple[Term, ...]

    @property
    def parts(self) -> tuple[Term, ...]:
        return self.arguments

    def __str__(self) -> str:
        return f"{self.name}({_items(self.arguments)})"


@dataclass(frozen=True)
class Operation(Term):
    """An operator and its operands.

    The operators are `CONNECTIVES`, `COMPARISONS`, `is`, `in`, `not_in`, `list`, `@`, `+`, `-`,
    `*`, `/` and `**`. A sum has any number of terms, and `-` has one: `a - b` is `a + (-b)`.
    The first operand of `of` is its count. A program's heads also have `::`.
    """

    operator: str
    operands: tuple[Term, ...]

    @property
    def parts(self) -> tuple[Term, ...]:
        return self.operands

    def __str__(self) -> str:
        operator, operands = self.operator, self.operands
        if operator == "list":
            return f"[{_items(operands)}]"
        if operator == "of":
            return f"{operands[0]} of ({_items(operands[1:])})"
        if operator == "@":
            return f"@{operands[0]} {operands[1]}"
        texts = [_inside(operand, _BINDING[operator]) for operand in operands]
        if operator in ("not", "-"):
            return ("\\+ " if operator == "not" else "-") + texts[0]
        if operator == "**" and texts[0].startswith("-"):
            texts[0] = f"({texts[0]})"
        if operator == "+":
            return texts[0] + "".join(
                f" - {text[1:]}" if is_operation(term, "-") else f" + {text}"
                for term, text in zip(operands[1:], texts[1:], strict=True)
            )
        return {"and": ", ", "or": " ; "}.get(operator, f" {operator} ").join(texts)


@dataclass(frozen=True)
class Clause:
    head: Term | None
    """None in a constraint."""
    body: Term | None
    """None in a fact."""
    fixed: bool = False
    line: int = field(default=0, compare=False)
    span: Span = field(default=Span(), compare=False, repr=False)
    confidence: float = 1.0
    """As in `0.8 :: parent(a, b).`"""
    equates: bool = field(default=False, compare=False)
    """Whether it is written `name = body.`, with a body that may be a number."""

    def __str__(self) -> str:
        head = f"{self.confidence} :: " * (self.confidence < 1) + str(self.head or "")
        if self.body is None:
            return f"{head}."
        if self.equates:
            return f"{head} = {self.body}."
        neck = "::-" if self.fixed else ":-"
        return f"{head} {neck} {_inside(self.body, _BINDING['=>'])}.".lstrip()


@dataclass(frozen=True)
class SequenceDirective:
    column: Name
    start: int

    def __str__(self) -> str:
        return f":- sequence({self.column}, {self.start})."


@dataclass(frozen=True)
class Declaration:
    """A directive about one column, such as `:- categories(job, [clerk, miner]).`"""

    kind: str
    column: Name
    arguments: tuple[Term, ...] = ()
    line: int = field(default=0, compare=False)
    span: Span = field(default=Span(), compare=False, repr=False)

    def __str__(self) -> str:
        return f":- {self.kind}({_items((self.column, *self.arguments))})."


@dataclass(frozen=True)
class SyntaxTree:
    clauses: tuple[Clause, ...]
    ordered: bool = False
    sequence: SequenceDirective | None = None
    declarations: tuple[Declaration, ...] = ()

    @property
    def says_something(self) -> bool:
        return bool(self.clauses or self.declarations)

    @property
    def directives(self) -> list[str]:
        found = self.ordered and ":- ordered.", self.sequence, *self.declarations
        return [str(each) for each in found if each]


def is_operation(term: Term | None, *operators: str) -> bool:
    return isinstance(term, Operation) and term.operator in operators


def walk(*terms: Term | None) -> Iterator[Term]:
    """`Term.walk` for each in turn. A head or body that a clause lacks is skipped."""
    pending = [term for term in reversed(terms) if term]
    while pending:
        term = pending.pop()
        yield term
        pending += reversed(term.parts)


def variables(term: Term | None) -> list[Name]:
    """Every occurrence of a variable."""
    return [name for name in walk(term) if isinstance(name, Name) and name.is_variable]


_BINDING = {
    "<=>": 0, "=>": 1, "or": 2, "and": 3, "not": 4, "::": 4,
    **dict.fromkeys((*COMPARISONS, "is", "in", "not_in"), 5),
    "+": 6, "*": 7, "/": 7, "-": 8, "**": 9,
}  # fmt: skip


def _inside(term: Term, binding: int) -> str:
    loose = isinstance(term, Operation) and _BINDING.get(term.operator, 9) <= binding
    return f"({term})" if loose else str(term)


def _items(terms: tuple[Term, ...]) -> str:
    return ", ".join(_inside(term, _BINDING["and"]) for term in terms)


def _quote(text: str, mark: str) -> str:
    escaped = text.replace("\\", "\\\\").replace(mark, "\\" + mark).replace("\n", "\\n")
    return mark + escaped + mark
