"""The spectral learner's two sums over positions, tuned for speed."""

import numpy as np
from scipy.sparse import csr_array

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._frequent_words import Ids
from psrlib._kernels.forward import REORDER


def cooccurrences(histories: Ids, tests: Ids, shape: tuple[int, int]) -> csr_array:
    """Count how often each history leaf meets each test leaf."""
    cells, counts = np.unique(histories.astype(np.uint32) << 16 | tests, return_counts=True)
    row_starts = np.searchsorted(cells >> 16, np.arange(shape[0] + 1, dtype=np.uint32))
    return csr_array((counts, cells & 0xFFFF, row_starts), shape=shape)


@compiled(fastmath=REORDER)
def shifted_blocks(histories: Ids, next_tests: Ids, ends: Integers, u: Floats, v: Floats) -> Floats:
    """Sum ``outer(u[history], v[next test])`` for each symbol, whose positions stop at `ends`."""
    d = u.shape[1]
    moments, futures = np.zeros((len(ends), d, d)), np.zeros(u.shape)
    start = 0
    for x in range(len(ends)):
        for t in range(start, ends[x]):
            for j in range(d):
                futures[histories[t], j] += v[next_tests[t], j]
        for h in range(len(u)):
            if futures[h, 0] > 0:
                for i in range(d):
                    for j in range(d):
                        moments[x, i, j] += u[h, i] * futures[h, j]
                futures[h] = 0
        start = ends[x]
    return moments
