"""The tests of psr-vs-hmm are tested: wrong answers lose their own points, right ones keep them."""

import functools

import numpy as np
import pytest

from psrgrade.catalog import Catalog
from psrgrade.notebook.assignment import Role
from psrlib import HMM, PSR, processes, same_process

from . import marking

PSR_VS_HMM = Catalog().named("psr-vs-hmm")
lost = functools.partial(marking.lost, PSR_VS_HMM)

# Other methods than the reference's. Each calls the earlier answers if it can.
RIGHT = {
    "word_probability": """
def word_probability(start, T, word):
    if len(word) == 0:
        return float(start.sum())
    x, rest = word[0], word[1:]
    choices = range(len(T)) if x is None else [x]
    return sum(word_probability(start @ T[y], T, rest) for y in choices)
""",
    "hankel": """
def hankel(start, T, histories, tests):
    H = np.zeros((len(histories), len(tests)))
    for i, h in enumerate(histories):
        for j, t in enumerate(tests):
            H[i, j] = word_probability(start, T, h + t)
    return [H, np.linalg.matrix_rank(H)]
""",
    "belief_map": """
def belief_map(T, tests):
    columns = []
    for test in tests:
        product = np.eye(T.shape[1])
        for x in test:
            product = product @ T[x]
        columns.append(product.sum(axis=1))
    return np.array(columns).T
""",
    "psr_update": """
def psr_update(p, x, T, core):
    Q = belief_map(T, core)
    to_belief = np.linalg.pinv(Q)
    ahead = p @ to_belief @ T[x] @ Q
    chance = p @ to_belief @ T[x].sum(axis=1)
    return ahead / chance
""",
    "choose_rank": """
def choose_rank(counts):
    N = counts.sum()
    return sum(1 for value in np.linalg.svd(counts / N).S if value > 1 / N**0.5)
""",
    # The other split, scaled rows, and the left singular vectors.
    "learn_psr": """
def learn_psr(counts):
    n, past = len(counts), (counts.ndim - 1) // 2
    P = counts / counts.sum()
    H = P.sum(axis=-1).reshape(n**past, -1)
    shifted = P.reshape(n**past, n, -1).swapaxes(0, 1)
    f = P.reshape(H.shape[1], -1).sum(axis=1)
    g = H.sum(axis=1)
    d = choose_rank(counts.sum(-1).reshape(H.shape))
    scale = 1 / np.sqrt(g + 1e-9)
    left = np.linalg.svd(scale[:, None] * H).U[:, :d].T * scale
    right = np.linalg.pinv(left @ H)
    return f @ right, left @ shifted @ right, left @ g
""",
    # Redundant the other way: the beliefs stay in the span of d distributions.
    "redundant_hmm": """
def redundant_hmm(m, d):
    rng = np.random.default_rng(0)
    landings = rng.dirichlet(np.ones(m), d)
    choices = rng.dirichlet(np.ones(2 * d), m).reshape(m, 2, d)
    T = (choices @ landings).swapaxes(0, 1)
    return landings[0], T
""",
    # Ho-Kalman on the survival probabilities.
    "clock": """
def clock(r, lengths, angles):
    c0, d = 1 - sum(lengths), 2 * len(angles) + 1
    s = c0 + np.cos(np.outer(np.arange(40), angles)) @ lengths
    lags = np.add.outer(np.arange(20), np.arange(20))
    V = np.linalg.svd(s[lags]).Vh[:d].T
    inverse = np.linalg.pinv(s[lags] @ V)
    start, final = s[:20] @ V, inverse @ s[:20]
    a = r * inverse @ s[lags + 1] @ V
    b = np.outer(final - a @ final, start)
    return start, [a, b], final
""",
}

# The answer, an edit that spoils it, and words that the failure must contain.
WRONG = [
    ("word_probability", "word[0], word[1:]", "word[-1], word[:-1]", "reverse order"),
    ("word_probability", "start @ T[y]", "T[y] @ start", "goes on the left"),
    ("word_probability", "x is None", "not x", "taken for a gap"),
    (
        "word_probability",
        "word[0], word[1:]",
        "word[0], [y for y in word[1:] if y is not None]",
        "gap was skipped",
    ),
    ("word_probability", "range(len(T))", "(0, 1)", "do not assume"),
    ("hankel", "h + t", "t + h", "history comes first"),
    ("hankel", "h + t)", "h + t) / word_probability(start, T, h)", "joint probabilities"),
    ("hankel", "matrix_rank(H)", "matrix_rank(H, 1e-3)", "cut is too high"),
    ("hankel", "matrix_rank(H)", "matrix_rank(H, 1e-12)", "must be relative"),
    ("hankel", "matrix_rank(H)", "matrix_rank(H, 1e-15)", "must be relative"),
    ("hankel", "matrix_rank(H)", "matrix_rank(H, rtol=1e-10)", "cut is too high"),
    ("hankel", "np.linalg.matrix_rank(H)", "len(start)", "not the number of states"),
    ("belief_map", "(columns).T", "(columns)", "a row for each hidden state"),
    ("belief_map", "product @ T[x]", "T[x] @ product", "reverse order"),
    ("belief_map", "axis=1", "axis=0", "in which a test ends"),
    ("psr_update", " / chance", "", "Divide by the probability"),
    ("psr_update", "/ chance", "/ ahead.sum()", "not by the sum"),
    ("psr_update", "np.linalg.pinv(Q)", "np.eye(len(Q))", "used as a belief"),
    ("psr_update", "pinv", "inv", "not square"),
    ("choose_rank", "counts / N", "counts", "noise is being counted"),
    ("choose_rank", "N**0.5", "N", "noise is being counted"),
    ("choose_rank", "1 / N**0.5", "0.01", "real direction was missed"),
    ("learn_psr", "choose_rank(", "np.linalg.matrix_rank(H, 1e-3)  # ", "above the rank"),
    ("learn_psr", "choose_rank(counts.sum(-1).reshape(H.shape))", "2", "below the rank"),
    ("learn_psr", "(n**past, -1)\n", "(n**past, n**past)\n", "even length"),
    ("learn_psr", "P.sum(axis=-1)", "P.sum(axis=0)", "operators are wrong"),
    ("learn_psr", "left @ shifted @ right", "(left @ shifted @ right).mT", "transposed"),
    ("learn_psr", "counts / counts.sum()", "counts * 1.0", "not counts"),
    ("learn_psr", "P.reshape(H.shape[1], -1).sum(axis=1)", "H.sum(axis=0)", "Check the start"),
    ("learn_psr", "left @ g", "np.ones(d) / (f @ right).sum()", "final vector"),
    ("redundant_hmm", "landings[0], T", "landings[0], T / T.sum(2)[..., None]", "both symbols"),
    ("redundant_hmm", "landings[0]", "np.ones(m) / m", "add new directions"),
    ("redundant_hmm", "rng.dirichlet(np.ones(m), d)", "np.eye(d, m)", "never visited"),
    ("redundant_hmm", "(choices @", "(choices[np.arange(m) % d] @", "predict alike"),
    ("redundant_hmm", "np.ones(m), d)", "np.ones(m), 2)[np.arange(d) % 2]", "rank is only 2"),
    ("clock", "1 - sum(lengths)", "0.75", "Is c_0 right"),
    ("clock", "r * inverse", "inverse", "shrink the state"),
    ("clock", "2 * len(angles) + 1", "3", "two coordinates"),
    ("clock", "final - a @ final", "(1 - r) * final", "leaves over"),
    ("clock", "np.outer(final - a @ final, start)", "np.eye(d) - a", "wipe the memory"),
]

BORROWED = {
    "word_probability": "def word_probability(start, T, word):\n"
    "    return HMM(T, start).probability(word)",
    "hankel": "from psrlib import system_dynamics as table\n"
    "def hankel(start, T, histories, tests): return table(HMM(T, start), histories, tests)[0], 2",
    "clock": "def clock(r, lengths, angles):\n"
    "    model = __import__('psrlib').processes.probability_clock(angles[0])\n"
    "    return model.filter([1])[-1], model.operators, model.final",
}


def test_the_reference_scores_full_marks_and_an_untouched_notebook_none():
    marking.check_full_and_empty(PSR_VS_HMM, 80)


def test_other_right_answers_keep_their_points():
    assert lost(RIGHT) == {}


def test_a_cut_at_the_top_of_the_promised_gap_keeps_its_points():
    cautious = RIGHT["choose_rank"].replace("1 / N**0.5", "20 / N**0.5")
    assert lost({"choose_rank": cautious}) == {}


def test_every_task_has_three_wrong_answers():
    marking.check_coverage(PSR_VS_HMM, RIGHT, WRONG)


@pytest.mark.parametrize(("name", "old", "new", "diagnosis"), WRONG)
def test_a_wrong_answer_loses_its_own_points_and_no_others(name, old, new, diagnosis):
    marking.check_wrong(PSR_VS_HMM, {name: RIGHT[name]}, name, old, new, diagnosis)


def test_no_demo_overwrites_a_students_helper():
    names = {name for cell in PSR_VS_HMM.with_role(Role.DEMO) for name in cell.binds}
    assert {name.split("_")[0] for name in names} == {"show", "pump"}


def test_psrlibs_version_earns_nothing():
    failures = lost(BORROWED)
    assert list(failures) == list(BORROWED)
    assert all("calls psrlib." in message for message in failures.values())


@pytest.mark.parametrize(("m", "d"), [(m, d) for d in (2, 3, 4) for m in range(d + 1, 8)])
def test_the_reference_hmm_has_its_rank_at_every_size(m, d):
    start, T = marking.solution(PSR_VS_HMM, np=np)["redundant_hmm"](m, d)
    assert PSR.from_model(HMM(T, start)).rank == d


def test_the_reference_clock_with_one_hand_is_the_librarys():
    start, T, final = marking.solution(PSR_VS_HMM, np=np)["clock"](0.5, [0.25], [1.0])
    known = processes.probability_clock()
    after_b = PSR(known.operators, known.filter([1])[-1], known.final)
    assert same_process(PSR(T, start, final), after_b)
