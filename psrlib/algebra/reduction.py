"""Reduce an operator model to its rank, with the probabilities of core tests as its state.

A direction of the state is redundant if no history reaches it, or if no test sees it. Both spans
are grown one symbol at a time, from words that added something at the last length, so the Hankel
matrix is never formed. This is the search of chapter 4 (Littman, Sutton and Singh, 2001).
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from psrlib._checks import Floats

Word: TypeAlias = tuple[int, ...]

# A vector this close to the span of the others, relative to its size, adds nothing.
TOLERANCE = 1e-11
# Where words need not be short, clearly new vectors go first, since they carry the least rounding.
CLEAREST_FIRST = (1e-1, 1e-2, 1e-3, 1e-5, 1e-8, TOLERANCE)


class Reduction(NamedTuple):
    """The arguments of `minimal` in a basis whose entry i is the prediction of ``core_tests[i]``.

    ``old_state @ outcomes`` is the new state. Where ordinary tests do not suffice, the last few end
    in the column of `keep` that `ends` names, and not in `final`. Such an entry of the state is
    that column's expected value after the word, times the word's probability.
    """

    operators: Floats
    initial: Floats
    final: Floats
    keep: Floats
    core_tests: tuple[Word, ...]
    ends: tuple[int | None, ...]
    outcomes: Floats


def minimal(
    operators: Floats, initial: Floats, final: Floats, keep: Floats | None = None
) -> Reduction:
    """Return the smallest model with the same ``initial @ operators[x1] @ ... @ final``.

    `initial` may hold several starts as rows. The state's product with each column of `keep`, such
    as a reward, is preserved as well.

    The empty test is a core test only if the others cannot stand in for it, which in a model of a
    process they always can. Among tests of one length, the first in dictionary order is taken
    unless another is much further from those already chosen.
    """
    ends = np.column_stack([final] if keep is None else [final, keep])
    problem = _Problem(operators, initial, ends, (TOLERANCE,))
    chosen, onto = problem.chosen, problem.onto
    outcomes = np.column_stack([test.values for test in chosen])
    norms = np.linalg.norm(onto @ outcomes, axis=0)

    def in_core_tests(vectors: Floats) -> Floats:
        return np.linalg.solve(onto @ outcomes / norms, onto @ vectors) / norms[:, None]

    columns = in_core_tests(problem.columns)
    return Reduction(
        in_core_tests(problem.operators @ outcomes),
        problem.initial @ outcomes,
        columns[:, 0].copy(),
        columns[:, 1:].copy(),
        tuple(test.word for test in chosen),
        tuple(test.seed - 1 if test.seed else None for test in chosen),
        outcomes * problem.unit[:, None],
    )


def projected(operators: Floats, initial: Floats, final: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the operators, start and final vector of a minimal model, by orthogonal projection.

    Its state has no meaning. But core tests can be nearly dependent, which magnifies rounding
    error, and this basis is as well conditioned as the one given.
    """
    problem = _Problem(operators, initial, final[:, None], CLEAREST_FIRST)
    size = len(problem.unit)
    onto = np.eye(size) if len(problem.onto) == size else problem.onto
    return onto @ problem.operators @ onto.T, problem.initial @ onto.T, onto @ problem.columns[:, 0]


class _Problem:
    """A model with its coordinates in `unit`s. The rows of `onto` span the part that matters."""

    def __init__(
        self, operators: Floats, initial: Floats, columns: Floats, cuts: tuple[float, ...]
    ) -> None:
        operators, everything = np.asarray(operators), np.eye(len(columns))
        self.unit = unit = _units(operators, columns[:, 0])
        self.operators = operators * unit / unit[:, None]
        self.initial, self.columns = initial * unit, columns / unit[:, None]
        signed = bool(min(operators.min(), columns[:, 0].min(), initial.min()) < 0)

        histories = _Span(self.operators.transpose(0, 2, 1), everything, signed, CLEAREST_FIRST)
        histories.grow([_Vector((), i, row) for i, row in enumerate(np.atleast_2d(self.initial))])
        reached = everything if len(histories.basis) == len(unit) else histories.basis

        tests = _Span(self.operators, reached, signed, cuts)
        seeds = [_Vector((), i, column) for i, column in enumerate(self.columns.T)]
        tests.grow(tests.extensions(seeds[:1]))
        tests.grow(seeds[:1])
        tests.grow(seeds[1:])
        self.onto, self.chosen = tests.basis @ reached, tests.chosen


def _units(operators: Floats, final: Floats) -> Floats:
    """Return a natural size for each coordinate if their scales differ wildly, or else 1s."""
    size, spread = np.abs(final), np.abs(operators).sum(axis=0)
    for _ in range(3):
        size = size + spread @ size
    unit = np.divide(size, size.max(), out=np.ones_like(size), where=size > 0)
    helps = 100 * (spread * unit / unit[:, None]).max() < spread.max()
    return unit if helps else np.ones_like(unit)


class _Vector(NamedTuple):
    """The operators of `word` applied to a seed. `cancellation` is how far terms shrank."""

    word: Word
    seed: int
    values: Floats
    cancellation: float = 1.0


class _Span:
    """Vectors that stay independent when seen through the orthonormal rows of `view`."""

    def __init__(
        self, operators: Floats, view: Floats, signed: bool, cuts: tuple[float, ...]
    ) -> None:
        self._operators, self._view, self._signed = operators, view, signed
        self._cuts = cuts
        self._norms = np.abs(operators).max(axis=(1, 2))
        self.basis: Floats = np.empty((0, len(view)))
        self.chosen: list[_Vector] = []

    def grow(self, candidates: list[_Vector]) -> None:
        """Take in `candidates`, and all that the operators make of them."""
        for cut in self._cuts:
            waiting: list[_Vector] = []
            while candidates and len(self.basis) < len(self._view):
                taken, passed_over = self._choose(candidates, cut)
                candidates = self.extensions(taken)
                waiting += passed_over
            candidates = waiting

    def extensions(self, parents: list[_Vector]) -> list[_Vector]:
        """Return each parent with each symbol put in front."""
        longer = []
        for x, operator in enumerate(self._operators):
            for word, seed, values, cancellation in parents:
                ahead = operator @ values
                if self._signed and ahead.any():
                    shrinkage = self._norms[x] * np.abs(values).max() / np.abs(ahead).max()
                    cancellation = max(cancellation, shrinkage)
                longer.append(_Vector((x, *word), seed, ahead, cancellation))
        return longer

    def _choose(self, candidates: list[_Vector], cut: float) -> tuple[list[_Vector], list[_Vector]]:
        """Run Gram-Schmidt with pivoting. Return those taken, and those that may yet be."""
        rows = np.array([candidate.values for candidate in candidates])
        sizes = np.abs(rows).max(axis=1) * [candidate.cancellation for candidate in candidates]
        rows = rows / np.where(sizes > 0, sizes, 1)[:, None] @ self._view.T
        # One pass leaves a nearly dependent row short of orthogonal; two do not.
        for _ in range(2):
            rows -= rows @ self.basis.T @ self.basis
        taken = []
        while len(self.basis) < len(self._view):
            distances = np.linalg.norm(rows, axis=1)
            if distances.max() <= cut:
                break
            best = int(np.argmax(distances > 0.3 * distances.max()))
            direction = rows[best] - self.basis @ rows[best] @ self.basis
            direction /= np.linalg.norm(direction)
            rows -= np.outer(rows @ direction, direction)
            self.basis = np.vstack([self.basis, direction])
            taken.append(best)
        new = [candidates[i] for i in sorted(taken)]
        self.chosen += new
        left = np.flatnonzero(np.linalg.norm(rows, axis=1) > TOLERANCE)
        return new, [candidates[i] for i in left]
