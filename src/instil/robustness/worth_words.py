"""What the rules are worth, as sentences of the verdict."""

import math
from collections.abc import Iterator

import pandas as pd

from instil.robustness.plain_words import method_words
from instil.robustness.rows_worth import reported_size
from instil.robustness.rule_worth import Advice
from instil.robustness.wording import joined


def amount(rows: float, sizes: pd.Series) -> str:
    """Write a number of rows. 0 and infinity mean below and above the `sizes` that were tried."""
    if math.isinf(rows):
        return f"more than {sizes.max():,}"
    return f"{rows:,.0f}" if rows else f"fewer than {sizes.min():,}"


def rows_sentence(table: pd.DataFrame, helps: bool, harms: bool) -> str:
    """Say how many labelled rows the rules are worth, from one method's part of `rows_worth`.

    `helps` and `harms` give the result of the verdict's corrected test under `drop`. A claim that
    this test does not support is hedged.
    """
    sizes = table["rows"]
    row = table[sizes == reported_size(sizes[:-1])].iloc[0]
    rows, match, low, high = row[["rows", "rows_without", "rows_without_low", "rows_without_high"]]
    method, span = method_words(row["method"]), f"{amount(low, sizes)} to {amount(high, sizes)}"
    if low < rows < high:
        lead = (
            f"It is unclear how many labelled rows the rules save for {method}"
            if helps
            else f"The study does not show that the rules save labelled rows for {method}"
        )
        if not low and math.isinf(high):
            return f"{lead}."
        return (
            f"{lead}. To do as well as it does on {rows:,.0f} rows with the rules, it would need "
            f"anything from {span} rows without them."
        )
    if low >= rows:
        lead = f"The rules {'save' if helps else 'may save'} labelled rows"
    else:
        lead = f"The rules {'cost' if harms else 'may cost'} labelled rows"
    hedge = "" if (helps if low >= rows else harms) else ", though chance could explain it"
    if math.isinf(match):
        return (
            f"{lead}{hedge}: {method} does better on {rows:,.0f} rows with the rules than on all "
            f"{sizes.max():,} training rows without them. The table is too small to show how many "
            f"rows it would need to catch up (95% interval {low:,.0f} or more)."
        )
    beyond = " The table is too small to show where that interval ends." * math.isinf(high)
    return (
        f"{lead}{hedge}: {method} does as well on {rows:,.0f} rows with the rules as on "
        f"{amount(match, sizes)} rows without them (95% interval {span}).{beyond}"
    )


def rule_sentences(table: pd.DataFrame) -> Iterator[str]:
    """Say which rules to keep, mend or drop. Rules are named by line, as their text may be long."""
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
