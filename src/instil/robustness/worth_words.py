"""What the rules are worth, as sentences of the verdict."""

import math
from collections.abc import Iterator

import pandas as pd

from instil.robustness.plain_words import method_words
from instil.robustness.rows_worth import telling_size
from instil.robustness.rule_worth import Advice
from instil.robustness.wording import joined


def amount(rows: float, sizes: pd.Series) -> str:
    """A number of rows, which may lie beyond the `sizes` that were tried."""
    if math.isinf(rows):
        return f"more than {sizes.max():,}"
    return f"{rows:,.0f}" if rows else f"fewer than {sizes.min():,}"


def rows_sentence(table: pd.DataFrame, helps: bool, harms: bool) -> str:
    """For one method's part of `rows_worth`.

    `helps` and `harms` are the verdict's corrected test with few rows, and no claim outruns it.
    """
    sizes = table["rows"]
    row = table[sizes == telling_size(sizes[:-1])].iloc[0]
    rows, match, low, high = row[["rows", "rows_without", "rows_without_low", "rows_without_high"]]
    method, span = method_words(row["method"]), f"{amount(low, sizes)} to {amount(high, sizes)}"
    if low < rows < high:
        lead = (
            f"The rules' worth to {method} in labelled rows is unclear"
            if helps
            else f"The rules are not shown to save {method} any labelled rows"
        )
        if not low and math.isinf(high):
            return f"{lead}."
        return (
            f"{lead} when it has {rows:,.0f}. To do as well without them, it would need anything "
            f"from {span} rows."
        )
    if low >= rows:
        lead = f"The rules {'save' if helps else 'may save'} {method} labelled rows"
    else:
        lead = f"The rules {'cost' if harms else 'may cost'} {method} labelled rows"
    doubt = "" if (helps if low >= rows else harms) else ", though chance could explain it"
    if math.isinf(match):
        return (
            f"{lead}{doubt}: with the rules, {rows:,.0f} rows do better than {sizes.max():,} do "
            "without, which is the most that were tried. Their full worth lies beyond the rows at "
            f"hand, and the 95% interval starts at {low:,.0f} rows."
        )
    beyond = " The upper end lies beyond the rows at hand." * math.isinf(high)
    return (
        f"{lead}{doubt}: with the rules, {rows:,.0f} rows do what {amount(match, sizes)} do "
        f"without (95% interval {span}).{beyond}"
    )


def rule_sentences(table: pd.DataFrame) -> Iterator[str]:
    """From `rule_worth`. Rules go by their lines, since their text may be long."""
    setting = f"{method_words(table['method'][0])} learns from {table['rows'][0]:,} rows"
    outcomes = {Advice.KEEP: "worse", Advice.MEND: "better"}
    for advice, outcome in outcomes.items():
        if len(found := table[table["advice"] == advice]):
            them = "those" if len(found) > 1 or found["line"].isna().any() else "that"
            yield f"When {setting}, it does {outcome} without {_places(found)}, so {advice} {them}."
    if not table["advice"].isin(outcomes).any():
        yield f"No single rule is shown to help or harm when {setting}."


def _places(found: pd.DataFrame) -> str:
    lines = [str(line) for line in sorted(set(found["line"].dropna()))]
    parts = [f"the rule on line {joined(lines, 'or')}"] if lines else []
    parts += [f"the group of {rule}" for rule in found["rule"][found["line"].isna()]]
    return ", or ".join(parts).removesuffix(" together")
