"""The entropy rate and excess entropy of a process with too many causal states to list.

We carry the distribution of the mixed state forward (Blackwell, 1957; chapter 9), one symbol at a
time. It gives h(L), the entropy of the next symbol after L others, and with it

    entropy rate = lim h(L),        excess entropy = sum over L of (h(L) - entropy rate).

To keep the distribution small, nearby states are replaced by their mean. That forgets a little,
and the error is proportional to the variance removed. So we repeat with less and less merging,
extrapolate to none, and stop when the answer no longer moves.
"""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from psrlib._checks import Floats
from psrlib._compiled import compiled
from psrlib.cm._information import entropy
from psrlib.cm._process import Process
from psrlib.errors import NotConvergedError

MAX_HORIZON = 4000
# States advanced, over all the steps of one pass.
MAX_WORK = 20_000_000
CELL_VARIANCES = 1e-7 / 8.0 ** np.arange(16)

Measure = Literal["entropy rate", "excess entropy"]


def converged(process: Process, measure: Measure, tol: float) -> float:
    """Return `measure` with an estimated error below `tol`, or raise `NotConvergedError`."""
    value, error = extrapolate(_passes(process, measure, _horizon(process, measure, tol), tol), tol)
    if error < tol:
        return value
    reached = (
        f"it is near {value:.7f} bits, give or take {error:.1g}. A larger tol accepts that"
        if error < np.inf
        else "the sum over word lengths was still moving"
    )
    raise NotConvergedError(
        f"model's {measure} did not converge to tol={tol:g} within the work limit: {reached}"
    )


def extrapolate(passes: Iterable[tuple[float, float]], tol: float) -> tuple[float, float]:
    """Read pairs of a value and what merging removed. Return the value at none, and its error."""
    last: tuple[float, float] | None = None
    limit, error = np.nan, np.inf
    for value, removed in passes:
        if removed < 1e-20:
            return value, 0.0
        if last is not None:
            if removed > last[1] / 2:
                continue
            step = value - last[0]
            earlier, limit = limit, value + step * removed / (last[1] - removed)
            if not np.isnan(earlier):
                error = max(min(abs(step), 2 * abs(limit - earlier)), abs(limit - value) / 4)
            if error < tol:
                break
        last = value, removed
    return max(limit, 0.0), error


def _horizon(process: Process, measure: Measure, tol: float) -> int:
    """Return how many symbols it takes for typical words to make what came before irrelevant.

    h(L) can stay flat for a long time and then fall, so its own changes are no guide. A word has
    screened off the past when its operator has rank 1.
    """
    operators = process.minimal_operators
    if process.rank == 1:
        return 1
    words = process.model.sample(MAX_HORIZON, rng=0, n_sequences=64)
    products = np.eye(process.rank)
    for length, symbols in enumerate(words.T, 1):
        products = products @ operators[symbols]
        products /= np.abs(products).max(axis=(1, 2), keepdims=True)
        if length % (1 + length // 16) == 0:
            values = np.linalg.svd(products, compute_uv=False)
            if np.mean((values[:, 1] / values[:, 0]) ** 2) < tol / 100:
                return length
    raise NotConvergedError(
        f"model's {measure} did not converge: its causal states could not be listed, and its "
        f"predictions still depend on what happened {MAX_HORIZON:,} symbols before"
    )


def _passes(
    process: Process, measure: Measure, horizon: int, tol: float
) -> Iterator[tuple[float, float]]:
    """Yield ever finer estimates, each with the variance that merging removed in a step."""
    model = process.model
    for cell_variance in CELL_VARIANCES:
        states = model.initial[None]
        weights: Floats = np.ones(1)
        rates: list[float] = []
        removed: list[float] = []
        work = 0
        while True:
            emission = model.next_symbol(states)
            rates.append(float(weights @ entropy(emission)))
            if len(rates) >= horizon + 4:
                # Merging makes h(L) jitter, so compare averages over the last two stretches.
                n = max(2, len(rates) // 6)
                rate, lost = float(np.mean(rates[-n:])), float(np.mean(removed[-n:]))
                drift = abs(np.mean(rates[-2 * n : -n]) - rate)
                if drift < max(tol / len(rates) / 4, lost / 4):
                    break
            work += emission.size
            if work > MAX_WORK or len(rates) > 2 * MAX_HORIZON:
                return
            states, weights, variance = advance(process, states, weights, cell_variance)
            removed.append(variance)
        yield rate if measure == "entropy rate" else sum(rates) - len(rates) * rate, lost
        if 2 * work > MAX_WORK:
            return


def advance(
    process: Process, states: Floats, weights: Floats, cell_variance: float
) -> tuple[Floats, Floats, float]:
    """Read one more symbol from every state, and `merge` the results."""
    weights = (weights[:, None] * process.model.next_symbol(states)).ravel()
    states = process.model.successors(states).reshape(len(weights), -1)[weights > 0]
    # Square roots make distance track information even where a prediction is near 0.
    features = np.sqrt(np.abs(states @ process.tests))
    return merge(states, weights[weights > 0], features, cell_variance)


@compiled()
def merge(
    states: Floats, weights: Floats, features: Floats, cell_variance: float
) -> tuple[Floats, Floats, float]:
    """Halve the set of states until each cell's weight times variance is below `cell_variance`.

    Returns the cells' mean states, their weights, and the total variance within them.
    """
    n, width = features.shape
    order = np.arange(n)
    means, masses = np.zeros_like(states), np.zeros(n)
    first, second = np.empty(width), np.empty(width)
    cells, removed = 0, 0.0
    stack = [(0, n)]
    while stack:
        low, high = stack.pop()
        origin, mass = order[low], 0.0
        first[:], second[:] = 0.0, 0.0
        for k in range(low, high):
            i = order[k]
            mass += weights[i]
            for j in range(width):
                offset = features[i, j] - features[origin, j]
                first[j] += weights[i] * offset
                second[j] += weights[i] * offset * offset
        total, axis = 0.0, 0
        for j in range(width):
            second[j] -= first[j] * first[j] / mass
            total += second[j]
            axis = j if second[j] > second[axis] else axis
        if total > cell_variance:
            cut, middle = features[origin, axis] + first[axis] / mass, low
            for k in range(low, high):
                if features[order[k], axis] < cut:
                    order[k], order[middle] = order[middle], order[k]
                    middle += 1
            if low < middle < high:
                stack.append((low, middle))
                stack.append((middle, high))
                continue
        for k in range(low, high):
            for j in range(states.shape[1]):
                means[cells, j] += weights[order[k]] / mass * states[order[k], j]
        masses[cells] = mass
        cells, removed = cells + 1, removed + max(total, 0.0)
    return means[:cells], masses[:cells], removed
