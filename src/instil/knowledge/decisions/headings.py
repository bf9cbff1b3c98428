"""What each column of a decision table holds: tests, outcomes or notes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from instil.errors import notify, suggest
from instil.io.decision_sheet import Sheet, address
from instil.io.grid import Row
from instil.knowledge.compiler.names import Names
from instil.knowledge.decisions.unary_tests import looks_like_test
from instil.language.source import Cell, cell_error
from instil.language.syntax import Name

# F and U are DMN's hit policies, which stand above the rules' numbers.
_NUMBERING = re.compile(r"(?i)[fu#№]?|(rule|row)?[ _]?(no\.?|nr\.?|number|id|#)?")
_NOTES = re.compile(
    r"(?i)#.*|rule[ _]name|(note|comment|remark|description|annotation|reason|rationale|source)s?"
)


@dataclass(frozen=True)
class Headings:
    row: int
    rules: list[Row]
    tests: dict[int, str]
    """The data's column for each place that holds tests."""
    outcome: int
    outcome_name: str

    @classmethod
    def of(cls, sheet: Sheet, columns: Sequence[str] | None, target: str | None) -> "Headings":
        """Classify the headings. With no `columns`, they are taken as written."""
        targets, known = Names([target] if target else []), Names(columns or ())
        named = (
            at
            for at, (_, cells) in enumerate(sheet.rows[:-1])
            if any(_find(targets, c) for c in cells) and any(_find(known, c) for c in cells)
        )
        header = next(named, sheet.likely_header())
        (row, names), rules = sheet.rows[header], sheet.below(header)
        names = names + [""] * (len(rules[0][1]) - len(names) if rules else 0)
        faults: list[tuple[Cell, str]] = []

        def refuse(place: int, message: str) -> None:
            faults.append((Cell(address(row, place), names[place]), message))

        tests, outcomes, others = {}, [], []
        for place, name in enumerate(names):
            cells = [each[place] for _, each in rules if each[place]]
            counts = [cell.rstrip(".") for cell in cells] == [*map(str, range(1, len(cells) + 1))]
            column = _find(known, name)
            if name == target or (_find(targets, name) and name not in known.names):
                outcomes.append(place)
            elif column and counts and len(cells) > 1 and _NUMBERING.fullmatch(name):
                refuse(place, f"These may number the rules, or test the column {column!r}. Head "
                       "the numbers with '#', or write each test like '= 1'.")  # fmt: skip
            elif column:
                tests[place] = column
            elif not name and cells and not counts:
                refuse(place, "This column has no heading. Name it, or head it with 'Notes'.")
            elif not _is_aside(name, cells):
                others.append(place)
            elif columns is not None and cells and not counts and not name.startswith("#"):
                notify(f"{sheet.name}: left out {name!r} as notes, since the data lacks it.")
        if not target and others:
            plain = [p for p in others if not any(looks_like_test(c[p]) for _, c in rules)]
            outcomes = (plain or others)[-1:]
            others.remove(outcomes[0])
        if columns is None:
            tests |= {place: " ".join(names[place].split()) for place in others}
            # The target may yet turn out to have a name such as `reason`.
            outcomes = outcomes or [len(names) - 1]
        else:
            for place in others:
                mend = suggest(names[place], [*columns, *targets.names])
                refuse(place, f"Unknown column {names[place]!r}. {mend} If it holds notes, start "
                       "its heading with '#'.")  # fmt: skip
        for place in outcomes[1:]:
            refuse(place, "The target has a column already. Keep one.")
        if not outcomes:
            wanted = f"the target, {target!r}" if target else "a target that the data lacks"
            last = max(place for place, name in enumerate(names) if name)
            refuse(
                (others or [last])[-1],
                f"No heading names {wanted}. Give the outcomes that heading.",
            )
        if faults:
            raise cell_error(sheet.name, faults)
        rules = [(n, cells) for n, cells in rules if any(cells[p] for p in (*tests, *outcomes))]
        return cls(row, rules, tests, outcomes[0], names[outcomes[0]])


def _is_aside(name: str, cells: list[str]) -> bool:
    """Whether a column holds notes. One that holds tests does not, whatever its heading."""
    are_tests = any(re.match(r"[<>≤≥]=?\s*-?\d+\S*$|not\(", cell) for cell in cells)
    is_named_so = _NUMBERING.fullmatch(name) or _NOTES.fullmatch(name)
    return name.startswith("#") or bool(is_named_so and not are_tests)


def _find(known: Names, heading: str) -> str | None:
    found = known.matches(Name(heading)) or known.matches(Name(" ".join(heading.split())))
    return known.names[found[0]] if heading and len(found) == 1 else None
