import numpy as np
import pytest

from psrlib import POMDP, PSR, ControlledPSR, ImpossibleWordError, processes

TIGER = processes.tiger()


def test_float_reset_has_its_published_predictions():
    model = processes.float_reset()
    tests = [[("float", "0")] * k + [("reset", "1")] for k in range(5)]
    for each in (model, PSR.from_model(model).as_linear()):
        assert [each.probability(t) for t in tests] == pytest.approx([1, 0.5, 0.5, 0.375, 0.375])
        assert each.probability([("float", "1")]) == 0


def test_probabilities_are_conditional_on_the_actions():
    heard = [("listen", "tiger-left")]
    assert TIGER.probability(heard, heard) == pytest.approx(0.85**2 + 0.15**2)
    assert TIGER.log_likelihood([(1, 0)] * 5000) == pytest.approx(5000 * np.log(0.5))
    assert TIGER.filter(np.array(heard)) == pytest.approx(TIGER.filter(np.array([[0, 0]])))


def test_a_controlled_psr_can_be_built_from_its_parts():
    exact = PSR.from_model(TIGER)
    psr = ControlledPSR(exact.operators, exact.initial, exact.final, reward=exact.reward)
    run = psr.sample(30, rng=0)
    assert psr.predict(run) == pytest.approx(TIGER.predict(run))
    assert psr.initial @ psr.reward.T == pytest.approx([-1, -45, -45])


def test_samples_follow_the_policy_and_the_model():
    policy = np.array([[0.8, 0.2, 0], [0.3, 0.1, 0.6]])
    actions, seen, rewards = TIGER.sample(400_000, rng=0, policy=policy)
    for o in (0, 1):
        after = actions[1:][seen[:-1] == o]
        assert np.bincount(after, minlength=3) / len(after) == pytest.approx(policy[o], abs=0.01)
    # Open, hear the tiger on the right, and open the left: 0.85 * 10 - 0.15 * 100.
    chosen = (actions[:-2] > 0) & (actions[1:-1] == 0) & (seen[1:-1] == 1) & (actions[2:] == 1)
    assert rewards[2:][chosen].mean() == pytest.approx(-6.5, abs=4 * 40 / np.sqrt(chosen.sum()))
    assert TIGER.sample(3, rng=0, n_sequences=5).steps.shape == (5, 3, 2)


def test_an_impossible_step_is_named():
    with pytest.raises(ImpossibleWordError, match=r"history\[1\].*action reset.*observation 0"):
        processes.float_reset().filter([(1, 1), (1, 0)])


def test_names_are_displayed_as_text():
    assert "&lt;b&gt;" in POMDP([[[[1]]]], actions=["<b>"])._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TIGER.filter([0, 1]), "pairs"),
        (lambda: TIGER.filter([(0, 2)]), "observations must be in the range 0 to 1"),
        (lambda: TIGER.filter([("wait", 0)]), "the actions are listen"),
        (lambda: TIGER.sample(1, policy=[0.5, 0.5]), "policy has shape"),
        (lambda: POMDP(TIGER.operators / 2), "sums to 0.5"),
        (lambda: POMDP(TIGER.operators, reward=TIGER.reward.T), "reward has shape"),
        (lambda: POMDP(TIGER.operators, states=["a", "a"]), "2 different names"),
        (lambda: POMDP(TIGER.operators, discount=95), "discount"),
        (lambda: ControlledPSR([[[[0.5]]], [[[1.5]]]], [1], [1]), "conserve"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
