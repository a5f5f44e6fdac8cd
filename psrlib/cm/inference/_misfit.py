"""Test a machine against the data: given its state, the past should say nothing more."""

import numpy as np
from scipy.special import chdtrc

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib.cm.inference._counting import Sample, Symbols
from psrlib.cm.inference._frequent import word_tree
from psrlib.cm.inference._score import Scored

# Histories are grouped coarsely and finely, since a misfit may be thin and wide or deep and rare.
RESOLUTIONS = (8, 64, 512, 4096)
ERAS = 8
# The χ² approximation needs this many expected symbols in a cell.
LEAST_EXPECTED = 5.0
MAX_SYMBOLS_TESTED = 1 << 21


class FitTest:
    """Pearson's test of a machine's forecasts, among places grouped by state and by history."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample = sample.head(MAX_SYMBOLS_TESTED)
        tree = word_tree(sample, max(sample.size / RESOLUTIONS[-1], 40), past=True)
        below = np.append(0, np.bincount(tree.leaf).cumsum())
        size = below[tree.last] - below[tree.first]
        # Grouping by time catches a source that drifts.
        self._groupings = [np.arange(sample.size) * ERAS // sample.size]
        for resolution in RESOLUTIONS:
            # A group is a word whose parent is frequent: cut around each such word.
            cuts = np.zeros(tree.n_leaves + 1, np.int64)
            frequent = size >= sample.size / resolution
            chosen = frequent[_parents(tree.length)]
            cuts[tree.first[chosen]] = cuts[tree.last[chosen]] = 1
            self._groupings.append(cuts.cumsum()[tree.leaf])

    def p_value(self, machine: Scored) -> float:
        """Return the groupings' least p-value, times their number. It errs on the high side."""
        sample, emission = self._sample, machine.emission
        state = machine.states(sample)
        tests = [_pearson(state, group, sample.symbols, emission) for group in self._groupings]
        least = min((chdtrc(df, statistic) for statistic, df in tests if df), default=1.0)
        return min(1.0, float(least) * len(tests))


def _parents(length: Integers) -> Integers:
    """Return each word's parent, given the words' lengths in depth-first order."""
    latest, parents = {-1: 0}, []
    for word, size in enumerate(length.tolist()):
        latest[size] = word
        parents.append(latest[size - 1])
    return np.array(parents)


@compiled()
def _pearson(
    state: Integers, group: Integers, symbols: Symbols, emission: Floats
) -> tuple[float, int]:
    """Return the statistic and its degrees of freedom. Rare symbols are pooled in each cell."""
    m, k = emission.shape
    row, n_rows = np.full((group.max() + 1, m), -1), 0
    for t in range(len(symbols)):
        if state[t] >= 0 and row[group[t], state[t]] < 0:
            row[group[t], state[t]], n_rows = n_rows, n_rows + 1
    counts, source = np.zeros((n_rows, k), np.int32), np.zeros(n_rows, np.int64)
    for t in range(len(symbols)):
        if state[t] >= 0:
            counts[row[group[t], state[t]], symbols[t]] += 1
            source[row[group[t], state[t]]] = state[t]
    statistic, df = 0.0, 0
    for r in range(n_rows):
        n = left = counts[r].sum()
        seen, due, due_left = 0, 0.0, float(n)
        for x in range(k):
            seen, due = seen + counts[r, x], due + n * emission[source[r], x]
            if due >= LEAST_EXPECTED and due_left - due >= LEAST_EXPECTED:
                statistic, df = statistic + (seen - due) ** 2 / due, df + 1
                left, due_left, seen, due = left - seen, due_left - due, 0, 0.0
        statistic += (left - due_left) ** 2 / due_left
    return statistic, df
