"""The recommended way from data to an ε-machine: propose, improve, and check."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from psrlib import _checks, em
from psrlib._checks import Integers, Seed
from psrlib._progress import progress
from psrlib._sequences import Data, Sequences
from psrlib.cm._unifilar import minimised
from psrlib.cm.inference._climbing import Summit, climb
from psrlib.cm.inference._counting import Sample
from psrlib.cm.inference._merging import MAX_STATES, Merger
from psrlib.cm.inference._misfit import FitTest
from psrlib.cm.inference._score import renumbered, scored
from psrlib.cm.inference.verdict import Evidence, InferredMachine
from psrlib.em.starts import random_start
from psrlib.models.hmm import HMM
from psrlib.models.psr import PSR

# Topologies are proposed from this many symbols, and from the second number if those fail.
FIRST_SAMPLE, SECOND_SAMPLE = 1 << 17, 1 << 21
# The G statistics at which two futures count as different. No one value suits all data.
THRESHOLDS = (12.0, 24.0, 60.0)
EM_SAMPLE, EM_STATES, EM_RESTARTS, EM_ITERATIONS = 1 << 14, range(2, 9), 2, 80


def infer(data: Data, rng: Seed = None) -> InferredMachine:
    """Find the ε-machine that best explains `data`, and say whether to believe it.

    Nothing needs tuning. Topologies are proposed by following the data from a synchronising word,
    joining histories whose futures agree over many symbols. The best proposals are improved by
    merging states, splitting them and moving edges, for as long as the posterior probability
    rises. If the winner is not clearly right, hidden Markov models fitted by EM propose more.

    Parameters
    ----------
    data
        One sequence, or a list of sequences that each start afresh. The alphabet may have up to
        256 symbols.
    rng
        Seeds EM, which is the only random step.

    Returns
    -------
    A minimal unifilar HMM of at most 64 states, under which the data are possible. State 0 is the
    most visited. Its `verdict` is

    - ``"supported"`` if it passes a test of fit, and every state and edge is clearly needed;
    - ``"tentative"`` if it fits, but the data are too few, or hint at further states;
    - ``"rejected"`` if even this best machine does not fit.

    Examples
    --------
    >>> from psrlib import processes
    >>> machine = infer(processes.rrxor().sample(10_000, rng=0), rng=0)
    >>> machine.n_states, machine.verdict
    (5, 'supported')
    """
    sample, generator = Sample.of(Sequences(data)), _checks.generator(rng)
    test = FitTest(sample)
    for summit in progress(_records(sample, generator), "Searching for a machine"):
        evidence = _evidence(summit, sample, test)
        if evidence.judge()[0] == "supported":
            break
    table, order = renumbered(summit.best.table, int(summit.best.counts.sum(axis=1).argmax()))
    machine = minimised(summit.best.emission[order], table)
    if evidence.judge()[0] == "supported":
        evidence = evidence._replace(lower_rank=_lower_rank(machine, evidence, sample))
    return InferredMachine(machine, evidence)


def _records(sample: Sample, rng: np.random.Generator) -> Iterator[Summit]:
    """Climb from the two best proposals of each round, and yield each summit that sets a record."""
    record = -np.inf
    for part, tables in _rounds(sample, rng):
        by_score = {round(s.score, 3): s for s in (scored(table, part) for table in tables)}
        for score in sorted(by_score, reverse=True)[:2]:
            summit = climb(by_score[score], part)
            best = summit.best if part.size == sample.size else scored(summit.best.table, sample)
            if best.score > record + 1e-3:
                summit = summit if part.size == sample.size else climb(best, sample)
                record = summit.best.score
                yield summit


def _rounds(sample: Sample, rng: np.random.Generator) -> Iterator[tuple[Sample, list[Integers]]]:
    """Yield ever more costly batches of proposals, each with the data that it came from."""
    part = sample.head(FIRST_SAMPLE)
    merger = Merger(part)
    anchors = merger.anchors()

    def unrolled(places: list[Integers]) -> list[Integers]:
        return [merger.unroll(p, threshold) for p in places for threshold in THRESHOLDS]

    # Many sequences may all begin in one state.
    openings = [part.bounds[:-1]] if len(part.bounds) > 20 else []
    one_state = np.zeros((1, sample.n_symbols), np.int64)
    # And the last symbol may be the state.
    k = sample.n_symbols
    chains = [np.tile(np.arange(k), (k, 1))] if k <= MAX_STATES else []
    yield part, [one_state, *chains, *unrolled([*islice(anchors, 3), *openings])]
    yield part, [one_state, *unrolled(list(islice(anchors, 6)))]
    yield part, list(_rounded_hmms(sample.head(EM_SAMPLE), rng))
    if sample.size > FIRST_SAMPLE:
        merger = Merger(larger := sample.head(SECOND_SAMPLE))
        yield larger, unrolled(list(islice(merger.anchors(), 2)))


def _rounded_hmms(sample: Sample, rng: np.random.Generator) -> Iterator[Integers]:
    """Fit small HMMs and keep their likeliest edges. This needs no synchronising word."""
    sequences = Sequences(sample.split(), sample.n_symbols)
    for m in EM_STATES:
        expect = em.Expectation(sequences, m)
        for _ in range(EM_RESTARTS):
            start = random_start(m, sample.n_symbols, rng)
            run = em.climb(expect, start, np.ones(m), EM_ITERATIONS, 1e-4)
            yield np.ascontiguousarray(run.operators.argmax(axis=2).T)


def _evidence(summit: Summit, sample: Sample, test: FitTest) -> Evidence:
    best = summit.best
    cost = (best.log_likelihood - best.score) / len(best.table)
    search = summit.edge_margin, summit.state_margin, cost, summit.finished
    return Evidence(sample.size, sample.n_symbols, test.p_value(best), *search)


def _lower_rank(machine: HMM, evidence: Evidence, sample: Sample) -> int | None:
    """Return a PSR's rank, if it is the lower and its likelihood reaches the machine's score."""
    # A machine that never tosses a coin has nothing left to approximate.
    if machine.n_states < 3 or np.count_nonzero(machine.operators) == machine.n_states:
        return None
    data = sample.head(SECOND_SAMPLE).split()
    rival = PSR.fit(data, n_symbols=sample.n_symbols)
    if rival.rank >= PSR.from_model(machine).rank:
        return None
    lead = machine.log_likelihood(data) - rival.log_likelihood(data)
    return rival.rank if lead < machine.n_states * evidence.state_cost else None
