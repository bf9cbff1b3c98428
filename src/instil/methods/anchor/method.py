"""Anchor as a method."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from instil.data.target import Target
from instil.engine.settings import Settings
from instil.errors import InstilError, look_up
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import Clause, Declaration
from instil.methods.anchor.own_model import monotone_option
from instil.methods.anchor.predictor import AnchorPredictor, FreshAnchorPredictor
from instil.methods.interface import Method, TrainingSet, Workload
from instil.methods.predictor import Predictor
from instil.methods.scikit_learn import ScikitLearn

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from torch import nn

    from instil.methods.injector import Injector


@dataclass(frozen=True)
class Anchor(Method):
    """The default method. It takes the rules as a prior, which the data corrects.

    It is a Bayesian linear model over the rules and the columns, averaged with trees. It predicts
    the label as it will be recorded, so its probabilities are calibrated and its numbers are
    means. It trains no network, unless you give it one with `network=` or `inject`.

    Parameters
    ----------
    trust : {"labels", "rules"}, default "labels"
        What to believe when most labels contradict the rules. "rules" implies `denoise`, and allows
        labels that are worse than chance, so inverted rules go unnoticed.
    logic : str or Logic, default "godel"
        The fuzzy logic to use with a network of your own. The default model does not use it.
    denoise : bool, default False
        Whether some labels are taken to be wrong, so that the model predicts the true label and
        not the recorded one. Leave it off where the outcome is partly chance.
    use_rules : bool, default True
        If False, the same model is fitted without the rules, which shows what they add. Constraints
        still hold.
    estimator : scikit-learn estimator, optional
        A model of your own, which is copied and takes the place of the trees. Its weight is
        chosen on held-out rows.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> model = instil.RuleClassifier(theory, method=instil.Anchor(denoise=True), random_state=0)
    >>> model.fit(X, y).score(X, y) > 0.9
    True
    """

    trust: str = "labels"
    logic: str | Logic = "godel"
    denoise: bool = False
    use_rules: bool = True
    estimator: "BaseEstimator | None" = None

    audits = True
    version = 2

    def __post_init__(self) -> None:
        look_up("trust", self.trust, dict.fromkeys(["labels", "rules"]))
        as_logic(self.logic)
        if self.trusts_rules and not self.use_rules:
            raise InstilError("Anchor cannot trust rules that it does not use. Drop one option.")
        is_estimator = hasattr(self.estimator, "fit") and hasattr(self.estimator, "get_params")
        if self.estimator is not None and (isinstance(self.estimator, type) or not is_estimator):
            raise InstilError(
                "estimator= takes a scikit-learn estimator, such as RandomForestClassifier(), and "
                f"not {self.estimator!r}. For a torch module, use network=."
            )

    def supports(self, target: Target) -> bool:
        return self.estimator is None or ScikitLearn(self.estimator).supports(target)

    @property
    def trusts_rules(self) -> bool:
        return self.trust == "rules"

    @property
    def denoises(self) -> bool:
        return self.denoise or self.trusts_rules

    def unmet(self, knowledge: Knowledge, settings: Settings) -> list[Declaration | Clause]:
        if settings.network is not None:
            return self._injector().unmet(knowledge, settings)
        can_follow = self.estimator is None or monotone_option(self.estimator)
        return [] if self.use_rules and can_follow else super().unmet(knowledge, settings)

    def without_rules(self) -> "Anchor | None":
        twin = replace(self, trust="labels", denoise=self.denoises, use_rules=False)
        return twin if self.use_rules else None

    def inject(self, network: "nn.Module", knowledge: Knowledge) -> "nn.Module":
        """Combine a network of your own with the rules, as a prior that it corrects.

        Parameters
        ----------
        network : torch.nn.Module
            Any network, trained or not. It is copied, and never changed.
        knowledge : Knowledge
            The theory, as `Theory.bind` gives it.

        Returns
        -------
        torch.nn.Module
            A module with `forward(x, facts)`, `loss(x, y, facts)` and `predict_proba(x, facts)`.
            It adds the rules' verdict to the network's logits. A regression starts from the
            rules' number alone.
        """
        return self._injector().inject(network, knowledge)

    def fit(
        self, training_sets: Iterable[TrainingSet], settings: Settings
    ) -> Iterator[Predictor | None]:
        if settings.network is not None and self.estimator is not None:
            raise InstilError("Anchor takes a network or an estimator of your own, but not both.")
        if settings.network is not None:
            return self._injector().fit(training_sets, settings)
        return (FreshAnchorPredictor(self, training) for training in training_sets)

    def restore(
        self, knowledge: Knowledge, settings: Settings, arrays: Mapping[str, np.ndarray]
    ) -> Predictor:
        # In format 1, Anchor was always a network.
        if "gate" in arrays:
            return self._injector().restore(knowledge, settings, arrays)
        return AnchorPredictor.restored(knowledge, arrays)

    def workload(self, training: TrainingSet, settings: Settings) -> Workload:
        if settings.network is not None:
            return self._injector().workload(training, settings)
        return Workload(fits=16, cost=5.0)

    def _injector(self) -> "Injector":
        from instil.methods.anchor.network import AnchorInjector

        return AnchorInjector(self)
