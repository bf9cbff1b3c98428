"""What the user, or a model's training, says about how to read a table."""

import zoneinfo
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from instil.errors import InstilError, check_whole, look_up

_CHOICES = {
    "type": ("number", "date", "text", "boolean"),
    "date_order": ("dmy", "mdy", "ymd", "serial"),
    "decimal": (".", ","),
    "percent": ("points", "fraction", "times-100"),
}
COPY = "\0copy of "
"""The name prefix of a column that holds another's cells as they were written."""
_MARKERS = ("missing", "not_missing")


@dataclass(frozen=True)
class Format:
    """How a column is read. A field that is None is inferred from the cells."""

    type: str | None = None
    date_order: str | None = None
    century: int | None = None
    zone: str | None = None
    zoned: bool | None = None
    """Whether the times were written with a zone."""
    decimal: str | None = None
    percent: str | None = None
    currency: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None:
                look_up(name.replace("_", " "), str(value), dict.fromkeys(choices))
        if self.century is not None:
            check_whole("The century's first year", self.century, 1000)
        if self.zone is not None:
            try:
                zoneinfo.ZoneInfo(self.zone)
            except KeyError, ValueError, OSError:
                raise InstilError(
                    f"Unknown zone {self.zone!r}. Name one like UTC or Europe/Rome."
                ) from None

    def described(self) -> dict[str, Any]:
        said = {name: value for name, value in vars(self).items() if value not in (None, (), [])}
        return said | {name: list(said[name]) for name in _MARKERS if name in said}


_UNSAID = Format()


class Formats(dict[str, dict[str, Any]]):
    """A dict that is never deep-copied, since pandas copies `attrs` at almost every step."""

    def __deepcopy__(self, memo: object) -> "Formats":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


@dataclass(frozen=True)
class ReadOptions:
    """See `read_table`."""

    columns: Sequence[str] | None = None
    sheet: str | int | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    last_row: int | None = None
    skip_rows: Collection[int] = ()
    target: str | None = None
    settings: Sequence[tuple[str | None, str, Any]] = ()
    """A column, or None for all; a field of `Format`; and its value."""
    text_columns: Collection[str] = ()
    formats: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    others_as_text: bool = False
    """Whether columns outside `formats` are left unparsed, so that they cannot stop a model."""
    copied: Sequence[str] = ()
    """Columns to return a second time, unparsed, with `COPY` before their names."""

    def __post_init__(self) -> None:
        for line in (self.header_row, self.last_row, *self.skip_rows):
            if line is not None:
                check_whole("A line's number", line, 1)

    def check_columns(self, names: Collection[str]) -> None:
        for column, _, _ in self.settings:
            if column is not None and column not in names:
                look_up("column", column, dict.fromkeys(names))
        self.check_copied(names)

    def check_copied(self, names: Collection[str]) -> None:
        for column in self.copied:
            look_up("column", column, dict.fromkeys(names))

    def given(self, name: str) -> Format:
        is_text = name in self.text_columns or (self.others_as_text and name not in self.formats)
        said: dict[str, Any] = {"type": "text"} if is_text else {}
        for scope in (None, name):
            for column, setting, value in self.settings:
                if column == scope and setting in _MARKERS:
                    marks = value if is_several(value) else [value]
                    said[setting] = [*said.get(setting, ()), *(str(m).strip() for m in marks)]
                elif column == scope:
                    said[setting] = value
        return Format(**said) if said else _UNSAID

    def trained(self, name: str) -> Format:
        if not (said := self.formats.get(name)):
            return _UNSAID
        return Format(
            **{each.name: said[each.name] for each in fields(Format) if each.name in said}
        )


def is_several(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)
