"""What a name means in a theory over a table: a column, an indicator, a helper or a class."""

from functools import cache
from typing import NamedTuple

from instil.data.schema import Column, Kind, Schema
from instil.errors import nearest, suggest
from instil.knowledge.compiler.names import Names, spelling
from instil.knowledge.compiler.predicates import Class, Helper, Predicates, signature
from instil.language.source import Mistake
from instil.language.syntax import Call, Name, Term


class TableColumn(NamedTuple):
    position: int
    column: Column


class Indicator(NamedTuple):
    """`Column_value`."""

    position: int
    code: int


Meaning = TableColumn | Indicator | Helper | Class | bool

_LONGEST_INDICATOR = 1000
"""The most characters in `column_value`, since each `_` in it is tried as the separator."""


class Vocabulary:
    def __init__(
        self, schema: Schema, predicates: Predicates, target: str | None, *, in_constraint: bool
    ) -> None:
        self.in_constraint = in_constraint
        self.schema = schema
        self._predicates = predicates
        self._target = Names([target] if target else [])
        self._columns = Names(schema.names)
        self.categories = cache(lambda position: Names(schema.columns[position].categories))
        self._readings = cache(self._find_readings)

    def has_meaning(self, name: Name) -> bool:
        return bool(self._readings(name) or self._predicates.ignored.names(name))

    def meaning(self, term: Term) -> Meaning | None:
        readings = self._readings(term) if isinstance(term, Name) else []
        if len(readings) > 1:
            is_loose = len(self._readings(Name(spelling(term), quoted=True))) < 2
            mend = "Write the one you mean exactly, in single quotes" if is_loose else "Rename one"
            choices = " or ".join(map(self._describe, readings))
            raise Mistake(f"{term} could be {choices}. {mend}.", term.span)
        return readings[0] if readings else None

    def names_number(self, helper: Helper) -> bool:
        """`name = body.` names a number, unless the body can stand as a goal."""
        predicates, body, seen = self._predicates, None, set()
        while helper in predicates.equated and helper not in seen:
            seen.add(helper)
            body = predicates.clauses[predicates.equated[helper]].body
            helper = signature(body)
            if isinstance(body, Call):
                return helper not in predicates.definitions
            if not isinstance(body, Name):
                return True
        match self._readings(body) if isinstance(body, Name) else []:
            case [TableColumn(_, column)]:
                return column.kind is not Kind.CATEGORY and not column.binary
        return False

    def is_ignored(self, term: Term) -> bool:
        ignored = self._predicates.ignored
        return isinstance(term, Name) and ignored.names(term) and not self._readings(term)

    def _find_readings(self, name: Name) -> list[Meaning]:
        """Exact matches, or else loose ones."""
        exact = Name(name.text, quoted=True)
        helper = Helper(name.text, 0)
        readings: list[Meaning] = [helper] if helper in self._predicates.definitions else []
        if not readings and name in (Name("true"), Name("false")):
            return [name.text == "true"]
        for spelt in (exact, name):
            columns = self._columns.matches(spelt)
            readings += [TableColumn(each, self.schema.columns[each]) for each in columns]
            readings += [] if columns and name.quoted else self._indicators(spelt)
            classes = map(Class, self._predicates.labels.matches(spelt))
            # Outside a constraint, a class with no rule is not a reading that anyone means.
            defined = self._predicates.definitions
            readings += [each for each in classes if self.in_constraint or each in defined]
            if readings:
                break
        return readings

    def _indicators(self, name: Name) -> list[Indicator]:
        if len(name.text) > _LONGEST_INDICATOR:
            return []
        cuts = (cut for cut, char in enumerate(name.text[1:-1], 1) if char == "_")
        return [
            Indicator(position, code)
            for cut in cuts
            for position in self._columns.matches(Name(name.text[:cut], name.quoted))
            for code in self.categories(position).matches(Name(name.text[cut + 1 :], name.quoted))
        ]

    def _describe(self, meaning: Meaning) -> str:
        match meaning:
            case TableColumn(_, column):
                return f"the column {column.name!r}"
            case Indicator(position, code):
                column = self.schema.columns[position]
                return f"the category {column.categories[code]!r} of {column.name!r}"
            case Helper() | Class():
                kind = "the helper " if isinstance(meaning, Helper) else ""
                return kind + self._predicates.describe(meaning)
        return str(meaning)

    def unknown(self, term: Term) -> Mistake:
        text = spelling(term)
        if isinstance(term, Name) and (ignored := self._predicates.ignored.misuse(term)):
            return ignored
        if self._target.matches(term) and not self._predicates.labels.matches(term):
            usage = f"{text}(Y), Y > 3" if self._predicates.is_numeric else "class(...)"
            message = f"{text!r} is the target, which rules predict. Refer to it as {usage}."
        elif self._predicates.labels.matches(term):
            message = f"The class {text!r} has no rule, so a body cannot use it. Add its rule."
        elif text in self.schema.sources:
            message = f"{text!r} is a sequence. Match its letters with a pattern like @1 'TAA'."
        else:
            message = f"Unknown column or helper {text!r}. {self._mend(text)}"
        return Mistake(message, term.span)

    def _mend(self, text: str) -> str:
        columns = list(self.schema.sources)
        helpers = [key.name for key in self._predicates.definitions if isinstance(key, Helper)]
        categories = (each for column in self.schema.columns for each in column.categories)
        if text.casefold() in ("nan", "na", "null", "none"):
            return "To test for a missing cell, write missing(x)."
        if hyphenated := [
            name for name in (*columns, *categories) if text in name.split("-") and name != text
        ]:
            return f"A hyphen subtracts, so quote the name: {hyphenated[0]!r}."
        if columns[:1] == ["x0"] and not nearest(text, helpers):
            return "An array's columns are x0, x1 and so on, unless columns= names them."
        if text in helpers:
            return "The helper of that name takes arguments."
        indicators = [
            f"{column.name}_{category}"
            for column in self.schema.columns
            if "_" in text and not column.sequence
            for category in column.categories[:100]
        ]
        known = [*columns, *helpers, *self._predicates.labels.names, *indicators]
        mend = suggest(text, known if nearest(text, known) else columns)
        if Name(text or "x").is_variable and not nearest(text, known):
            mend += " A variable gets its value from 'is' or a helper, and is then used."
        return mend
