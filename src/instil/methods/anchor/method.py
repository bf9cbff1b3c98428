"""Anchor: the rules as a prior, and the labels as unreliable witnesses."""

from dataclasses import dataclass

import pandas as pd
from torch import nn

from instil.data.sample import Sample
from instil.engine.settings import Settings
from instil.engine.trainer import Checkpoint
from instil.errors import look_up
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.anchored import AnchorNetwork
from instil.methods.anchor.anchored_classes import AnchorClassifier
from instil.methods.anchor.anchored_numbers import AnchorRegressor
from instil.methods.anchor.annealing import Annealing
from instil.methods.anchor.label_audit import audit
from instil.methods.audit import Audit
from instil.methods.injector import Injector
from instil.methods.network_predictor import NetworkPredictor
from instil.methods.predictor import Revision
from instil.methods.tuning import Tuner
from instil.nn.educated import Educated
from instil.nn.staged import check_bound


@dataclass(frozen=True)
class Anchor(Injector):
    """Predicts by the rules, plus as much correction as the data can pay for.

    Parameters
    ----------
    trust : {"labels", "rules"}, default "labels"
        What to believe where labels and rules are opposed.
    logic : str or Logic, default "godel"
        How truths combine.

    Examples
    --------
    >>> Anchor(trust="rules").trust
    'rules'
    """

    trust: str = "labels"
    logic: str | Logic = "godel"

    audits = True

    def __post_init__(self) -> None:
        look_up("trust", self.trust, dict.fromkeys(["labels", "rules"]))
        as_logic(self.logic)

    def inject(self, network: nn.Module, knowledge: Knowledge) -> AnchorNetwork:
        check_bound(knowledge)
        if knowledge.target.is_numeric:
            return AnchorRegressor(network, knowledge, as_logic(self.logic))
        return AnchorClassifier(network, knowledge, as_logic(self.logic), self.trust == "rules")

    def tuner(self, settings: Settings) -> Tuner:
        return Annealing(settings, self.trust == "rules")

    def predictor(self, module: Educated, checkpoint: Checkpoint | None = None) -> NetworkPredictor:
        return AnchorPredictor(module, checkpoint)


class AnchorPredictor(NetworkPredictor):
    module: AnchorNetwork

    def audit(self, sample: Sample, index: pd.Index) -> Audit:
        return audit(self, self.module, sample, index)

    def revision(self) -> Revision | None:
        return (found := super().revision()) and found._replace(is_binding=False)
