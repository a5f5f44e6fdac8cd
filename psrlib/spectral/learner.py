"""The spectral learner: operators from the Hankel matrix.

Chapter 5; Hsu, Kakade and Zhang (2012), and Boots, Siddiqi and Gordon (2011). Each position in the
data has histories h, the words that end there, and tests τ, the words that start there. Count::

    H[h, τ] = P(h τ)        H^x[h, τ] = P(h x τ)        f[τ] = P(a sequence opens with τ)

and cut the singular value decomposition H = U Σ V' down to the rank. Then::

    operators[x] = (H V)^+ H^x V        initial = f V        final = (H V)^+ P(h)

Neither H nor H^x is ever written out. The singular vectors give each position a summary u of its
past, by U / Σ, and a summary v of its future, by V. Then E[u' v] is the identity, and::

    operators[x] = E[u' v_next, counting only the positions that hold x]
    initial      = E[v at the opening of a sequence]

The first entry of u and v is the constant 1, and the rest are centred. So the final vector and the
average state are both (1, 0, 0, ...), and probabilities sum to exactly 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psrlib._checks import Floats
from psrlib._frequent_words import FrequentWords
from psrlib._sequences import Sequences
from psrlib.spectral import basis, constants, hankel
from psrlib.spectral._counting import cooccurrences, shifted_blocks
from psrlib.spectral.basis import Features


class Estimate(NamedTuple):
    """Operators whose leading r-by-r blocks are the estimate of rank r, for every r at once."""

    operators: Floats
    initial: Floats
    bounds: Floats  # the most that each entry of a state can be
    spectrum: hankel.Spectrum
    histories: Features
    tests: Features


class SpectralLearner:
    """Data, indexed to give an estimate from any part of them, on any basis up to `finest`."""

    def __init__(self, sequences: Sequences, finest: float) -> None:
        self.n_symbols = gap = sequences.n_symbols
        self.total, self.stream = sequences.total, sequences.padded()
        self.counts = np.bincount(self.stream, minlength=gap + 1)[:gap]
        gaps = np.flatnonzero(self.stream == gap)
        filled = np.diff(gaps) > 1
        self._starts, self._stops = gaps[:-1][filled] + 1, gaps[1:][filled]

        last = self.stream[self._stops - 1]
        closes_all = len(last) > 1 and (last == last[0]).all() and self.counts[last[0]] == len(last)
        #: The symbol that closes every sequence and occurs nowhere else, if there is one.
        self.end_symbol = int(last[0]) if closes_all else None
        longest = constants.LONGEST_WORD
        self._longest_test = longest if closes_all else basis.longest_test(sequences.lengths)
        self._by_symbol = np.argsort(self.stream, kind="stable")[: self.total]
        least_count = self._least_count(finest)
        self.words = FrequentWords(self.stream, gap, least_count, longest, anchors=True)

    def estimate(self, size: float, held_out: NDArray[np.bool_], least: int, most: int) -> Estimate:
        """Learn on the basis of this `size`, at a rank from `least` to `most`, less `held_out`."""
        words, least_count = self.words, self._least_count(size)
        histories = basis.histories(words, least_count)
        tests = basis.tests(words, least_count, self._longest_test)
        usable = self._usable(words.length[tests.words[-1]]) & ~held_out
        positions = self._by_symbol[usable[self._by_symbol]]
        # A position is known by its leaves: the longest history and test of the basis that it has.
        past = histories.leaf.take(words.before[positions])
        future, next_future = (tests.leaf.take(words.after[k:][positions]) for k in (0, 1))

        counts = cooccurrences(past, future, (len(histories.words), len(tests.words)))  # for H
        u, v, spectrum = hankel.factorise(counts, histories, tests, size, least, most)
        rank = max(least, spectrum.last_above_noise())
        u, v = u[:, :rank].copy(), v[:, :rank].copy()
        ends = np.searchsorted(self.stream[positions], np.arange(self.n_symbols), side="right")
        operators = shifted_blocks(past, next_future, ends, u, v) / len(positions)

        first_tests = tests.leaf[words.after[self._starts[usable[self._starts]]]]
        initial = initial_state(v[first_tests], u, counts.sum(axis=1) / len(past))
        if self.end_symbol is not None:
            operators[self.end_symbol] = np.outer(operators[self.end_symbol, :, 0], initial)
        return Estimate(operators, initial, np.abs(v).max(axis=0), spectrum, histories, tests)

    def _least_count(self, size: float) -> float:
        return max(self.total / (2 * size), 2)

    def _usable(self, test_length: int) -> NDArray[np.bool_]:
        """Mark the positions at which every test's outcome is known, one step on as well.

        Where a recording merely stops, the last few are not. After an end symbol, every test fails.
        """
        usable = self.stream != self.n_symbols
        if self.end_symbol is None:
            for back in range(1, test_length + 1):
                usable[np.maximum(self._stops - back, self._starts)] = False
        return usable


def initial_state(openings: Floats, u: Floats, frequency: Floats) -> Floats:
    """Average v over the sequences' `openings`, shrunk to the average state when they are few.

    Each entry of v has unit noise, and the states vary by 1 / E[u²]. One sequence tells nothing
    about how the next will start.
    """
    weight = max(len(openings) - 1, 0) / (frequency @ u**2)
    mean = openings.sum(axis=0) / max(len(openings), 1) * weight / (weight + 1)
    mean[0] = 1
    return mean
