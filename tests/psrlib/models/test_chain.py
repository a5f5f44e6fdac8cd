from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psrlib import HMM, MarkovChain, cm, processes, words

TAPES = st.lists(st.integers(0, 2), min_size=1, max_size=25)


def witten_bell(tapes, context):
    shorter = witten_bell(tapes, context[1:]) if context else np.full(3, 1 / 3)
    n = len(context)
    after = Counter(t[i] for t in tapes for i in range(n, len(t)) if t[i - n : i] == context)
    if not after:
        return shorter
    return (np.array([after[x] for x in range(3)]) + len(after) * shorter) / (
        after.total() + len(after)
    )


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(TAPES, min_size=1, max_size=3), TAPES, st.integers(0, 5))
def test_forecasts_follow_the_formula(tapes, new, order):
    chain = MarkovChain.from_data(list(map(np.array, tapes)), order, n_symbols=3)
    forecasts = [witten_bell(tapes, new[max(0, t - order) : t]) for t in range(len(new))]
    assert chain.predict(new[:-1]) == pytest.approx(forecasts[-1])
    expected = sum(np.log(p[x]) for p, x in zip(forecasts, new, strict=True))
    assert chain.log_likelihood([np.array(new)] * 2) == pytest.approx(2 * expected)


def test_it_is_the_hmm_of_its_operators():
    tape = processes.even().sample(100_000, rng=0)
    chain = MarkovChain.from_data(tape[:500], 2)
    dense = HMM(chain.operators, chain.initial)
    assert chain.log_likelihood(tape) == pytest.approx(dense.log_likelihood(tape))
    assert np.allclose(chain.filter(tape), dense.filter(tape))
    counts = words.count(chain.sample(3, rng=0, n_sequences=40_000), 3)
    assert counts / 40_000 == pytest.approx(dense.word_probabilities(3), abs=0.01)


def test_measures_of_a_fitted_chain():
    chain = MarkovChain.from_data(processes.golden_mean().sample(100_000, rng=0), 1)
    assert cm.markov_order(chain) == 1
    assert cm.entropy_rate(chain) == pytest.approx(2 / 3, abs=0.005)
    assert cm.excess_entropy(chain) == pytest.approx(0.251629, abs=0.005)


def test_fit_is_the_chains_own():
    chain = MarkovChain.fit([0, 1, 1, 0, 1], 2)
    assert chain.order == 2
    assert np.array_equal(chain.operators, MarkovChain.from_data([0, 1, 1, 0, 1], 2).operators)


def test_the_constructor_checks_its_table():
    with pytest.raises(ValueError, match=r"emission\[0, :\] sums to 7"):
        MarkovChain(1, np.array([[3, 4]]), np.array([[0, 0]]))


@pytest.mark.parametrize("order", [-1, 1.5, 65])
def test_order_is_checked(order):
    with pytest.raises(ValueError, match="order must be"):
        MarkovChain.from_data([0, 1], order)


@pytest.mark.parametrize(
    ("emission", "next_state", "message"),
    [([[3, 4]], [[0, 0]], "must sum to 1"), ([[0.5, 0.5]], [[0, 7]], "a state from 0 to 0")],
)
def test_the_constructor_checks_both_tables(emission, next_state, message):
    with pytest.raises(ValueError, match=message):
        MarkovChain(1, emission, next_state)
