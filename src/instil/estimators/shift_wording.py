"""What has shifted since training, in sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from instil.data.schema import UNSEEN, Kind
from instil.errors import listed
from instil.estimators.measures import Key, Mean
from instil.estimators.profile import Profile, watched
from instil.knowledge.analysis.rule_terms import cell_text
from instil.knowledge.knowledge import Knowledge

_SENTENCES = {
    "missing": "{subject!r} is missing in {new} of the rows, against {old} in training.",
    "category": "{subject!r} is {detail!r} in {new} of its cells, against {old} in training.",
    "far cells": "{subject!r} lies far outside its usual range in {new} of its cells, against "
    "{old} in training. Check its unit, and blank any code for a missing cell.",
    "rule fires": "The rule on {subject} fires on {new} of the rows, against {old} in training: "
    "{detail}",
    "constraint applies": "The constraint on {subject} applies to {new} of the rows, against "
    "{old} in training: {detail}",
    "mean probability": "The mean probability of {detail!r} is {new}, against {old} in training.",
    "mean prediction": "The mean prediction is {new}, against {old} in training.",
    "label share": "The label is {detail!r} in {new} of the rows, against {old} in training.",
    "mean label": "The mean label is {new}, against {old} in training.",
    "accuracy": "The likeliest class is right on {new} of the rows, against {old} of held-out "
    "training rows.",
    "Brier score": "The probabilities fit the labels worse: their Brier score is {new}, against "
    "{old} on held-out training rows.",
    "large errors": "The error is above the RMSE of training on {new} of the rows, against {old} "
    "of held-out training rows.",
}
_NUMBERS = ("mean prediction", "mean label", "Brier score")
_UNIT_RATIO, _UNIT_GAP = 1.5, 0.5


@dataclass(frozen=True, eq=False)
class Wording:
    knowledge: Knowledge
    profile: Profile
    after: Mapping[Key, Mean]
    table: pd.DataFrame
    values: np.ndarray

    def shifts(self, sizes: Mapping[Key, float]) -> list[str]:
        """Describe each shifted column, rule and score, naming every vanished category."""
        chosen: dict[tuple[str, str], Key] = {}
        for key in sizes:
            kind = "at most" if key.measure in ("below", "far cells") else key.measure
            group = key.subject, "vanished" if self._has_vanished(key) else kind
            if group not in chosen or (key.measure == kind and sizes[key] > sizes[chosen[group]]):
                chosen[group] = key
        # Where one category vanishes or comes in, the shares of the others must change.
        explained = {name for name, kind in chosen if kind in ("vanished", "new categories")}
        return [
            self._vanished([k for k in sizes if k.subject == name and self._has_vanished(k)])
            if kind == "vanished"
            else self._sentence(key)
            for (name, kind), key in chosen.items()
            if kind != "category" or name not in explained
        ]

    def notes(self, shifts: Mapping[Key, float]) -> Iterator[str]:
        """Yield remarks on differences that are not clear shifts."""
        for _, column in watched(self.knowledge):
            new, far = Key("new categories", column.name), Key("far cells", column.name)
            if self._share(new) and new not in shifts and not column.withheld.any():
                yield self._sentence(new)
            if column.kind is Kind.DATE and self._share(far):
                yield (
                    f"{column.name!r} lies far outside the dates of training in "
                    f"{_percent(self._share(far))} of its cells."
                )
        errors = {Key("accuracy"), Key("RMSE")}
        if errors & self.after.keys() and not errors & self.profile.means.keys():
            yield (
                "The errors are not compared with training, since only Anchor, fitted with no "
                "weights, keeps held-out scores."
            )

    def detail(self, key: Key) -> str:
        if key.measure == "rule fires":
            return str(self.knowledge.circuit.class_rules[key.detail].clause)
        if key.measure == "constraint applies":
            return str(self.knowledge.constraints.each[key.detail].clause)
        return "" if key.detail is None else str(key.detail)

    def _share(self, key: Key) -> float:
        return self.after[key].value if key in self.after else 0.0

    def _has_vanished(self, key: Key) -> bool:
        return key.measure == "category" and not self._share(key)

    def _vanished(self, keys: list[Key]) -> str:
        share = _percent(sum(self.profile.means[key].value for key in keys))
        return (
            f"{listed(key.detail for key in keys)} {'has' if len(keys) == 1 else 'have'} vanished "
            f"from {keys[0].subject!r}, after filling {share} of its cells in training."
        )

    def _sentence(self, key: Key) -> str:
        if key.measure in ("at most", "below"):
            return self._moved(key)
        show = "{:.4g}".format if key.measure in _NUMBERS else _percent
        if key.measure == "new categories":
            at = self.knowledge.schema.names.index(key.subject)
            cells = self.table[key.subject][self.values[:, at] == UNSEEN].astype(str)
            return (
                f"{key.subject!r} holds a category that the model does not know in "
                f"{show(self._share(key))} of its cells: {listed(cells.value_counts().index)}."
            )
        old, new = show(self.profile.means[key].value), show(self._share(key))
        text = _SENTENCES[key.measure]
        return text.format(subject=key.subject, detail=self.detail(key), old=old, new=new)

    def _moved(self, key: Key) -> str:
        at = self.knowledge.schema.names.index(key.subject)
        column, old, new = (
            self.knowledge.schema.columns[at],
            self.profile.means[key],
            self.after[key],
        )
        was = float(np.median(self.profile.marks[key.subject]))
        now = float(np.nanmedian(self.values[:, at]))

        def shown(number: float) -> str:
            return cell_text(column, number) if column.kind is Kind.TIME else f"{number:.5g}"

        text = (
            f"{key.subject!r} has changed: {_percent(new.value)} of its cells are {key.measure} "
            f"{shown(key.detail)}, against {_percent(old.value)} in training. Its median is "
            f"{shown(now)}, and was about {shown(was)}."
        )
        ratio = max(now / was, was / now) if was * now > 0 else 1
        is_far = ratio > _UNIT_RATIO and abs(new.value - old.value) > _UNIT_GAP
        if column.kind is Kind.NUMBER and is_far:
            way = "larger" if abs(now) > abs(was) else "smaller"
            text += f" That is {float(f'{ratio:.2g}'):,g} times {way}, so check its unit."
        return text


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.01 else f"{share:.1%}"
