import numpy as np
import pytest

from psrlib import HMM, PSR, cm, processes
from psrlib.cm._infinite import complexity_is_infinite

MEASURES = (cm.entropy_rate, cm.statistical_complexity, cm.excess_entropy, cm.crypticity)


def test_the_floor_of_a_fitted_hmm_is_not_taken_for_structure():
    fitted = HMM.fit(processes.even().sample(20_000, rng=0), 2, rng=0)
    assert cm.epsilon_machine(fitted).n_states == 2
    expected = [2 / 3, 0.918296, 0.918296, 0]
    assert [measure(fitted) for measure in MEASURES] == pytest.approx(expected, abs=0.01)
    assert cm.markov_order(HMM.fit([0, 1, 2] * 50, 3, rng=0)) == 1


def test_a_fitted_mixture_is_not_joined_by_its_floor():
    with pytest.raises(cm.NotErgodicError):
        cm.entropy_rate(HMM.fit([[0] * 50, [1] * 50], 2, rng=0))


def test_a_fitted_psr_is_refused_with_a_way_forward():
    fitted = PSR.fit(processes.mess3().sample(20_000, rng=0))
    for function in (*MEASURES, cm.markov_order, cm.epsilon_machine, cm.reverse):
        with pytest.raises(ValueError, match=r"comes from PSR\.fit"):
            function(fitted)
    for function in cm.block_entropies, cm.mixed_states:
        with pytest.raises(ValueError, match=r"comes from PSR\.fit"):
            function(fitted, 3)
    raw = PSR(fitted.operators, fitted.initial, fitted.final)
    assert cm.entropy_rate(raw) == pytest.approx(1.14472, abs=0.02)


@pytest.mark.parametrize("name", ["mess3", "two_state_source"])
def test_proved_infinite(name):
    model = getattr(processes, name)()
    for presentation in model, PSR.from_model(model):
        with pytest.raises(cm.InfiniteError):
            cm.statistical_complexity(presentation)


def test_a_search_limit_is_not_a_proof():
    with pytest.raises(cm.NotConvergedError, match="reached its limit") as caught:
        cm.epsilon_machine(processes.simple_nonunifilar_source())
    assert not isinstance(caught.value, cm.InfiniteError)


@pytest.mark.parametrize("m", [2, 3, 6])
def test_no_finite_machine_is_proved_infinite(m):
    rng = np.random.default_rng(0)
    for _ in range(100):
        emission = rng.dirichlet(np.full(3, 0.5), m).T
        operators = np.array([p[:, None] * np.eye(m)[rng.permutation(m)] for p in emission])
        basis = rng.normal(size=(m, m))
        assert not complexity_is_infinite(np.linalg.solve(basis, operators @ basis))


@pytest.mark.filterwarnings("error")
def test_a_belief_that_underflows_does_not_derail_the_search():
    weights = np.array(
        [
            [[0, 2, 0], [0, 2, 1], [0, 0, 0]],
            [[1, 0, 0], [0, 1, 0], [0, 0, 3]],
            [[1, 1, 0], [0, 0, 0], [0, 1, 0]],
        ]
    )
    # A run of 1s leaves the state where it was, so no number of them reveals it.
    assert cm.markov_order(HMM(weights / weights.sum(axis=(0, 2), keepdims=True))) == np.inf
