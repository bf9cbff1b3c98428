"""Parses rule text, and reports all its syntax errors in one message."""

import re
from functools import cache
from importlib.resources import files
from itertools import islice

from lark import Lark, TextSlice, Token, UnexpectedInput, UnexpectedToken, v_args

from instil.errors import InstilError
from instil.language import prolog
from instil.language.size import check_repeats
from instil.language.slips import percent_signs
from instil.language.source import MAX_CHARACTERS, MAX_MISTAKES_SHOWN, MAX_REPEATS, Mistake, Source
from instil.language.statements import Prefix, Statement, program_of
from instil.language.syntax import Call, Name, Span, SyntaxTree, Term
from instil.language.term_builder import TermBuilder, span_of

DIALECTS = {"instil": "", "towell": r"%override NAME: /[^\W\d]\w*(-\w+)*/"}
"""What each adds to the grammar. In Towell's notation, a hyphen is part of a name."""

_END_OF_CLAUSE = re.compile(r"\.(?=\s|$)")
_LEADING_CONNECTIVE = re.compile(r"\n[ \t]*([,;∧∨]|(and|or)\b)")
_EXPECTED = {
    "NAME": "a name",
    "NUMBER": "a number",
    "QUOTED": "quoted text",
    "NECK": "':-'",
    "COMPARISON": "an operator",
    "COMMA": "','",
    "CLOSE": "')'",
    "CLOSE_LIST": "']'",
    "DOT": "a full stop",
}
_HINTS = (
    (r"[$€£¥₹°‰％]", "Write the number alone, in the unit of the column, as in 50000."),
    (r"(?<=\d)['’.]\d|(?<=\d\s)\d{3}\b", 'Write numbers like 50000, and dates like "2024-01-31".'),
    (r"(?<=\d)(:|T\d\d:)\d\d", 'Write a time in quotes: "09:30" or "2024-01-31 09:30".'),
    (r"['\"‘’“”`]", "Close the quote on the same line, as in 'a name'."),
    (r"(?i:and\b)|&", "Write ',' for and."),
    (r"(?i:or\b)|\|", "Write ';' for or."),
    (r"not\s+in\b", "Write '\\+ x in [...]'."),
    (r"(?<=-)>", "Write '=>' for implies. For if-then-else, write two rules."),
    (r"mod\b|(?<=/)/\s*\w+\s*[,.)]", "Only a relational program has mod and //."),
    (r"!\s*[,.;)]", "There are no cuts: the order of rules does not matter."),
    (r"\w+/\d+\s*[,.]", "Predicates need no declaration. Delete this directive."),
    (r"::(?!-)", "A probability is a decimal number at the start of a clause: '0.5 :: a.'"),
    (r"(?<=\d)_\d", "Write numbers like 50000."),
    (r"(?<=\d)[^\W\d]", "Write a number in full, with no unit, and a category in quotes."),
    (r"(?i:then\b|if\b)", "Write 'conclusion :- condition.'"),
    (r"[!~](?!=)", "Write '\\+' for not."),
    (r"#|//?(?!\*)", "Start a comment with '%'."),
    (r"/\*", "Close the comment with '*/'."),
    (
        r"\w+\s*(\([^)\n]*\))?\s*::?-|::?-|(?<=\n)\w+\(",
        "Is the full stop missing after the clause before?",
    ),
    (r"\w", "Put a name that has spaces or signs in single quotes."),
)


def parse(source: Source, dialect: str) -> SyntaxTree:
    if len(source.text) > MAX_CHARACTERS:
        raise InstilError(
            f"{source.name} has {len(source.text):,} characters, and the limit for rules is "
            f"{MAX_CHARACTERS:,}. Check that it is the rule file."
        )
    mistakes: list[Mistake] = []
    start, is_program = 0, dialect == prolog.PROGRAM
    text = prolog.with_usual_necks(source.text) if is_program else source.text
    while len(mistakes) < MAX_MISTAKES_SHOWN:
        try:
            statements = _statements(text, start, dialect)
        except UnexpectedInput as error:
            mistakes.append(_explain(error, text, prolog.HINTS * is_program + _HINTS))
        except Mistake as mistake:
            mistakes.append(mistake)
        else:
            if not mistakes:
                return program_of(statements, source, is_program)
            break
        if not (end := _END_OF_CLAUSE.search(source.text, mistakes[-1].span.start)):
            break
        start = end.end()
    # A percent sign that swallowed a full stop is the cause of the errors after it.
    raise source.error([*islice(percent_signs(source.text), MAX_MISTAKES_SHOWN), *mistakes])


def _statements(text: str, start: int, dialect: str) -> list[Statement]:
    statements: list[Statement]
    try:
        tree = _parser(dialect).parse(TextSlice(text, start, len(text)))
        statements = tree.children  # type: ignore[assignment]
    except UnexpectedToken as error:
        parser, end = error.interactive_parser, error.token.end_pos or len(text)
        if error.token.type != "$END" or "DOT" not in parser.accepts():
            raise
        parser.feed_token(Token("DOT", "."))
        statements = parser.feed_eof().children
        if not _looks_whole(statements[-1], text, end):
            raise Mistake(
                "Syntax error: the text ends inside a clause, so it may have been cut short. If "
                "the clause is whole, end it with a full stop.",
                Span(end, end),
            ) from None
    check_repeats((part for each in statements for part in (each.left, each.right)), MAX_REPEATS)
    return statements


def _looks_whole(last: Statement, text: str, end: int) -> bool:
    """Whether a last clause with no full stop shows that the text was not cut inside it."""
    if last.right is None or (not text[end:].isspace() and end < len(text)):
        return False
    written = text[last.span.start : end]
    # PSyKE's files end like this, with no newline. Any other ending may have been cut short.
    lists_columns = isinstance(last.left, Call) and len(last.left.arguments) > 1
    if last.right == Name("true") or (lists_columns and written.endswith((")", "]"))):
        return True
    return "\n" in text[end:] and not _LEADING_CONNECTIVE.search(written)


@v_args(inline=True)
class _StatementBuilder(TermBuilder):
    def quantified(self, quantifier: Token, *names: Token) -> list[Name]:
        return [self.name(name) for name in names] if quantifier == "∃" else []

    def prefix(self, *pieces: Token | list[Name]) -> Prefix:
        names = tuple(name for group in pieces if isinstance(group, list) for name in group)
        if not (pieces and isinstance(written := pieces[0], Token)):
            return Prefix(names)
        if (confidence := float(written.removesuffix("::"))) > 1:
            raise Mistake("The number before '::' must lie between 0 and 1.", span_of(written))
        return Prefix(names, confidence)

    def sentence(self, prefix: Prefix, formula: Term) -> Statement:
        return Statement(formula, None, None, formula.span, prefix)

    def rule(self, prefix: Prefix, head: Term, neck: Token, body: Term) -> Statement:
        return Statement(head, str(neck), body, span_of(head, body), prefix)

    def headless(self, neck: Token, body: Term) -> Statement:
        return Statement(None, str(neck), body, span_of(neck, body))


class _ProgramBuilder(_StatementBuilder, prolog.PrologBuilder):
    pass


@cache
def _parser(dialect: str) -> Lark:
    grammar = files("instil.language").joinpath("grammar.lark").read_text(encoding="utf-8")
    if dialect == prolog.PROGRAM:
        return Lark(grammar + prolog.GRAMMAR, parser="lalr", transformer=_ProgramBuilder())
    grammar += DIALECTS[dialect]
    return Lark(grammar, parser="lalr", transformer=_StatementBuilder())


def _explain(error: UnexpectedInput, text: str, known: tuple[tuple[str, str], ...]) -> Mistake:
    accepted = error.interactive_parser.accepts() if error.interactive_parser else set()
    choices = [words for terminal, words in _EXPECTED.items() if terminal in accepted]
    expected = " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]])) or "'('"
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        end = error.token.end_pos or len(text)
        message = f"Syntax error: the text ends inside a clause. Expected {expected}."
        hint = " A % starts a comment." * text.startswith("%", end)
        return Mistake(message + hint, Span(end, end))
    start = error.pos_in_stream or 0
    found = str(error.token) if isinstance(error, UnexpectedToken) else text[start]
    hints = (hint for pattern, hint in known if re.compile(pattern).match(text, start))
    message = f"Syntax error at {found!r}. Expected {expected}. {next(hints, '')}"
    return Mistake(message.rstrip(), Span(start, start + len(found)))
