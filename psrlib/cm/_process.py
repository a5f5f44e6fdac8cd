"""The stationary process that a model settles into."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import breadth_first_order

from psrlib import markov
from psrlib._checks import Floats
from psrlib.algebra import reduction
from psrlib.em import FittedHMM
from psrlib.errors import NotErgodicError
from psrlib.models.base import OperatorModel
from psrlib.models.hmm import HMM
from psrlib.models.psr import PSR
from psrlib.spectral.fitted import FittedPSR

# An operator whose singular values span more than this is taken to be singular.
SINGULAR = 1e-9


def checked(model: OperatorModel) -> OperatorModel:
    if not isinstance(model, OperatorModel):
        raise TypeError(f"model must be an HMM or a PSR, not {type(model).__name__}")
    return model


def linear(model: OperatorModel) -> OperatorModel:
    """Check that `model` predicts by its operators alone, as every formula here assumes."""
    if isinstance(model, FittedPSR):
        raise ValueError(
            "model comes from PSR.fit, so it corrects its forecasts as it goes, and its operators "
            "alone may describe no process. Estimate the entropy rate by its loss on held-out "
            "data, or measure a model from HMM.fit or cm.infer. To try the uncorrected operators, "
            "pass PSR(model.operators, model.initial, model.final)"
        )
    return checked(model)


def invertible(operators: Floats) -> NDArray[np.bool_]:
    """Say of each operator whether it always sends different states to different states."""
    values = np.linalg.svd(operators, compute_uv=False)
    return values[:, -1] > SINGULAR * values[:, 0]


class Process:
    """A stationary, ergodic process.

    `model` starts in its stationary state and has no transient part. An HMM stays an HMM, since
    arithmetic without signs keeps zeros exact and small probabilities accurate.
    """

    def __init__(self, model: OperatorModel) -> None:
        model = model.pruned() if isinstance(model, FittedHMM) else linear(model)
        self.model = _settle_hmm(model) if isinstance(model, HMM) else _settle_psr(model)

    @cached_property
    def _reduction(self) -> reduction.Reduction:
        return reduction.minimal(self.model.operators, self.model.initial, self.model.final)

    @property
    def rank(self) -> int:
        return len(self._reduction.core_tests)

    @cached_property
    def tests(self) -> Floats:
        """Two states have the same future if they agree in ``state @ tests``, which is about 1."""
        outcomes = self._reduction.outcomes
        return outcomes / np.abs(outcomes).max(axis=0)

    @cached_property
    def signature(self) -> Floats:
        """Like `tests`, but sharper where it can be: in a minimal model, the state itself."""
        if self.rank < self.model.dimension:
            return self.tests
        return np.eye(self.rank) * np.abs(self.model.final).max()

    @cached_property
    def minimal_operators(self) -> Floats:
        return reduction.projected(self.model.operators, self.model.initial, self.model.final)[0]


def _settle_hmm(model: HMM) -> HMM:
    transition = model.transition
    edges = np.pad(transition > 0, (0, 1))
    edges[-1, :-1] = model.initial > 0
    reached = breadth_first_order(edges, model.n_states, return_predecessors=False)
    classes = [states for states in markov.closed_classes(transition) if states[0] in reached]
    parts = [HMM(model.operators[:, states][:, :, states]) for states in classes]
    if len(parts) > 1:
        starts = np.zeros((len(parts), model.n_states))
        for start, states, part in zip(starts, classes, parts, strict=True):
            start[states] = part.initial
        predictions = reduction.minimal(model.operators, starts, model.final).initial
        differs = ~np.isclose(predictions, predictions[0], rtol=1e-10, atol=0).all(axis=1)
        if differs.any():
            raise NotErgodicError(
                f"model is not ergodic: states {classes[0][0]} and {classes[differs.argmax()][0]} "
                "lie in closed classes that generate different processes. Start it in one of them"
            )
    return min(parts, key=lambda part: part.n_states)


def _settle_psr(model: OperatorModel) -> PSR:
    operators, _, final = reduction.projected(model.operators, model.initial, model.final)
    total = operators.sum(axis=0)
    if (np.abs(np.linalg.eigvals(total) - 1) < 1e-10).sum() > 1:
        raise NotErgodicError(
            "model is not ergodic: the sum of its minimal operators has the eigenvalue 1 more than "
            "once, so it mixes several stationary processes"
        )
    # The one row with pi @ total == pi and pi @ final == 1.
    row = final / (final @ final)
    pi = np.linalg.solve((np.eye(len(total)) - total + np.outer(final, row)).T, row)
    return PSR(*reduction.projected(operators, pi, final))
