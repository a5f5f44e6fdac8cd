"""A unifilar machine as two tables: where each symbol leads from each state, and how likely."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from psrlib import markov
from psrlib._checks import Floats, Integers
from psrlib.cm._information import entropy
from psrlib.errors import NotConvergedError
from psrlib.models.hmm import HMM

# Probabilities that agree to this relative error differ only by rounding.
EQUAL = 1e-12
# Up to here, the stationary distribution comes from an elimination that never subtracts.
MAX_DENSE = 1000


@dataclass(frozen=True)
class Machine:
    """State s writes x with probability ``emission[s, x]``, and goes to ``successor[s, x]``.

    Where that probability is 0, the successor is -1.
    """

    emission: Floats
    successor: Integers

    @classmethod
    def from_operators(cls, operators: Floats) -> Self:
        emission = operators.sum(axis=2).T
        return cls(emission, np.where(emission > 0, operators.argmax(axis=2).T, -1))

    def __len__(self) -> int:
        return len(self.emission)

    def to_hmm(self) -> HMM:
        state, symbol = np.nonzero(self.emission)
        operators = np.zeros((self.emission.shape[1], len(self), len(self)))
        operators[symbol, state, self.successor[state, symbol]] = self.emission[state, symbol]
        return HMM(operators, self.stationary)

    @cached_property
    def transition(self) -> csr_array:
        edges = np.nonzero(self.emission)
        return csr_array(
            (self.emission[edges], (edges[0], self.successor[edges])), shape=(len(self), len(self))
        )

    @cached_property
    def recurrent(self) -> Integers:
        """The states of the first closed class."""
        _, component = connected_components(self.transition, connection="strong")
        source, target = (component[ends] for ends in self.transition.nonzero())
        closed = ~np.isin(component, source[source != target])
        return np.flatnonzero(component == component[closed.argmax()])

    @cached_property
    def stationary(self) -> Floats:
        """The stationary distribution of the first closed class."""
        chain = self.transition[self.recurrent][:, self.recurrent]
        pi = np.zeros(len(self))
        if len(self.recurrent) <= MAX_DENSE:
            pi[self.recurrent] = markov.stationary(chain.toarray())
            return pi
        # Count the visits to each state between two visits to a likely one.
        rough = np.ones(chain.shape[0])
        for _ in range(30):
            rough += rough @ chain
        order = np.roll(np.arange(len(rough)), -rough.argmax())
        chain = chain[order][:, order]
        stay = eye_array(len(order) - 1) - chain[1:, 1:]
        visits = splu(stay.T.tocsc()).solve(chain[[0], 1:].toarray()[0])
        returns = chain[0, 0] + visits @ chain[1:, [0]].toarray()[:, 0]
        if abs(returns - 1) > 1e-9:
            raise NotConvergedError(
                f"model's {len(self):,} states mix too slowly for their probabilities to be found"
            )
        pi[self.recurrent[order]] = np.append(1, visits.clip(0))
        return pi / pi.sum()

    @property
    def entropy_rate(self) -> float:
        return float(self.stationary @ entropy(self.emission))

    @property
    def state_entropy(self) -> float:
        return float(entropy(self.stationary))

    def without_transients(self) -> "Machine":
        return self._relabelled(self.recurrent, np.searchsorted(self.recurrent, range(len(self))))

    def minimised(self) -> "Machine":
        """Merge states with the same future, by Moore's partition refinement.

        States start apart if they predict the next symbol differently, and are then split for as
        long as some symbol leads two states of one block to different blocks.
        """
        block = _number_rows(np.column_stack([_levels(column) for column in self.emission.T]))
        while True:
            ahead = np.where(self.successor >= 0, block[self.successor], -1)
            finer = _number_rows(np.column_stack([block, ahead]))
            if finer.max() == block.max():
                return self._relabelled(np.unique(block, return_index=True)[1], block)
            block = finer

    def _relabelled(self, states: Integers, label: Integers) -> "Machine":
        successor = self.successor[states]
        return Machine(self.emission[states], np.where(successor >= 0, label[successor], -1))


def _levels(values: Floats) -> Integers:
    """Give one number to each group of values that differ only by rounding."""
    distinct, place = np.unique(values, return_inverse=True)
    return np.append(0, np.cumsum(np.diff(distinct) > EQUAL * distinct[1:]))[place]


def _number_rows(rows: Integers) -> Integers:
    """Number the distinct rows in order of first appearance."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])
