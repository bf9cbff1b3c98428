"""Pieces of HTML for a notebook. Text is escaped, and styles are inline so that none leaks."""

from collections.abc import Iterable, Mapping

from markupsafe import Markup

_LEFT = "text-align:left"


def fragment(*parts: str) -> str:
    # The classes keep MathJax from reading what lies between two dollar signs as a formula.
    return str(Markup('<div class="tex2jax_ignore mathjax_ignore">{}</div>').format(_joined(parts)))


def heading(text: str) -> Markup:
    return Markup("<p><b>{}</b></p>").format(text)


def paragraphs(*texts: str) -> Markup:
    return _joined(Markup("<p>{}</p>").format(text) for text in texts if text)


def code(text: str) -> Markup:
    return Markup('<code style="white-space:pre-wrap">{}</code>').format(text)


def image(address: str, caption: str) -> Markup:
    tag = Markup('<img src="{}" alt="{}" style="max-width:100%">').format(address, caption)
    return tag + paragraphs(caption)


def bar(share: float, text: str) -> Markup:
    """A share from 0 to 1, drawn before its text. Nothing if it is NaN."""
    if share != share:
        return Markup()
    return Markup(
        '<span style="white-space:nowrap"><span style="display:inline-block;width:4em;'
        'background:#8884"><span style="display:block;height:.7em;width:{:.1%};'
        'background:#3b8bc4"></span></span> {}</span>'
    ).format(share, text)


def table(rows: Iterable[Mapping[str, object]]) -> Markup:
    """Each row maps the headings to its cells. A column with nothing in it is left out."""
    rows = list(rows)
    if not rows:
        return Markup()
    names = [name for name in rows[0] if any(row[name] != "" for row in rows)]
    body = _joined(_row("td", (row[name] for name in names)) for row in rows)
    return Markup("<table><thead>{}</thead><tbody>{}</tbody></table>").format(
        _row("th", names), body
    )


def _row(tag: str, cells: Iterable[object]) -> Markup:
    cell = Markup(f'<{tag} style="{_LEFT}">{{}}</{tag}>')
    return Markup("<tr>{}</tr>").format(_joined(map(cell.format, cells)))


def _joined(parts: Iterable[str]) -> Markup:
    return Markup("\n").join(parts)
