import itertools
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psrlib import processes
from psrlib.algebra import reduction


def arrays(model):
    return model.operators, model.initial, model.final


def values(operators, initial, final, longest=4):
    return np.array(
        [
            reduce(np.matmul, operators[list(word)], initial) @ final
            for length in range(longest + 1)
            for word in itertools.product(range(len(operators)), repeat=length)
        ]
    )


@pytest.mark.parametrize(
    ("name", "rank"),
    [("coin", 1), ("even", 2), ("zero_one_random", 3), ("rrxor", 5), ("nemo", 3), ("mess3", 3)],
)
def test_the_state_is_the_core_tests_probabilities(name, rank):
    model = getattr(processes, name)()
    reduced = reduction.minimal(*arrays(model))
    assert len(reduced.core_tests) == rank
    assert reduced.initial == pytest.approx([model.probability(t) for t in reduced.core_tests])
    assert values(*reduced[:3]) == pytest.approx(values(*arrays(model)), abs=1e-12)


@given(st.integers(1, 4), st.integers(0, 10**6))
def test_unreached_and_unseen_directions_are_removed_in_any_basis(n, seed):
    rng = np.random.default_rng(seed)
    model = processes.random_hmm(n, 4, rng)
    operators = rng.normal(size=(4, n + 2, n + 2)) / 8
    operators[:, :n, :n] = model.operators
    operators[:, : n + 1, n + 1] = 0  # nothing reaches the last coordinate
    operators[:, n, :n] = 0  # and nothing is seen of the one before
    basis = np.linalg.qr(rng.normal(size=(n + 2, n + 2)))[0]
    padded = (
        basis.T @ operators @ basis,
        np.append(model.initial, [1, 0]) @ basis,
        basis.T @ np.append(model.final, [0, 1]),
    )
    for reduced in reduction.minimal(*padded)[:3], reduction.projected(*padded):
        assert len(reduced[1]) == n
        assert values(*reduced, 3) == pytest.approx(values(*arrays(model), 3), abs=1e-9)


def test_core_tests_are_as_short_as_the_hankel_matrix_allows():
    model = processes.rrxor()
    lengths = np.array([len(test) for test in reduction.minimal(*arrays(model)).core_tests])
    for length in range(1, 5):
        hankel = model.word_probabilities(6 + length).reshape(64, -1)
        assert (lengths <= length).sum() == np.linalg.matrix_rank(hankel, 1e-12)


def test_wild_scales_rare_symbols_and_long_periods_keep_their_rank():
    model, scale = processes.rrxor(), 10.0 ** np.array([-8, -4, 0, 4, 8])
    scaled = model.operators * scale / scale[:, None], model.initial * scale, model.final / scale
    assert len(reduction.minimal(*scaled).core_tests) == 5
    assert len(reduction.minimal(*arrays(processes.even(1e-14))).core_tests) == 2
    assert len(reduction.minimal(*arrays(processes.periodic([0] * 59 + [1]))).core_tests) == 60


def test_a_kept_column_adds_only_the_directions_that_it_needs():
    operators, initial = np.array([[[0, 0.5], [0.5, 0]], [[0.5, 0], [0, 0.5]]]), np.array([1, 0])
    reward = np.array([[3.0], [-1.0]])
    reduced = reduction.minimal(operators, initial, [1, 1], keep=reward)
    assert reduced.ends == (None, 0)
    assert values(*reduced[:2], reduced.keep) == pytest.approx(values(operators, initial, reward))
    assert reduction.minimal(operators, initial, [1, 1], keep=[[2], [2]]).ends == (None,)
