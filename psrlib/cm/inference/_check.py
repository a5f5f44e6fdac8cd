"""Test a machine against the data: given its state, the past should say nothing more."""

import numpy as np
from scipy.special import chdtrc

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._frequent_words import shortened, totals
from psrlib.cm.inference import constants
from psrlib.cm.inference._evidence import Sample, Symbols
from psrlib.cm.inference._score import Scored


class FitTest:
    """Pearson's test of a machine's forecasts, among places grouped by state and by history."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample = sample.head(constants.LARGE_SAMPLE)
        # A group smaller than this could not fill two cells of even odds in each of a few states.
        least = max(sample.size / max(constants.GROUPS), 8 * constants.LEAST_EXPECTED)
        tree = sample.words(least, past=True)
        count = totals(np.bincount(tree.leaf, minlength=len(tree.parent))[:, None], tree.parent)
        # Grouping by time catches a source that drifts.
        self._groupings = [np.arange(sample.size) * constants.ERAS // sample.size]
        for n_groups in constants.GROUPS:
            # A group is a word whose parent is frequent.
            chosen = count[tree.parent, 0] >= sample.size / n_groups
            self._groupings.append(shortened(chosen, tree.parent)[tree.leaf])

    def p_value(self, machine: Scored) -> float:
        """Return the groupings' least p-value, times their number. It errs on the high side."""
        state, emission = machine.states(self._sample), machine.emission
        tests = [
            _pearson(state, group, self._sample.symbols, emission, constants.LEAST_EXPECTED)
            for group in self._groupings
        ]
        least = min((chdtrc(df, statistic) for statistic, df in tests if df), default=1.0)
        return min(1.0, float(least) * len(tests))


@compiled()
def _pearson(
    state: Integers, group: Integers, symbols: Symbols, emission: Floats, least: float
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
            if due >= least and due_left - due >= least:
                statistic, df = statistic + (seen - due) ** 2 / due, df + 1
                left, due_left, seen, due = left - seen, due_left - due, 0, 0.0
        statistic += (left - due_left) ** 2 / due_left
    return statistic, df
