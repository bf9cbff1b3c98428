"""Draws docs/real-tables.svg from the table under "Real tables" in docs/benchmarks.md.

Run it again whenever that table changes.
"""

from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
MODELS = {
    "Anchor": "Instil (Anchor), with rules",
    "Tuned LightGBM": "Tuned LightGBM, with rules",
    "CatBoost": "CatBoost",
    "Logistic or ridge": "Logistic or ridge regression",
}
"""How each model's row in the table begins, and its name in the figure."""
SIZES = ["40 training rows", "200 training rows", "All rows, up to 3,000"]
# There is no background, so each colour has to show on both light and dark pages.
BLUE, GREY = "#2a7fd4", "#767c85"
LEFT, PANEL, PIXELS_PER_SKILL, TOP, ROW = 215, 190, 220, 58, 26


def skills(page: str) -> list[list[float]]:
    """For each model, its skill at each size, from the first row that begins with its name."""
    lines = page.partition("# Real tables\n")[2].replace("*", "").splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in lines if line[:1] == "|"]
    found = []
    for model in MODELS:
        row = next((row for row in rows if row[0].startswith(model)), None)
        if row is None:
            raise SystemExit(f"No row under 'Real tables' begins with {model!r}. Update MODELS.")
        found.append([float(cell) for cell in row[1 : 1 + len(SIZES)]])
    return found


def text(x: float, y: float, words: str, colour: str = GREY, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:g}" y="{y:g}" fill="{colour}"{weight}>{words}</text>'


def figure(table: list[list[float]]) -> str:
    title = "Mean skill on 24 real tables (R² or Brier skill; higher is better)"
    parts = [text(0, 16, title, bold=True)]
    parts += [text(LEFT + PANEL * at, TOP - 12, size) for at, size in enumerate(SIZES)]
    for place, (name, row) in enumerate(zip(MODELS.values(), table, strict=True)):
        y, is_ours = TOP + ROW * place, place == 0
        colour, opacity = (BLUE, 1) if is_ours else (GREY, 0.55)
        parts.append(text(0, y + 14, name, colour, is_ours))
        for at, skill in enumerate(row):
            x, length = LEFT + PANEL * at, round(PIXELS_PER_SKILL * skill, 1)
            box = f'x="{x}" y="{y}" width="{length}" height="18"'
            parts.append(f'<rect {box} fill="{colour}" fill-opacity="{opacity}"/>')
            parts.append(text(x + length + 6, y + 14, f"{skill:.3f}", colour, is_ours))
    width, height = LEFT + PANEL * len(SIZES), TOP + ROW * len(MODELS)
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="14">'
    )
    return "\n".join([head, f"<title>{title}</title>", *parts, "</svg>\n"])


if __name__ == "__main__":
    drawn = figure(skills((DOCS / "benchmarks.md").read_text(encoding="utf-8")))
    (DOCS / "real-tables.svg").write_text(drawn, encoding="utf-8")
