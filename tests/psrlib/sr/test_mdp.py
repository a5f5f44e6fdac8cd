import numpy as np
import pytest
from scipy import sparse

from psrlib import sr

RNG = np.random.default_rng(0)
P, POLICY = RNG.dirichlet(np.ones(3), (2, 3)), RNG.dirichlet(np.ones(2), 3)
WORLD = sr.MDP([P[0], sparse.coo_array(P[1])])


def test_chain_and_lookahead_against_sums():
    assert WORLD.chain(POLICY).toarray() == pytest.approx(np.einsum("sa,asj->sj", POLICY, P))
    assert WORLD.chain([1, 0, 1]).toarray() == pytest.approx(P[[1, 0, 1], [0, 1, 2]])
    assert WORLD.lookahead(np.eye(3)) == pytest.approx(P.swapaxes(0, 1))


def test_samples_follow_policy_and_world():
    states, actions = WORLD.sample(POLICY, 200_000, start=2, rng=0)
    counts = np.zeros((3, 2, 3))
    np.add.at(counts, (states[:-1], actions[:-1], states[1:]), 1)
    joint = POLICY[:, :, None] * P.swapaxes(0, 1)
    assert states[0] == 2
    assert counts / counts.sum(axis=(1, 2), keepdims=True) == pytest.approx(joint, abs=0.01)


def test_cannot_be_changed_from_outside():
    given = sparse.csr_array(np.eye(2))
    world = sr.MDP([given])
    given.data[:] = 0
    world.transitions[0].data[:] = 0
    assert np.array_equal(world.transitions[0].toarray(), np.eye(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sr.MDP([]), "at least one action"),
        (lambda: sr.MDP(sparse.eye_array(2)), "one matrix for each action"),
        (lambda: sr.MDP([np.eye(2), np.eye(3)]), r"transitions\[1\] has shape \(3, 3\)"),
        (lambda: sr.MDP([np.eye(2), np.ones((2, 2))]), r"transitions\[1\]\[0, :\] sums to 2"),
        (lambda: WORLD.chain([0, 2, 0]), r"policy\[1\] is 2"),
        (lambda: WORLD.chain([0, 0.5, 0]), r"policy\[1\] is 0.5"),
        (lambda: WORLD.chain(POLICY.T), "run over 3 states"),
        (lambda: WORLD.chain(np.eye(3)), "run over 2 actions"),
        (lambda: WORLD.chain(np.ones((3, 2))), "must sum to 1"),
        (lambda: WORLD.sample(POLICY, 5, start=3), "start must be from 0 to 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
