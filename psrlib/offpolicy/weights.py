"""Dividing out the policy that chose the actions.

A step's weight is 1 / P(its action | the past). If the log does not record that probability, it is
the action's frequency in the step's context: the longest frequent word that ends just before it.
That is right for a policy that looks no further back than the contexts do.
"""

import numpy as np

from psrlib._checks import Floats
from psrlib._frequent_words import FrequentWords, shortened, totals
from psrlib.offpolicy import constants
from psrlib.offpolicy.log import Log


def importance_weights(log: Log, words: FrequentWords) -> Floats:
    """Return each step's weight, and 0 at the gaps."""
    cells = (words.before * np.int64(log.n_actions) + log.action)[log.steps]
    counts = np.bincount(cells, None, len(words.count) * log.n_actions).reshape(-1, log.n_actions)
    _check_coverage(log, words, totals(counts, words.suffix))
    if log.probabilities is not None:
        return log.steps / log.probabilities

    # A context in which some action is missing joins the next shorter one.
    enough = np.ones(len(counts), bool)
    for length in range(words.length.max(), 0, -1):
        thin = np.flatnonzero((words.length == length) & ~counts.all(axis=1))
        np.add.at(counts, words.suffix[thin], counts[thin])
        enough[thin] = False

    context = shortened(enough, words.suffix)[words.before[log.steps]]
    weights = np.zeros(len(log.stream))
    weights[log.steps] = counts.sum(axis=1)[context] / counts[context, log.action[log.steps]]
    return weights


def _check_coverage(log: Log, words: FrequentWords, after: np.ndarray) -> None:
    common = after.sum(axis=1) >= max(constants.COMMON_COUNT, constants.COMMON_SHARE * log.total)
    for word, action in np.argwhere(common[:, None] & (after == 0))[:1]:
        history = log.spell(words.spell(np.arange(word + 1))[-1])
        raise ValueError(
            f"data never tries the action {log.actions[action]} after {history}, in "
            f"{after[word].sum():,} chances, so its effect there is unknown. Log with a policy "
            "that always gives every action some chance"
        )
