"""Whether a file is an earlier, unedited output of a command."""

import csv
import hashlib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["fit", "kg fit", "export", "predict", "extract", "kg mine"]
"""The command that writes such files."""

_REASONS = ["rules", "network", "agrees", "fired", "nearly", "constraint", "unknown", "score"]
_EXPLANATION_LINE = re.compile(
    r"Row \d+:.*|  (No rule fires\.|.* the rules\.|The rules say .*\.|"
    r"(Fired|Nearly fired|One test short|Left open by .*|Ruled out .*), .*|"
    r"(Log-odds of |Number).*: .*)|"
)


class Form(NamedTuple):
    """What this run of `predict` writes, beyond the likeliest class and the probabilities."""

    kept: Sequence[str] = ()
    costs: Sequence[Sequence[float]] | None = None


PLAIN = Form()
UNCONSTRAINED = "unconstrained_"


def is_output(file: Path, kind: Kind, form: Form = PLAIN) -> bool:
    try:
        if kind in ("fit", "kg fit"):
            return _model_kind(file) == kind
        if kind == "export":
            return _is_onnx_export(file)
        # Text mode, since Git and a Windows shell change the ends of lines.
        if kind == "predict":
            return _is_explanation(file) or _is_predictions(file, form)
        *rules, last = file.read_text(encoding="utf-8").splitlines(keepends=True)
        return last == checksum_line("".join(rules), kind)
    except OSError, ValueError, csv.Error:
        return False


def checksum_line(rules: str, kind: Kind) -> str:
    digest = hashlib.sha256(rules.encode()).hexdigest()[:12]
    return f"% Checksum {digest}: once this file is edited, instil {kind} will not replace it.\n"


def _model_kind(file: Path) -> Kind:
    from instil.io.archive import read_archive

    return "kg fit" if read_archive(file)[0]["estimator"] == "GraphEmbedding" else "fit"


def _is_onnx_export(file: Path) -> bool:
    """Recognise an export by its graph's name and name prefix, without importing onnx."""
    data = file.read_bytes()
    # In protobuf: the model's field 1, ir_version, and the graph's field 2, name.
    return data.startswith(b"\x08") and b"\x12\x06instil" in data and b"instil/" in data


def _is_explanation(file: Path) -> bool:
    with file.open(encoding="utf-8") as lines:
        return (
            next(lines).startswith("Row 1:")
            and all(matches := [_EXPLANATION_LINE.fullmatch(line.rstrip("\n")) for line in lines])
            and any(match and match[1] for match in matches)
        )


def _is_predictions(file: Path, form: Form) -> bool:
    from instil.io.spelling import guard

    with file.open(encoding="utf-8") as lines:
        whole = csv.reader(lines)
        names, kept = next(whole), [*map(guard, form.kept)]
        start = len(kept) if names[: len(kept)] == kept else 0
        # The columns before constraints repeat the names of those after them.
        added = [UNCONSTRAINED + name for name in names[start:] if name.startswith("p_")]
        added = added or [UNCONSTRAINED + "prediction"]
        end = -len(added) if names[-len(added) :] == added else None
        rows = (row[start:end] for row in whole)
        first, *others = header = names[start:end]
        if first != "prediction":
            return False
        # 0.1.0 wrote all but the last two.
        if others[others[:1] == ["probability"] :] in (_REASONS, _REASONS[:-2]):
            return all(len(row) == len(header) for row in rows)
        answered = (row for row in rows if set(row) - {"", "NA"})
        return all(name.startswith("p_") for name in others) and all(
            _is_answer(row, [name.removeprefix("p_") for name in others], form) for row in answered
        )


def _is_answer(row: list[str], classes: list[str], form: Form) -> bool:
    """Whether a row holds a number, or a class that is consistent with its probabilities."""
    from instil.io.spelling import guard

    answer, *cells = row
    if not classes:
        return not cells and answer == str(float(answer))
    chances = dict(zip(map(guard, classes), map(float, cells), strict=True))
    is_whole = math.isclose(sum(chances.values()), 1, abs_tol=1e-4)
    if not (is_whole and chances.get(answer)):
        return False
    if chances[answer] == max(chances.values()):
        return True
    if form.costs is None or len(form.costs) != len(classes):
        return False
    columns = zip(chances, zip(*form.costs, strict=True), strict=True)
    losses = {name: math.sumprod(chances.values(), costs) for name, costs in columns}
    # Where a constraint applied, the answer rests on probabilities that the file may lack.
    return not all(chances.values()) or math.isclose(losses[answer], min(losses.values()))
