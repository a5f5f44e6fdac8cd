import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psrlib import HMM, cm, datasets, processes

FINITE = ["coin", "golden_mean", "even", "zero_one_random", "rrxor", "nemo", "random_insertion"]


def assert_recovered(source, data, length=7):
    machine = cm.infer(data, rng=0)
    assert (machine.n_states, machine.verdict) == (source.n_states, "supported")
    found, true = machine.word_probabilities(length), source.word_probabilities(length)
    assert ((found == 0) == (true == 0)).all()
    np.testing.assert_allclose(found, true, atol=0.015)


def unifilar(table, emission):
    return HMM((table.T[:, :, None] == np.arange(len(table))) * emission.T[:, :, None])


@pytest.mark.parametrize("name", FINITE)
@pytest.mark.parametrize("n", [10_000, 300_000])
def test_one_sequence(name, n):
    source = getattr(processes, name)()
    assert_recovered(source, source.sample(n, rng=0))


@pytest.mark.parametrize("name", ["even", "rrxor", "nemo"])
def test_many_sequences_of_any_lengths_from_any_start(name):
    source, rng = getattr(processes, name)(), np.random.default_rng(0)
    for model in (source, HMM(source.operators, np.eye(source.n_states)[1])):
        assert_recovered(source, [model.sample(n, rng) for n in rng.integers(40, size=500)])


def test_a_machine_that_no_word_synchronises():
    table = np.array([[1, 0], [2, 2], [0, 1]])
    source = unifilar(table, np.array([[0.2, 0.8], [0.5, 0.5], [0.8, 0.2]]))
    assert_recovered(source, source.sample(50_000, rng=0))


def test_a_large_alphabet():
    rng = np.random.default_rng(0)
    source = unifilar(rng.integers(4, size=(4, 27)), rng.dirichlet(np.full(27, 4), 4))
    assert_recovered(source, source.sample(100_000, rng), length=2)


@pytest.mark.parametrize("word", [[0, 1], [0] * 20 + [1], [0, 3, 3, 0, 3]])
def test_periodic(word):
    source = processes.periodic(word)
    assert_recovered(source, source.sample(10_000, rng=0))


@pytest.mark.parametrize(
    "name", ["mess3", "probability_clock", "simple_nonunifilar_source", "two_state_source"]
)
@pytest.mark.parametrize("n", [300, 100_000])
def test_endless_causal_states_are_never_supported(name, n):
    machine = cm.infer(getattr(processes, name)().sample(n, rng=0), rng=0)
    assert machine.verdict != "supported"
    for shown in (repr(machine), machine._repr_html_(), repr(pickle.loads(pickle.dumps(machine)))):
        assert machine.verdict.upper() in shown
        assert machine.reason in shown


def test_too_few_symbols():
    assert "too few" in cm.infer(datasets.old_faithful(), rng=0).reason


def test_a_source_that_changes_is_rejected():
    data = np.concatenate([processes.coin(p).sample(20_000, rng=0) for p in (0.48, 0.52)])
    assert cm.infer(data, rng=0).verdict == "rejected"


def test_the_test_of_fit_keeps_its_size():
    source = processes.nemo()
    p = [cm.infer(source.sample(3000, seed), seed).evidence.p_value for seed in range(100)]
    assert np.mean(np.less(p, 0.1)) <= 0.1


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.integers(0, 3), max_size=12), min_size=1, max_size=4).filter(any),
    st.integers(1, 12),
)
def test_any_data_get_a_minimal_machine_that_can_write_them(pieces, repeats):
    data = [np.array(piece * repeats) for piece in pieces]
    machine = cm.infer(data, rng=0)
    assert cm.is_unifilar(machine)
    assert cm.epsilon_machine(machine).n_states == machine.n_states
    assert machine.log_likelihood(data) > -np.inf


@pytest.mark.parametrize(
    ("data", "message"), [([], "empty"), ([0, -1], r"data\[1\]"), ([0, 300], "limit")]
)
def test_bad_input(data, message):
    with pytest.raises(ValueError, match=message):
        cm.infer(data)


@pytest.mark.parametrize("seed", range(3))
def test_short_sequences_that_all_open_in_one_state(seed):
    """No word of eight symbols synchronises this machine well, but the openings do."""
    emission = [[0.13, 0.87], [0.38, 0.62], [0.47, 0.53], [0.39, 0.61], [0.37, 0.63]]
    source = HMM.unifilar(emission, [[4, 1], [0, 2], [2, 3], [1, 4], [0, 4]], np.eye(5)[0])
    assert cm.infer(source.sample(8, seed, n_sequences=3000), rng=0).n_states == 5
