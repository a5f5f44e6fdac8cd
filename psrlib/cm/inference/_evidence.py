"""How often data use each edge of a topology, and the evidence that those counts give for it.

A unifilar machine's path is fixed by its start, so only the start is hidden. A *reading* of the
data is one hypothesis about the starts, with the edge counts that follow from it.
"""

import math
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from psrlib._checks import Floats, Integers
from psrlib._compiled import compiled
from psrlib._frequent_words import WordTree, word_tree
from psrlib._sequences import Sequences
from psrlib.cm.inference import constants

Symbols: TypeAlias = NDArray[np.uint8]

MAX_SYMBOLS = 256


class Sample(NamedTuple):
    """Sequences end to end: sequence i is ``symbols[bounds[i]:bounds[i + 1]]``."""

    symbols: Symbols
    bounds: Integers
    n_symbols: int

    @classmethod
    def of(cls, sequences: Sequences) -> Self:
        k = sequences.n_symbols
        if k > MAX_SYMBOLS:
            raise ValueError(
                f"data has an alphabet of {k:,} symbols, but the limit for a machine is "
                f"{MAX_SYMBOLS}. Number the symbols from 0, and pool the rare ones"
            )
        symbols = np.concatenate([part[part < k].astype(np.uint8) for part in sequences.stream()])
        return cls(symbols, np.unique(np.append(0, np.cumsum(sequences.lengths))), k)

    @property
    def size(self) -> int:
        return len(self.symbols)

    def split(self) -> list[Symbols]:
        return np.split(self.symbols, self.bounds[1:-1])

    def words(self, least: float, *, past: bool) -> WordTree:
        stream = np.insert(self.symbols.astype(np.uint16), self.bounds, self.n_symbols)
        return word_tree(stream, self.n_symbols, least, constants.LONGEST_WORD, past=past)

    def head(self, n: int) -> "Sample":
        """Return the first `n` symbols."""
        bounds = np.append(self.bounds[self.bounds < min(n, self.size)], min(n, self.size))
        return Sample(self.symbols[:n], bounds, self.n_symbols)


@compiled()
def row_evidence(counts: Floats, allowed: NDArray[np.bool_]) -> float:
    """Return ln P(a sequence with these counts), under a flat prior on the allowed symbols."""
    log_p, total, size = 0.0, 0.0, 0
    for x in range(len(counts)):
        if allowed[x]:
            log_p, total, size = log_p + math.lgamma(counts[x] + 1), total + counts[x], size + 1
    return log_p + math.lgamma(size) - math.lgamma(total + size) if size else 0.0


def readings(table: Integers, sample: Sample) -> tuple[Floats, Floats, Floats]:
    """Return the ways to read the data: the edge counts, starts and log-weight of each.

    The evidence is the sum over readings of the weight times the rows' evidences. One sequence has
    a reading for each start, and the sum is exact. Many have too many, so they get one reading in
    which each is shared among the starts, and that gives the variational lower bound. A reading
    that needs a missing edge has the log-weight -inf.
    """
    if len(sample.bounds) > 2:
        return _shared_reading(table, sample)
    counts, possible = _counts_by_start(table, sample.symbols)
    return counts, np.eye(len(table)), np.where(possible, -math.log(len(table)), -np.inf)


def evidence(counts: Floats, table: Integers) -> float:
    """Return ln P(a path with these edge counts | topology, start)."""
    return sum(map(row_evidence, counts, table >= 0))


def _shared_reading(table: Integers, sample: Sample) -> tuple[Floats, Floats, Floats]:
    """Share each sequence among the starts by EM. Only its opening is in doubt."""
    common, starts = np.zeros(table.shape), np.ones(len(table))
    openings = _openings(table, sample.symbols, sample.bounds, common)
    if len(openings) == 0:
        return common[None], starts[None], np.array([-np.inf])
    # Begin from the best start of the longest opening, which breaks any symmetry of the table.
    begin, end, _ = openings[(openings[:, 1] - openings[:, 0]).argmax()]
    by_start, possible = _counts_by_start(table, sample.symbols[begin:end])
    counts = max(by_start[possible] + common, key=lambda c: evidence(c, table)) + (table >= 0)
    last = -np.inf
    for _ in range(constants.MAX_ROUNDS):
        log_emission, log_start = _log_shares(counts), _log_shares(starts)
        counts, starts, fit, entropy = _share(table, sample, openings, log_emission, log_start)
        counts, fit = counts + common, fit + (common * log_emission).sum()
        if fit - last < constants.SETTLED:
            break
        last = fit
    return counts[None], starts[None], np.array([entropy + row_evidence(starts, starts >= 0)])


def _log_shares(counts: Floats) -> Floats:
    padded = counts + 1e-9
    return np.log(padded / padded.sum(axis=-1, keepdims=True))


@compiled()
def _follow(table: Integers, symbols: Symbols, s: int, weight: float, counts: Floats) -> bool:
    """Add `weight` to each edge along the path from `s`, and say whether there is such a path."""
    for x in symbols:
        counts[np.uint64(s), x] += weight
        s = table[np.uint64(s), x]
        if s < 0:
            return False
    return True


@compiled()
def _converge(table: Integers, symbols: Symbols, at: Integers) -> tuple[int, int]:
    """Walk from every start until the paths that survive have met. Return when and where.

    ``at[s]`` is left at -1 if the path from s has ended.
    """
    for s in range(len(at)):
        at[s] = s
    t, place = 0, 0
    for x in symbols:
        t, place, apart = t + 1, -1, False
        for s in range(len(at)):
            if at[s] >= 0:
                at[s] = table[at[s], x]
                if at[s] >= 0:
                    apart |= place >= 0 and place != at[s]
                    place = at[s]
        if not apart:
            break
    return t, place


@compiled()
def _counts_by_start(table: Integers, symbols: Symbols) -> tuple[Floats, NDArray[np.bool_]]:
    m, k = table.shape
    counts, common, at = np.zeros((m, m, k)), np.zeros((m, k)), np.empty(m, np.int64)
    met, place = _converge(table, symbols, at)
    possible = np.zeros(m, np.bool_)
    if place >= 0 and _follow(table, symbols[met:], place, 1.0, common):
        for s in range(m):
            if at[s] >= 0:
                for edge in np.ndindex(m, k):
                    counts[s][edge] = common[edge]
                possible[s] = _follow(table, symbols[:met], s, 1.0, counts[s])
    return counts, possible


@compiled()
def _openings(table: Integers, symbols: Symbols, bounds: Integers, common: Floats) -> Integers:
    """Add to `common` what follows the meeting of each sequence's paths, and list what precedes it.

    Each row is a distinct opening: its two ends and its number of copies. There are no rows if
    some sequence is impossible.
    """
    m, k = table.shape
    rows, at = np.zeros((len(bounds) - 1, 3), np.int64), np.empty(m, np.int64)
    row_of = {0: 0}  # an entry that no opening has, to fix the types
    for i in range(len(rows)):
        sequence = symbols[bounds[i] : bounds[i + 1]]
        met, place = _converge(table, sequence, at)
        if place < 0 or not _follow(table, sequence[met:], place, 1.0, common):
            return rows[:0]
        code = -1 - i
        if met * math.log2(k + 1) < 62:
            code = 0
            for x in sequence[:met]:
                code = code * (k + 1) + x + 1
        if code not in row_of:
            row = len(row_of) - 1
            row_of[code] = row
            rows[row, 0], rows[row, 1] = bounds[i], bounds[i] + met
        rows[row_of[code], 2] += 1
    return rows[: len(row_of) - 1]


@compiled()
def _share(
    table: Integers, sample: Sample, openings: Integers, log_emission: Floats, log_start: Floats
) -> tuple[Floats, Floats, float, float]:
    """Return the openings' expected edges and starts, log-likelihood, and entropy of the starts."""
    counts, starts = np.zeros(table.shape), np.zeros(len(table))
    log_p, fit, entropy = np.empty(len(table)), 0.0, 0.0
    for i in range(len(openings)):
        opening, copies = sample.symbols[openings[i, 0] : openings[i, 1]], openings[i, 2]
        log_total = -np.inf
        for start in range(len(table)):
            s, path = start, log_start[start]
            for x in opening:
                path += log_emission[s, x]
                s = table[s, x]
                if s < 0:
                    path = -np.inf
                    break
            log_p[start], log_total = path, np.logaddexp(log_total, path)
        fit += copies * log_total
        for start in range(len(table)):
            share = math.exp(log_p[start] - log_total)
            if share > 1e-12:
                _follow(table, opening, start, copies * share, counts)
                starts[start] += copies * share
                entropy -= copies * share * math.log(share)
    return counts, starts, fit, entropy
