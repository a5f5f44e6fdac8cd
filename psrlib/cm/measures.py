"""How random a process is, and how much it remembers. All in bits.

    hμ = sum over causal states s of π(s) H[next symbol | s]        Cμ = H[π]
    E = sum over L of (H(L + 1) - H(L) - hμ)                        χ = Cμ - E

Chapter 9; Crutchfield and Feldman (2003), "Regularities unseen, randomness observed".
"""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats
from psrlib.cm import _causal_states, _crypticity, _limits
from psrlib.cm._information import entropy
from psrlib.cm._process import Process
from psrlib.cm._unifilar import until_synchronised
from psrlib.errors import NotConvergedError
from psrlib.models.hmm import HMM
from psrlib.models.uncontrolled import OperatorModel

TOLERANCE = 1e-6
# How far to look for causal states when there is another way to the answer.
SHORT_SEARCH = 2048
MAX_LENGTH, MAX_NUMBERS, MAX_PAIRS = 100_000, 1 << 23, 1 << 27


def entropy_rate(model: OperatorModel, *, tol: float = TOLERANCE) -> float:
    """Return `model`'s hμ = H[next symbol | past], in bits a symbol.

    It is exact to rounding if the causal states can be listed. Otherwise it is a limit, taken until
    its estimated error is below `tol`; `NotConvergedError` says if that cannot be reached.

    >>> from psrlib import cm, processes
    >>> round(cm.entropy_rate(processes.even()), 6)
    0.666667
    """
    process, tol = Process(model), _checks.fraction(tol, "tol", zero=False)
    if machine := _listed_states(process):
        return float(machine.initial @ entropy(machine.emission))
    return _limits.converged(process, "entropy rate", tol)


def statistical_complexity(model: OperatorModel) -> float:
    """Return `model`'s Cμ = H[causal state].

    The causal states may be infinitely many, provided that the sum converges. For almost any HMM
    that is not unifilar it does not. That raises `InfiniteError` where it can be proved, which
    needs invertible operators. Otherwise `NotConvergedError` says how far the sum had grown.

    >>> from psrlib import cm, processes
    >>> round(cm.statistical_complexity(processes.simple_nonunifilar_source()), 6)
    2.711469
    """
    return float(entropy(_causal_states.find(Process(model), allow_tail=True).initial))


def excess_entropy(model: OperatorModel, *, tol: float = TOLERANCE) -> float:
    """Return `model`'s E = I[past; future].

    If the causal states can be listed, it is Cμ less the crypticity, which for most small machines
    is exact to 1e-11. Otherwise it is a limit, taken until its estimated error is below `tol`;
    `NotConvergedError` says if that cannot be reached.

    >>> from psrlib import cm, processes
    >>> round(cm.excess_entropy(processes.golden_mean()), 6)
    0.251629
    """
    process, tol = Process(model), _checks.fraction(tol, "tol", zero=False)
    if machine := _listed_states(process):
        return float(entropy(machine.initial)) - _crypticity.crypticity(machine, tol)
    return _limits.converged(process, "excess entropy", tol)


def crypticity(model: OperatorModel, *, tol: float = TOLERANCE) -> float:
    """Return `model`'s χ = H[causal state | future], to within `tol`: memory that stays hidden.

    >>> from psrlib import cm, processes
    >>> round(cm.crypticity(processes.golden_mean()), 6), cm.crypticity(processes.even())
    (0.666667, 0.0)
    """
    process, tol = Process(model), _checks.fraction(tol, "tol", zero=False)
    return _crypticity.crypticity(_causal_states.find(process, allow_tail=True), tol)


def block_entropies(model: OperatorModel, max_length: int) -> Floats:
    """Return H(0), H(1), ..., H(`max_length`), the entropies of `model`'s words.

    They are exact. Words that lead to the same state are handled together, so long blocks are cheap
    unless the mixed states multiply, as Mess3's do; `ValueError` says if they are too many.

    >>> from psrlib import cm, processes
    >>> cm.block_entropies(processes.golden_mean(), 3).round(3)
    array([0.   , 0.918, 1.585, 2.252])
    """
    process = Process(model)
    max_length = _checks.whole_number(max_length, "max_length", 0, MAX_LENGTH)
    if process.hmm and (rates := until_synchronised(process.hmm)) is not None:
        return np.cumsum([0, *np.pad(rates, (0, max_length), "edge")[:max_length]])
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
            states, weights, _ = _limits.advance(process, states, weights, cell_variance=1e-22)
        gains[length] = weights @ entropy(process.model.next_symbol(states))
    return np.cumsum(gains)


def markov_order(model: OperatorModel) -> int | float:
    """Return the fewest recent symbols that always fix `model`'s causal state, or ``math.inf``.

    >>> from psrlib import cm, processes
    >>> cm.markov_order(processes.golden_mean()), cm.markov_order(processes.even())
    (1, inf)
    """
    process = Process(model)
    try:
        machine = _causal_states.find(process, allow_tail=False, max_states=SHORT_SEARCH)
    except NotConvergedError:
        if _never_forgets(process):
            return math.inf
        raise
    if (rates := until_synchronised(machine)) is not None:
        return len(rates) - 1
    if machine.n_states**2 * machine.n_symbols > MAX_PAIRS:
        raise NotConvergedError(f"model's {machine.n_states:,} causal states are too many to pair")
    # The pairs of different states that some word of `order` symbols could have led to.
    confused, order = ~np.eye(machine.n_states, dtype=bool), 0
    table = np.asarray(machine.next_state)
    while confused.any():
        first, second = (table[states] for states in np.nonzero(confused))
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


def _listed_states(process: Process) -> HMM | None:
    with suppress(NotConvergedError):
        return _causal_states.find(process, allow_tail=True, max_states=SHORT_SEARCH)
    return None
