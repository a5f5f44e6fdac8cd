from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from psrlib import processes, words


def as_counter(table):
    return Counter({word: n for word, n in np.ndenumerate(table) if n})


@given(st.lists(st.lists(st.integers(0, 2), max_size=12), max_size=6), st.integers(1, 4))
def test_counts_match_a_counter(data, length):
    data = list(map(np.array, data))  # nested lists of one symbol each would be a column
    data = [[2], *data]
    windows = [tuple(x[t : t + length]) for x in data for t in range(len(x) - length + 1)]
    assert as_counter(words.count(data, length)) == Counter(windows)
    openings = [tuple(x[:length]) for x in data if len(x) >= length]
    assert as_counter(words.count(data, length, at_start=True)) == Counter(openings)


def test_counts_carry_across_batches():
    data = processes.mess3().sample(150_000, rng=0)
    assert as_counter(words.count(data, 3)) == Counter(zip(data, data[1:], data[2:], strict=False))
    rows = data.reshape(-1, 3)
    assert as_counter(words.count(rows, 3)) == Counter(map(tuple, rows))
