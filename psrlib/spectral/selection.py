"""Choosing the basis, the rank and the smoothing from the data.

The basis starts small, and grows fourfold for as long as that predicts held-out data better. On
each basis, singular values well above the noise are kept, those below it are dropped, and held-out
data decide the ones in between. The winner is then estimated again from all the data.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from psrlib import _checks
from psrlib._checks import Floats
from psrlib._kernels.forward import by_column
from psrlib._progress import progress
from psrlib._sequences import Data, Sequences
from psrlib.spectral.fitted import FittedPSR, Guarded, run
from psrlib.spectral.sample import Estimate, Sample

MOST_SYMBOLS = 20_000
LARGEST_BASIS = 8192
# The automatic rank stops at the first; no model's operators may hold more numbers than the second.
LARGEST_RANK, MOST_PARAMETERS = 200, 1 << 25
# A singular value this many times its noise level needs no second opinion.
CLEAR = 1.5
# A larger model must gain this many nats on the held-out data.
WORTHWHILE = 2.0
# Up to this size every basis is tried: that is quick, and one comparison is too noisy to stop on.
SMALL_SAMPLE = 10_000
HELD_OUT_BLOCKS, BLOCK_LENGTH = 10, 4000


class _Candidate(NamedTuple):
    log_likelihood: float
    size: float
    rank: int
    estimate: Estimate


def fit(data: Data, rank: int | None = None, *, n_symbols: int | None = None) -> FittedPSR:
    """Learn a PSR from data. See `PSR.fit`."""
    return learn(Sequences(data, n_symbols), rank)


def learn(sequences: Sequences, rank: int | None = None) -> FittedPSR:
    """Learn a PSR from data that are already checked."""
    if sequences.n_symbols > MOST_SYMBOLS:
        raise ValueError(f"data has {sequences.n_symbols:,} symbols; the limit is {MOST_SYMBOLS:,}")
    most = math.isqrt(MOST_PARAMETERS // sequences.n_symbols)
    if rank is not None and (rank := _checks.whole_number(rank, "rank", 1)) > most:
        raise ValueError(f"rank is {rank}, but the limit for this alphabet is {most}")
    least, most = (1, min(most, LARGEST_RANK)) if rank is None else (rank, rank + 8)

    # Even the finest basis holds only words that were seen several times.
    finest = min(sequences.total / 8, 12 * math.sqrt(sequences.total), LARGEST_BASIS)
    sample = Sample(sequences, finest)
    judge = _HeldOut(sample)
    best: _Candidate | None = None
    for size in progress(_basis_sizes(sample, finest), "Choosing a basis"):
        estimate = sample.estimate(size, judge.mask, least, most)
        if len(estimate.initial) < least:
            continue
        candidate = _best_rank(estimate, size, [rank] if rank else _ranks_to_try(estimate), judge)
        if best is None or candidate.log_likelihood > best.log_likelihood + WORTHWHILE:
            best = candidate
        # At rank 1 the search goes on, in case longer words show a pattern.
        elif best.rank > 1 and sample.total > SMALL_SAMPLE:
            break

    size, chosen = (best.size, best.rank) if best else (finest, least)
    estimate = sample.estimate(size, np.zeros_like(judge.mask), chosen, most)
    if len(estimate.initial) < least:
        raise ValueError(
            f"rank is {rank}, but the Hankel matrix of these data has rank {len(estimate.initial)}"
        )
    chosen = rank or max(chosen, estimate.spectrum.rank_above(CLEAR))
    smoothing = judge.best_smoothing(best.estimate, best.rank) if best else judge.usual_smoothing
    histories, tests = (
        sample.vocabulary.spell(side.words) for side in (estimate.histories, estimate.tests)
    )
    return FittedPSR(
        judge.guard(estimate, chosen, smoothing), estimate.spectrum, (histories, tests)
    )


def _basis_sizes(sample: Sample, finest: float) -> list[float]:
    """Start with every common symbol, and with words of three symbols where the data allow."""
    perplexity = math.exp(entr(sample.counts / sample.total).sum())
    coarsest = max(16 * perplexity, min(2 * perplexity**3, sample.total / 200))
    # A small sample starts smaller still, since every word adds to the noise.
    sizes = [min(coarsest, max(perplexity, sample.total / 100), finest)]
    while sizes[-1] < finest / 2:
        sizes.append(min(4 * sizes[-1], finest))
    return sizes


def _ranks_to_try(estimate: Estimate) -> list[int]:
    clear, possible = estimate.spectrum.rank_above(CLEAR), len(estimate.initial)
    return sorted({round(rank) for rank in np.geomspace(min(clear, possible), possible, 8)})


def _best_rank(estimate: Estimate, size: float, ranks: list[int], judge: _HeldOut) -> _Candidate:
    scores = [judge.score(estimate, rank, judge.usual_smoothing) for rank in ranks]
    simplest = next(i for i, score in enumerate(scores) if score >= max(scores) - WORTHWHILE)
    return _Candidate(scores[simplest], size, ranks[simplest], estimate)


class _HeldOut:
    """Evenly spaced blocks of the sample, a fifth of it at most, on which to compare models."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        n = len(sample.stream)
        # Blocks much shorter than this would mostly measure how a model starts.
        n_blocks = int(np.clip(n // 1000, 1, HELD_OUT_BLOCKS))
        length = min(n // (5 * n_blocks), BLOCK_LENGTH) if sample.total >= 20 else 0
        places = n * np.arange(1, 2 * n_blocks, 2)[:, None] // (2 * n_blocks) + np.arange(length)
        self._blocks = sample.stream[places].astype(np.int64)
        self.mask = np.zeros(n, bool)
        self.mask[places] = True
        self.usual_smoothing = min(1 / math.sqrt(sample.total), 0.3)

    def guard(self, estimate: Estimate, rank: int, smoothing: float) -> Guarded:
        """Cut an estimate down to `rank`, and add what it needs to be a valid process."""
        columns = by_column(estimate.operators[:, :rank, :rank])
        frequency: Floats = columns[:, 0, 0]
        # A symbol that was never seen is given half a count.
        floor = np.where(frequency > 0, smoothing * frequency, 0.5 / self._sample.total)
        bounds, initial = estimate.bounds[:rank].copy(), estimate.initial[:rank].copy()
        # A few standard errors of a prediction, as a share of its symbol's overall frequency.
        doubt = min(5 / math.sqrt(self._sample.total), 0.1)
        return Guarded(columns, columns[:, 0].copy(), floor, bounds, initial, smoothing, doubt)

    def score(self, estimate: Estimate, rank: int, smoothing: float) -> float:
        """Return the log-likelihood of the blocks, each read from the average state."""
        model = self.guard(estimate, rank, smoothing)
        states, nowhere = np.zeros((len(self._blocks), rank)), np.empty((0, rank))
        states[:, 0] = 1
        return sum(
            run(model, np.empty(0), np.zeros(3), state, block, nowhere)[0]
            for state, block in zip(states, self._blocks, strict=True)
        )

    def best_smoothing(self, estimate: Estimate, rank: int) -> float:
        """Keep the usual weight, the size of the sampling error, unless another is clearly better.

        Smoothing also lets the state forget, which frees a filter that has become too sure.
        """
        usual = self.usual_smoothing
        ladder = np.geomspace(min(3 / self._sample.total, 0.3), 0.3, 8)
        scores = {usual: self.score(estimate, rank, usual)}
        for way in (ladder[ladder > usual], ladder[ladder < usual][::-1]):
            last = usual
            for weight in way.tolist():
                scores[weight] = self.score(estimate, rank, weight)
                if scores[weight] < scores[last]:
                    break
                last = weight
        scores[usual] += WORTHWHILE
        return max(scores, key=scores.__getitem__)
