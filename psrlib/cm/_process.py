"""The stationary process that a model settles into."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from psrlib import _long_run
from psrlib._checks import Floats
from psrlib.algebra import reduction
from psrlib.errors import NotErgodicError
from psrlib.models import sparse
from psrlib.models.hmm import HMM
from psrlib.models.psr import PSR
from psrlib.models.uncontrolled import OperatorModel

# An operator whose singular values span more than this is taken to be singular.
SINGULAR = 1e-9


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
        model = OperatorModel.checked(model).as_linear()
        hmm = _stationary_hmm(HMM.checked(model).pruned()) if model.has_hidden_states else None
        self.model: OperatorModel = hmm or _stationary_psr(model)
        self.hmm = hmm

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


def _stationary_hmm(model: HMM) -> HMM:
    edges, n = model.edges, model.n_states
    transition = sparse.matrix(edges.probability, edges.source, edges.target, (n, n))
    classes = _long_run.closed_classes(transition)
    if len(classes) > 1:
        distance = dijkstra(transition > 0, indices=np.flatnonzero(model.initial), min_only=True)
        classes = [states for states in classes if distance[states[0]] < np.inf]
    starts = np.array([_long_run.stationary(transition, states) for states in classes])
    if len(classes) > 1:
        predictions = reduction.minimal(model.operators, starts, model.final).initial
        differs = ~np.isclose(predictions, predictions[0], rtol=1e-10, atol=0).all(axis=1)
        if differs.any():
            raise NotErgodicError(
                f"model is not ergodic: states {classes[0][0]} and {classes[differs.argmax()][0]} "
                "lie in closed classes that generate different processes. Start it in one of them"
            )
    states, start = min(zip(classes, starts, strict=True), key=lambda pair: len(pair[0]))
    source, symbol, target, p = edges.where(np.isin(edges.source, states))
    inside = sparse.Edges(states.searchsorted(source), symbol, states.searchsorted(target), p)
    return HMM(inside.operators(model.n_symbols, len(states)), start[states])


def _stationary_psr(model: OperatorModel) -> PSR:
    operators, _, final = reduction.projected(model.operators, model.initial, model.final)
    total = operators.sum(axis=0)
    if (np.abs(np.linalg.eigvals(total) - 1) < 1e-10).sum() > 1:
        raise NotErgodicError(
            "model is not ergodic: the sum of its minimal operators has the eigenvalue 1 more than "
            "once, so it mixes several stationary processes"
        )
    # The one row with pi @ total == pi and pi @ final == 1. `total` has signs, and is no chain.
    row = final / (final @ final)
    pi = np.linalg.solve((np.eye(len(total)) - total + np.outer(final, row)).T, row)
    return PSR(*reduction.projected(operators, pi, final))
