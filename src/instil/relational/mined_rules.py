"""The rule files of AMIE and AnyBURL, as clauses."""

import re
from dataclasses import replace
from itertools import chain, combinations, count
from typing import NamedTuple

from instil.errors import InstilError
from instil.language.source import Mistake, Source
from instil.language.syntax import Call, Clause, Name, Operation, Span, Term
from instil.relational.ground_terms import as_name

_FIGURE = r"\d[\d.,]*(?:[eE][-+]?\d+)?"
_ANYBURL = re.compile(rf"\s*(?:\d+\s+\d+\s+({_FIGURE})\s+)(\S.*?\))\s+<=(.*)")
_AMIE_VARIABLE = re.compile(r"\?[a-z]\d*")
_AMIE = re.compile(r"(?=.*(?<![^\s(,])\?[a-z]\d*\b)(.*?)(?<!\S)(=>|<=)(?!\S)(.*)")
_AMIE_HEADER = re.compile(r"(?i)\s*rule\s.*conf")
_AMIE_CONFIDENCES = (
    r"(std|standard)\W* ?conf(idence)?",
    r"conf(idence)?",
    r"pca\W* ?conf(idence)?",
)
_LIKE_A_RULE = re.compile(r":-|\)\s*<=|(?<!\S)=>|(?<!\S)\?[a-z]\d*\b|^\S+\(.*\)\.\s*$")
_COMMENT = re.compile(r"\s*([%#]|$)")
_ITSELF = "me_myself_i"
"""AnyBURL's name for the other end of a link from an entity to itself."""


class _Link(NamedTuple):
    head: Name
    relation: str
    tail: Name


def is_mined(text: str) -> bool:
    lines = (line for line in text.split("\n") if not (_COMMENT.match(line) or ":-" in line))
    return any(_ANYBURL.match(n) or _AMIE.match(n) or _AMIE_HEADER.match(n) for n in lines)


def read_mined(source: Source) -> tuple[Source, tuple[Clause, ...]]:
    """The text without its log lines, which a model file should not keep, and its rules."""
    lines = source.text.split("\n")
    has_log = not any(map(_ANYBURL.match, lines))
    kept = [line if _is_content(line, has_log) else "" for line in lines]
    source, header, start = Source("\n".join(kept), source.name), list[str](), 0
    clauses, mistakes = [], []
    for number, line in enumerate(kept, 1):
        span, start = Span(start, start + len(line)), start + len(line) + 1
        if _AMIE_HEADER.match(line) and not _AMIE.match(line):
            header = re.split(r"\s*\t\s*|\s{2,}", line.strip().lower())[1:]
        elif line:
            try:
                clauses.append(replace(_clause(line, header, span), line=number, span=span))
            except Mistake as mistake:
                mistakes.append(mistake)
    if mistakes:
        raise source.error(mistakes)
    if not clauses:
        raise InstilError(f"{source.name} has AMIE's header and no rules. Lower AMIE's thresholds.")
    return source, tuple(clauses)


def _is_content(line: str, has_log: bool) -> bool:
    if _COMMENT.match(line):
        return False
    return bool(_LIKE_A_RULE.search(line) or _AMIE_HEADER.match(line)) or not has_log


def _clause(line: str, header: list[str], span: Span) -> Clause:
    if found := _ANYBURL.match(line):
        return _anyburl(found, span)
    if found := _AMIE.match(line):
        return _amie(found, header, span)
    raise Mistake(
        "This line is not a whole rule of AMIE's or AnyBURL's, as the file's others are. Check "
        "that the miner finished, and keep rules of another form out of its file.",
        span,
    )


def _anyburl(found: re.Match[str], span: Span) -> Clause:
    written, head, body = found.groups()
    if not 0 <= (confidence := _fraction(written)) <= 1:
        raise Mistake(f"AnyBURL's third column is a confidence, and {written} is not.", span)
    conclusion, *premises = (_atom(each, "[A-Z]", span) for each in [head, *_atoms(body)])
    # AnyBURL counts under object identity: different terms stand for different entities.
    terms = dict.fromkeys(end for link in (conclusion, *premises) for end in link[::2])
    linked = {frozenset(link[::2]) for link in premises}
    apart = [
        (left, right) if left.is_variable else (right, left)
        for left, right in combinations(terms, 2)
        if (left.is_variable or right.is_variable) and frozenset((left, right)) not in linked
    ]
    return _built(conclusion, premises, apart, confidence, span)


def _amie(found: re.Match[str], header: list[str], span: Span) -> Clause:
    left, arrow, rest = found.groups()
    right, *cells = rest.rstrip().split("\t")
    if re.search(r"[(,]\s*\?[a-z]\d*\s*[,)]", left + right):  # As with its option -datalog.
        body, head = (left, right) if arrow == "=>" else (right, left)
        links = [_atom(each, _AMIE_VARIABLE.pattern, span) for each in [head, *_atoms(body)]]
    else:
        if not cells:  # A terminal turns tabs into spaces.
            right, cells = "  ".join(right.split()[:3]), right.split()[3:]
        links = _triples(right, span) + _triples(left, span)
        if arrow != "=>" or len(_triples(right, span)) != 1:
            raise Mistake("A rule of AMIE's ends in '=>' and one triple.", span)
    conclusion, *premises = _renamed(links)
    apart = [(link.head, link.tail) for link in premises if link.relation == "differentFrom"]
    premises = [link for link in premises if link.relation != "differentFrom"]
    return _built(conclusion, premises, apart, _amie_confidence(cells, header, span), span)


def _amie_confidence(cells: list[str], header: list[str], span: Span) -> float:
    """The standard confidence, as `mine` gives it, or else the PCA confidence."""
    named = [n for p in _AMIE_CONFIDENCES for n, name in enumerate(header) if re.fullmatch(p, name)]
    # Every version starts with the head coverage, and one that skips a measure writes it as <= 0.
    figures = [_fraction(cells[n]) for n in named or (1, 2) if n < len(cells)]
    if not (confidences := [each for each in figures if 0 < each <= 1]):
        raise Mistake(
            "This rule has no confidence. Keep AMIE's columns, with tabs between them, and check "
            "that it finished.",
            span,
        )
    return confidences[0]


def _fraction(cell: str) -> float:
    """Parse a share, or give -1 if it is no number. Java may write a decimal comma."""
    text = cell.strip().replace(",", ".")
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return -1


def _triples(text: str, span: Span) -> list[_Link]:
    """Parse AMIE's triples. It puts two spaces between names, so a name may contain one."""
    for words in (re.split(r"\s{2,}", text.strip()), re.findall(r"<[^<>]*>(?!\S)|\S+", text)):
        ends = [_end(word, _AMIE_VARIABLE.pattern, span) for word in words if word]
        links = [
            _Link(head, relation.text, tail)
            for head, relation, tail in zip(ends[::3], ends[1::3], ends[2::3], strict=False)
        ]
        if len(words) % 3 == 0 and all(n.head.is_variable or n.tail.is_variable for n in links):
            return links
    raise Mistake(f"{text.strip()!r} is not made of triples like '?a  near  ?b'.", span)


def _atoms(body: str) -> list[str]:
    between = r"(?<=\))\s*[,^∧]?\s+(?=\S*\()|(?<=[(,][A-Z]\)),"
    return [each for each in re.split(between, body.strip()) if each]


def _atom(text: str, variable: str, span: Span) -> _Link:
    """Parse `r(a,X)`. Names may hold unquoted commas, so the variable shows where they end."""
    balanced = r"(?:[^()]|\([^()]*\))+?"
    for ends in (f"({variable}), *(.+)", f"({balanced}), *({variable})", f"(.+), *({variable})"):
        if found := re.fullmatch(rf"(.+?)\({ends}\)", text.strip()):
            head, tail = (_end(each, variable, span) for each in found.groups()[1:])
            head = tail if head.text == _ITSELF else head
            return _Link(head, _bare(found[1]), head if tail.text == _ITSELF else tail)
    raise Mistake(f"{text.strip()!r} is not a link with a variable, like 'near(X,Y)'.", span)


def _end(word: str, variable: str, span: Span) -> Name:
    if re.fullmatch(variable, word):
        return Name(word.replace("?", "_"), span=span)
    return replace(as_name(_bare(word)), span=span)


def _bare(name: str) -> str:
    return re.sub(r"^<(.+)>$", r"\1", name)


def _renamed(links: list[_Link]) -> list[_Link]:
    """Rename the variables, with X and Y in the conclusion, as `mine` writes them."""
    spare = chain("ZABCDEFGH", (f"V{n}" for n in count()))
    letters = {links[0].tail: "Y", links[0].head: "X"}

    def renamed(end: Name) -> Name:
        if end.is_variable and end not in letters:
            letters[end] = next(spare)
        return replace(end, text=letters[end]) if end.is_variable else end

    return [_Link(renamed(head), relation, renamed(tail)) for head, relation, tail in links]


def _built(
    conclusion: _Link,
    premises: list[_Link],
    apart: list[tuple[Name, Name]],
    confidence: float,
    span: Span,
) -> Clause:
    def call(link: _Link) -> Call:
        return Call(replace(as_name(link.relation), span=span), link[::2], span=span)

    if not premises:  # Its confidence is a share of the entities that have the relation at all.
        other = Name("_", span=span)
        premises = [conclusion._replace(tail=other)] * conclusion.head.is_variable
        premises += [conclusion._replace(head=other)] * conclusion.tail.is_variable
    goals: list[Term] = [*map(call, premises), *(Operation("\\=", p, span=span) for p in apart)]
    body = goals[0] if len(goals) == 1 else Operation("and", tuple(goals), span=span)
    return Clause(call(conclusion), body, confidence=confidence)
