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
        if not low and math.isinf(high):
            return f"The rules are not shown to be worth any labelled rows to {method}."
        return (
            f"The rules are not shown to be worth any labelled rows to {method}: with them, "
            f"{rows:,} rows do what anything from {span} do without."
        )
    if low >= rows:
        lead = f"The rules {'save' if helps else 'may save'} {method} labelled rows"
    else:
        lead = f"The rules {'cost' if harms else 'may cost'} {method} labelled rows"
    doubt = "" if (helps if low >= rows else harms) else ", though chance could explain it"
    if math.isinf(match):
        return (
            f"{lead}{doubt}: with the rules, {rows:,} rows do better than all {sizes.max():,} "
            "training rows do without. Their full worth lies beyond the rows at hand, and the "
            f"95% interval starts at {low:,.0f} rows."
        )
    return (
        f"{lead}{doubt}: with the rules, {rows:,} rows do what {amount(match, sizes)} do without "
        f"(95% interval {span}{', which is all the training rows at hand' * math.isinf(high)})."
    )


def rule_sentences(table: pd.DataFrame) -> Iterator[str]:
    """From `rule_worth`. Rules go by their lines, since their text may be long."""
    setting = f"when {method_words(table['method'][0])} learns from {table['rows'][0]:,} rows"
    if keep := _lines(table, Advice.KEEP):
        yield f"Keep {keep}: leaving that out makes predictions worse {setting}."
    if mend := _lines(table, Advice.MEND):
        yield f"Mend or drop {mend}: leaving that out makes predictions better {setting}."
    if not keep and not mend:
        yield f"No single rule is shown to help or harm {setting}."


def _lines(table: pd.DataFrame, advice: Advice) -> str:
    found = table[table["advice"] == advice]
    lines = [str(line) for line in sorted(set(found["line"].dropna()))]
    parts = [f"what is on line{'s' * (len(lines) > 1)} {joined(lines)}"] if lines else []
    parts += [f"the group of {rule}" for rule in found["rule"][found["line"].isna()]]
    return ", and ".join(parts).removesuffix(" together")
