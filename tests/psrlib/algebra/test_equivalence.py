import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psrlib import HMM, PSR, distinguishing_word, processes, same_process


@settings(max_examples=100, deadline=None, derandomize=True)
@given(*[st.lists(st.integers(0, 1), min_size=1, max_size=5)] * 2)
def test_the_witness_is_as_short_as_brute_force_finds(one, other):
    a, b = processes.periodic([*one, 1]), processes.periodic([*other, 1])
    lengths = (n for n in range(12) if not np.allclose(*(m.word_probabilities(n) for m in (a, b))))
    word = distinguishing_word(a, b)
    assert (None if word is None else len(word)) == next(lengths, None)
    assert word is None or abs(a.probability(word) - b.probability(word)) > 0.01


def test_a_difference_is_found_however_late_it_comes():
    operators = np.stack([0.5 * np.eye(61, k=1)] * 2)
    operators[1, 60, 60] = 1
    assert len(distinguishing_word(HMM(operators, np.eye(61)[0]), processes.coin())) == 61


@pytest.mark.parametrize("name", ["even", "rrxor", "mess3", "probability_clock"])
def test_a_change_of_basis_changes_nothing(name):
    model = getattr(processes, name)()
    basis = np.random.default_rng(0).normal(size=(model.dimension,) * 2)
    back = np.linalg.inv(basis)
    other = PSR(back @ model.operators @ basis, model.initial @ basis, back @ model.final)
    assert same_process(model, other)


def test_small_differences_count_unless_tolerated():
    coins = processes.coin(0.5), processes.coin(0.500001)
    assert not same_process(*coins)
    assert same_process(*coins, tolerance=1e-4)


def test_models_with_actions():
    tiger = processes.tiger()
    assert same_process(tiger, PSR.from_model(tiger).as_linear())
    assert same_process(tiger, processes.tiger(0.15))
    assert [a for a, _ in distinguishing_word(tiger, processes.tiger(0.8))] == [0, 0]
    with pytest.raises(ValueError, match=r"n_actions=3.* second is HMM.* must have the same"):
        same_process(tiger, processes.coin())
