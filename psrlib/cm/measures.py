"""How random a process is, and how much it remembers. All in bits."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats
from psrlib.cm import _causal_states, _crypticity, _limits
from psrlib.cm._information import entropy
from psrlib.cm._process import Process
from psrlib.cm._unifilar import Machine
from psrlib.errors import NotConvergedError
from psrlib.models.base import OperatorModel

TOLERANCE = 1e-6
# How far to look for causal states when there is another way to the answer.
SHORT_SEARCH = 2048
MAX_LENGTH, MAX_NUMBERS = 100_000, 1 << 23


def entropy_rate(model: OperatorModel, *, tol: float = TOLERANCE) -> float:
    """Return hμ = H[next symbol | past], in bits a symbol.

    It is exact to rounding if the causal states can be listed. Otherwise it is a limit, taken until
    its estimated error is below `tol`; `NotConvergedError` says if that cannot be reached.

    >>> from psrlib import processes
    >>> round(entropy_rate(processes.even()), 6)
    0.666667
    """
    process, tol = Process(model), _checks.fraction(tol, "tol", zero=False)
    machine = _listed_states(process)
    return machine.entropy_rate if machine else _limits.converged(process, "entropy rate", tol)


def statistical_complexity(model: OperatorModel) -> float:
    """Return Cμ = H[causal state].

    The causal states may be infinitely many, provided that the sum converges. For almost any HMM
    that is not unifilar it does not. That raises `InfiniteError` where it can be proved, which
    needs invertible operators. Otherwise `NotConvergedError` says how far the sum had grown.

    >>> from psrlib import processes
    >>> round(statistical_complexity(processes.simple_nonunifilar_source()), 6)
    2.711469
    """
    return _causal_states.find(Process(model), allow_tail=True).machine.state_entropy


def excess_entropy(model: OperatorModel, *, tol: float = TOLERANCE) -> float:
    """Return E = I[past; future].

    If the causal states can be listed, it is Cμ less the crypticity, which for most small machines
    is exact to 1e-11. Otherwise it is a limit, taken until its estimated error is below `tol`;
    `NotConvergedError` says if that cannot be reached.

    >>> from psrlib import processes
    >>> round(excess_entropy(processes.golden_mean()), 6)
    0.251629
    """
    process, tol = Process(model), _checks.fraction(tol, "tol", zero=False)
    if machine := _listed_states(process):
        return machine.state_entropy - _crypticity.crypticity(machine, tol)
    return _limits.converged(process, "excess entropy", tol)


def crypticity(model: OperatorModel, *, tol: float = TOLERANCE) -> float:
    """Return χ = Cμ - E = H[causal state | future]: memory that the future never reveals.

    >>> from psrlib import processes
    >>> round(crypticity(processes.golden_mean()), 6), crypticity(processes.even())
    (0.666667, 0.0)
    """
    process, tol = Process(model), _checks.fraction(tol, "tol", zero=False)
    return _crypticity.crypticity(_causal_states.find(process, allow_tail=True).machine, tol)


def block_entropies(model: OperatorModel, max_length: int) -> Floats:
    """Return H(0), H(1), ..., H(`max_length`), the entropies of the words of each length.

    They are exact. Words that lead to the same state are handled together, so long blocks are cheap
    unless the mixed states multiply, as Mess3's do; `ValueError` says if they are too many.

    >>> from psrlib import processes
    >>> block_entropies(processes.golden_mean(), 3).round(3)
    array([0.   , 0.918, 1.585, 2.252])
    """
    process, max_length = Process(model), _checks.whole_number(max_length, "max_length")
    if max_length > MAX_LENGTH:
        raise ValueError(f"max_length must be at most {MAX_LENGTH:,}, but is {max_length:,}")
    states = process.model.initial[None]
    weights: Floats = np.ones(1)
    gains = np.zeros(max_length + 1)
    for length in range(1, max_length + 1):
        if length > 1:
            if states.size * model.n_symbols > MAX_NUMBERS:
                raise ValueError(
                    f"max_length is {max_length}, but model has too many mixed states to go beyond "
                    f"{length - 1}"
                )
            states, weights, _ = _limits.advance(process, states, weights, scatter=1e-22)
        gains[length] = weights @ entropy(process.model._next_symbol(states))
    return np.cumsum(gains)


def markov_order(model: OperatorModel) -> int | float:
    """Return the fewest recent symbols that always fix the causal state, or ``math.inf``.

    >>> from psrlib import processes
    >>> markov_order(processes.golden_mean()), markov_order(processes.even())
    (1, inf)
    """
    process = Process(model)
    try:
        machine = _causal_states.find(process, allow_tail=False, max_states=SHORT_SEARCH).machine
    except NotConvergedError:
        if _never_forgets(process):
            return math.inf
        raise
    # The pairs of different states that some word of `order` symbols could have led to.
    confused, order = ~np.eye(len(machine), dtype=bool), 0
    while confused.any():
        first, second = (machine.successor[states] for states in np.nonzero(confused))
        apart = (first >= 0) & (second >= 0) & (first != second)
        still = np.zeros_like(confused)
        still[first[apart], second[apart]] = True
        if (still == confused).all():
            return math.inf
        confused, order = still, order + 1
    return order


def _never_forgets(process: Process) -> bool:
    """Look for a word with two eigenvalues that are not 0: no power of it has rank 1."""
    operators = process.minimal_operators
    products = operators
    for _ in range(12):
        sizes = np.abs(products).max(axis=(1, 2))
        real = sizes > 1e-6 * sizes.max()
        products = (products[real] / sizes[real, None, None])[:256]
        # Twice the sum of the eigenvalues' products in pairs.
        pairs = np.einsum("wii->w", products) ** 2 - np.einsum("wij,wji->w", products, products)
        if np.abs(pairs).max() > 1e-8:
            return True
        products = (products[:, None] @ operators).reshape(-1, *operators.shape[1:])
    return False


def _listed_states(process: Process) -> Machine | None:
    with suppress(NotConvergedError):
        return _causal_states.find(process, allow_tail=True, max_states=SHORT_SEARCH).machine
    return None
