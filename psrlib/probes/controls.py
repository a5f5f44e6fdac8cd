"""Baselines and control tasks: rivals to the claim that some activations hold a state.

A probe's selectivity is its R² on the true targets less its R² on a control task.

Chapter 12. Hewitt and Liang (2019), "Designing and interpreting probes with control tasks".
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._checks import Floats, Seed
from psrlib._sequences import Data
from psrlib.models.uncontrolled import OperatorModel
from psrlib.probes.prefixes import as_table, next_symbol, per_prefix, prefix_ids
from psrlib.probes.regression import score

# A probe solves a linear system with one unknown for each word.
MAX_WORDS = 4096


def window(sequences: Data, length: int) -> Floats:
    """Return features from which a probe can form any function of the last `length` symbols.

    There is a feature for each word of up to `length` symbols in `sequences`, which is 1 where the
    prefix ends in that word. The shorter words serve the prefixes that are too short for the rest.

    >>> from psrlib import probes
    >>> probes.window([[0, 1, 1]], 2)[0, -1]  # of the words 0, 1, 01 and 11, it ends in 1 and 11
    array([0., 1., 0., 1.])
    """
    table, length = as_table(sequences), _checks.whole_number(length, "length", 1)
    ranks, base = np.zeros((len(table), table.shape[1] + 1), np.int64), table.max() + 1
    columns, n_words = [], 0
    for k in range(min(length, table.shape[1])):
        # A word of k + 1 symbols is a word of k, and then one more.
        distinct, ranks = np.unique(ranks[:, :-1] * base + table[:, k:], return_inverse=True)
        ranks = ranks.reshape(len(table), -1)
        columns.append(n_words + ranks)
        n_words += len(distinct)
        if n_words > MAX_WORDS:
            raise ValueError(
                f"length is {length}, which is too long: the sequences hold more than "
                f"{MAX_WORDS:,} different words of up to {k + 1} symbols"
            )
    features = np.zeros((*table.shape, n_words))
    for k, column in enumerate(columns):
        np.put_along_axis(features[:, k:], column[..., None], 1, axis=-1)
    return features


def shuffled(targets: ArrayLike, sequences: Data, rng: Seed = None) -> Floats:
    """Return `targets`, permuted at random by `rng` among the distinct prefixes of `sequences`.

    Copies of a prefix still agree, so a probe that is tested on prefixes that it was fitted on can
    score well by memorising them. An honest score is about 0, or below.

    >>> from psrlib import probes
    >>> probes.shuffled([[[1], [2]], [[1], [3]]], [[0, 0], [0, 1]], rng=0).tolist()
    [[[3.0], [1.0]], [[3.0], [2.0]]]
    """
    ids = prefix_ids(sequences)
    values = per_prefix(targets, "targets", ids.shape).reshape(ids.size, -1)
    _, first = np.unique(ids, return_index=True)
    return values[_checks.generator(rng).permutation(first)[ids]]


def controls(
    trained: ArrayLike,
    untrained: ArrayLike,
    targets: ArrayLike,
    sequences: Data,
    process: OperatorModel,
    *,
    window_length: int = 3,
    shortest: int = 1,
    rng: Seed = None,
) -> dict[str, float]:
    """Return the held-out R² of a trained network's activations, and of four controls.

    All five come from `score` on `sequences`, with the same `shortest` and `rng`. The keys are:

    - ``"trained"``: from the activations `trained` to `targets`;
    - ``"untrained"``: from the activations of the same network before training;
    - ``"window"``: from the last `window_length` symbols;
    - ``"next symbol"``: from the distribution that `process` gives the next symbol;
    - ``"shuffled"``: from `trained` to shuffled targets.

    >>> from psrlib import probes, processes
    >>> sequences = processes.rrxor().sample(8, rng=0, n_sequences=300)
    >>> beliefs = probes.states(processes.rrxor(), sequences)
    >>> r2 = probes.controls(beliefs, 0 * beliefs, beliefs, sequences, processes.rrxor(), rng=0)
    >>> r2["trained"] > 0.99 > r2["window"] > r2["shuffled"]
    True
    """
    table, generator = as_table(sequences), _checks.generator(rng)
    window_length = _checks.whole_number(window_length, "window_length", 1)
    trained = per_prefix(trained, "trained", table.shape)
    pairs = {
        "trained": (trained, targets),
        "untrained": (per_prefix(untrained, "untrained", table.shape), targets),
        "window": (window(table, window_length), targets),
        "next symbol": (next_symbol(process, table), targets),
        "shuffled": (trained, shuffled(targets, table, generator)),
    }
    split = int(generator.integers(2**63))
    return {
        name: score(x, y, table, shortest=shortest, rng=split).r2 for name, (x, y) in pairs.items()
    }
