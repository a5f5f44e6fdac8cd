"""One run of EM, from one start."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from psrlib._checks import Floats
from psrlib._progress import progress
from psrlib.em.expectation import Expectation

# No probability falls below this, so unseen data stay possible and the E step cannot underflow.
FLOOR = 1e-15


class Run(NamedTuple):
    """Where a run of EM ended.

    Attributes
    ----------
    operators, initial
        The parameters after the last iteration.
    trace
        The best log-likelihood, in nats, that had been seen by each iteration. With a pseudocount
        a, it includes the penalty: a times the sum of the logarithms of all the parameters.
    converged
        Whether the run met its tolerance, and did not merely use up its iterations.
    """

    operators: Floats
    initial: Floats
    trace: Floats
    converged: bool


def climb(
    expect: Expectation,
    operators: Floats,
    initial: Floats,
    max_iter: int,
    tol: float,
    state_emissions: bool = False,
    pseudocount: float = 0.0,
) -> Run:
    """Raise the likelihood until it gains less than `tol` nats a symbol over many iterations.

    Plain EM crawls along ridges, so each iteration looks ahead in the direction of the last, with
    Nesterov's momentum. A look that lowers the likelihood is thrown away, and the momentum with it.
    """
    operators, initial = _normalise(operators, (0, 2)), _normalise(initial, 0)
    trial, streak, converged = operators, 0, False
    trace: list[float] = []
    for _ in progress(range(max_iter), "EM iterations"):
        counts = expect(trial, initial)
        height = counts.log_likelihood
        if pseudocount:
            height += pseudocount * float(np.log(trial).sum() + np.log(initial).sum())
        if streak > 1 and height < trace[-1]:
            trace.append(trace[-1])
            trial, streak = operators, 0
            continue
        trace.append(height)
        edges, previous = counts.edges + pseudocount, operators
        operators = _normalise(factored(edges) if state_emissions else edges, (0, 2))
        initial = _normalise(counts.starts + pseudocount, 0)
        trial = _normalise(operators * (operators / previous) ** (streak / (streak + 3)), (0, 2))
        streak += 1
        if converged := _recent_gain(trace) < tol * expect.total:
            break
    # The likeliest start for one sequence is whatever state it happened to open in. That would
    # mislead on new data, so one sequence's worth of the estimate is the average state instead.
    average = _normalise(edges.sum(axis=(0, 2)), 0)
    initial = initial + (average - initial) / expect.n_sequences
    return Run(operators, _normalise(initial, 0), np.array(trace), converged)


def factored(edges: Floats) -> Floats:
    """Return the best operators for these counts in which symbol and move are independent."""
    return _normalise(edges.sum(axis=2), 0)[:, :, None] * _normalise(edges.sum(axis=0), 1)


def _normalise(counts: Floats, axis: int | tuple[int, ...]) -> Floats:
    counts = counts + np.finfo(float).tiny  # a state that was never used gets even odds
    floored = np.maximum(counts / counts.sum(axis=axis, keepdims=True), FLOOR)
    return floored / floored.sum(axis=axis, keepdims=True)


def _recent_gain(trace: list[float]) -> float:
    """Return the gain over the last tenth of the run, and at least its last 15 iterations.

    One small step proves nothing: EM also takes small steps while it leaves a saddle point.
    """
    window = max(15, len(trace) // 10)
    return abs(trace[-1] - trace[-1 - window]) if len(trace) > window else np.inf
