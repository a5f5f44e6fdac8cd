import itertools

import numpy as np
import pytest

from psrlib import HMM, cm


def test_published_counts():
    assert [len(cm.topologies(n)) for n in range(1, 6)] == [3, 7, 78, 1388, 35186]
    by_edges = np.bincount((cm.topologies(4) >= 0).sum(axis=(1, 2)))
    assert by_edges[4:].tolist() == [3, 68, 403, 914]


def renamings(table):
    for order in map(list, itertools.permutations(range(len(table)))):
        yield tuple(np.append(np.argsort(order), -1)[table[order]].ravel())


@pytest.mark.parametrize(("m", "k"), [(2, 2), (3, 2), (2, 3)])
def test_the_wider_list_is_every_table_that_random_probabilities_make_minimal(m, k):
    rng, expected = np.random.default_rng(0), set()
    for flat in itertools.product(range(-1, m), repeat=m * k):
        table = np.reshape(flat, (m, k))
        operators = (table.T[:, :, None] == np.arange(m)) * rng.uniform(1, 2, (k, m, 1))
        step = operators.sum(axis=0)
        if np.linalg.matrix_power(step + np.eye(m), m).all() and flat == min(renamings(table)):
            machine = HMM(operators / step.sum(axis=1)[:, None])
            if cm.epsilon_machine(machine).n_states == m:
                expected.add(flat)
    listed = [min(renamings(table)) for table in cm.topologies(m, k, topological=False)]
    assert sorted(listed) == sorted(expected)


@pytest.mark.parametrize("size", [(6, 2), (4, 3), (2, 27), (10**6, 2)])
def test_too_many_are_refused(size):
    with pytest.raises(ValueError, match="too many topologies"):
        cm.topologies(*size)
