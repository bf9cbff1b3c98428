"""`extract` and `draft`."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from instil.data.splits import folds
from instil.data.target import UNLABELLED
from instil.errors import InstilError, InstilNotice, check_whole, look_up
from instil.estimators.frames import Table
from instil.extraction.extracted import ExtractedTheory, answers
from instil.extraction.listing import decision_list
from instil.extraction.refined import refined
from instil.extraction.rule_file import Remarks, agreement, counts, difference, heading, rule_file
from instil.extraction.subjects import Evidence, Subject, of_labels, of_model, unwrapped
from instil.knowledge.analysis.contradictions import contradictions
from instil.knowledge.analysis.threshold_shifts import fitted_shifts, shifted_thresholds
from instil.knowledge.analysis.writer import Writer
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.compiler.clauses import compile_program
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.theory import NO_RULES, Theory
from instil.language.syntax import SIGNS, Declaration, SyntaxTree

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from torch import nn

DEFAULT_RULES, MOST_RULES = 12, 200
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.25, 20_000


def extract(
    model: "BaseEstimator | nn.Module",
    X: Table,
    *,
    max_rules: int | None = None,
    method: str | None = None,
    random_state: int = 0,
) -> ExtractedTheory:
    """Write rules that behave as a model does.

    A quarter of the rows are held out, to measure how often the rules agree with the model.

    Parameters
    ----------
    model : estimator or torch.nn.Module
        One of Instil's estimators, a module that an injector returned, or any fitted scikit-learn
        classifier or regressor.
    X : pandas.DataFrame or array-like
        Rows like those that the model will meet. They need no labels.
    max_rules : int, optional
        The most rules in a decision list, up to 200. By default it is 12, or twice the number
        of classes if that is more.
    method : {"list", "m-of-n", "refined"}, optional
        "list", the usual default, gives a decision list. "m-of-n" writes KBANN's units as rules of
        the form "at least M of these N conditions", and is KBANN's default unless `max_rules` is
        given or the model has a threshold or costs. "refined" gives the model's own theory, with
        the thresholds that it learned.
    random_state : int, default 0
        The seed, which decides the held-out rows among other things.

    Returns
    -------
    ExtractedTheory
        The rules, with their `fidelity` to the model.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.svm import SVC
    >>> X = pd.DataFrame({"age": [*range(10, 18), *range(21, 29)]})
    >>> found = extract(SVC().fit(X, ["minor"] * 8 + ["adult"] * 8), X)
    >>> found.fidelity, found.predict(pd.DataFrame({"age": [5, 80]})).tolist()
    (1.0, ['minor', 'adult'])
    """
    subject = of_model(model := unwrapped(model), X)
    predictor = subject.predictor
    write_rules = predictor.write_rules if predictor else None
    # A network's units know nothing of a threshold or costs.
    is_plain = max_rules is None and getattr(model, "error_costs", None) is None
    method = method or ("m-of-n" if write_rules and is_plain else "list")
    look_up("extraction method", method, dict.fromkeys(["list", "m-of-n", "refined"]))
    if method != "list" and max_rules is not None:
        raise InstilError(
            f"The method {method!r} follows the model's own rules, so their number cannot be "
            "limited. Leave the limit out, or use the method 'list'."
        )
    job = _Job(subject, random_state)
    if method == "list":
        return job.finish(job.listed(max_rules))
    if method == "m-of-n":
        if not write_rules:
            raise InstilError(
                "Only KBANN has units to read as M-of-N rules. Use the method 'list'."
            )
        return job.finish(write_rules(job.writer, *job.evidence()))
    revision = predictor.revision() if predictor else None
    if not (predictor and revision and predictor.knowledge.circuit.class_rules):
        raise InstilError(
            "This model has no rules to refine, as only KINS, KBANN and Anchor train theirs. Use "
            "the method 'list'."
        )
    knowledge = predictor.knowledge
    shifts = fitted_shifts(knowledge, job.seen) if revision.shifts is None else revision.shifts
    moves = shifted_thresholds(shifts, knowledge, job.seen.values)
    trust = getattr(model, "trust_", None)
    return job.finish(*refined(job.writer, revision, moves, trust, job.misses))


def draft(
    X: Table,
    y: ArrayLike,
    *,
    max_rules: int | None = None,
    task: str | None = None,
    random_state: int = 0,
) -> ExtractedTheory:
    """Write a first theory from the labels alone, for an expert to correct.

    Parameters
    ----------
    X : pandas.DataFrame or array-like
        The table.
    y : array-like of shape (rows,)
        The labels.
    max_rules : int, optional
        The most rules in a decision list, up to 200. By default it is 12, or twice the number
        of classes if that is more.
    task : {"classification", "regression"}, optional
        By default the labels decide.
    random_state : int, default 0
        The seed, which decides the held-out rows among other things.

    Returns
    -------
    ExtractedTheory
        A decision list. Its `fidelity` is its accuracy, or R², on a held-out quarter of the rows.

    Examples
    --------
    >>> import instil
    >>> X, y, _ = instil.load_dataset("iris")
    >>> instil.draft(X, y, max_rules=3).rules
    3
    """
    job = _Job(of_labels(X, y, task), random_state)
    return job.finish(job.listed(max_rules))


class _Job:
    def __init__(self, subject: Subject, seed: int) -> None:
        check_whole("The seed", seed, least=0)
        self._subject, self._random = subject, np.random.default_rng(seed)
        sample, self._is_draft = subject.sample, subject.ask is None
        ((self._rows, self._held),) = folds(sample, self._holdout, seed)
        self.seen = sample.take(self._rows)
        own = subject.knowledge or self._bound(NO_RULES)
        self.writer = Writer(own.circuit, sample.schema, sample.target)

    def _holdout(self, strata: np.ndarray, _seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Hold out random rows, unstratified, since a model may predict a class only once."""
        rows = self._random.permutation(np.flatnonzero(strata != UNLABELLED))
        held = min(round(_HELD_OUT_SHARE * len(rows)), _MOST_HELD_OUT)
        return [(rows[held:], np.sort(rows[:held]))]

    def evidence(self) -> Evidence:
        return self._subject.evidence(self._rows, self._random)

    def listed(self, budget: int | None) -> SyntaxTree:
        if budget is None:
            classes = len(np.unique(self.seen.strata))
            budget = min(max(DEFAULT_RULES, 2 * classes), MOST_RULES)
        check_whole("The most rules", budget, least=1)
        if budget > MOST_RULES:
            raise InstilError(f"A list has at most {MOST_RULES} rules, not {budget:,}.")
        return decision_list(self.writer, self.evidence(), budget, noisy=self._is_draft)

    def _bound(self, theory: Theory) -> Knowledge:
        sample, own = self._subject.sample, self._subject.knowledge
        with warnings.catch_warnings(action="ignore", category=InstilNotice):
            circuit = compile_program(theory.program, theory.source, sample.schema, sample.target)
        known = Knowledge.fit(ExactReading(circuit), sample.take(self._rows[:4096]))
        if not own:
            return known
        # Where no rule fires, the answer is that of the rules on the model's training rows.
        calibration = replace(known.calibration, target=own.calibration.target)
        return replace(known, counts=own.counts, calibration=calibration)

    def _parsed(self, program: SyntaxTree) -> Knowledge:
        return self._bound(Theory.parse(rule_file(program, [], {})))

    def _consistent(self, program: SyntaxTree) -> tuple[SyntaxTree, list[Declaration]]:
        """Remove the directions that the rules break, and return the program and those removed.

        Rules only approximate a model, so they may break a direction that the model keeps.
        """
        stated = _directions(program)
        if not stated or self._binds(program):
            return program, []
        alone = {each: _without(program, [d for d in stated if d != each]) for each in stated}
        left_out = [each for each in stated if not self._binds(alone[each])]
        return _without(program, left_out), left_out

    def _binds(self, program: SyntaxTree) -> bool:
        knowledge = self._parsed(program)
        return not contradictions(knowledge, self._subject.sample.values)

    def misses(self, program: SyntaxTree) -> np.ndarray:
        """How far the rules are from the answer, on each row that the extraction may see."""
        known = self._parsed(_without(program, _directions(program)))
        gaps = np.abs(answers(known, self.seen.values) - self.seen.labels)
        return gaps if self.seen.target.is_numeric else np.sign(gaps)

    def finish(self, program: SyntaxTree, remarks: Remarks | None = None) -> ExtractedTheory:
        """Write the rule file, and measure its fidelity by parsing that text again."""
        program, left_out = self._consistent(program)
        sample, knowledge = self._subject.sample, self._parsed(program)
        concluded = answers(knowledge, sample.values)
        remarks = counts(knowledge, sample, self._is_draft) if remarks is None else remarks
        figures = list(heading(sample, self._held, concluded, self._is_draft))
        figures += [f"Left out, since a rule below goes against it: {each}" for each in left_out]
        theory = Theory.parse(rule_file(program, figures, remarks), name="<extracted>")
        given = [rule.clause for rule in self.writer.circuit.rules]
        return ExtractedTheory(
            theory.source,
            theory.program,
            fidelity=agreement(sample, self._held, concluded),
            held_out=tuple(self._held.tolist()),
            rules=len(knowledge.circuit.class_rules),
            diff=difference(given, program.clauses, remarks),
            knowledge=knowledge,
        )


def _directions(program: SyntaxTree) -> list[Declaration]:
    return [each for each in program.declarations if each.kind in SIGNS]


def _without(program: SyntaxTree, left_out: list[Declaration]) -> SyntaxTree:
    return replace(
        program, declarations=tuple(d for d in program.declarations if d not in left_out)
    )
