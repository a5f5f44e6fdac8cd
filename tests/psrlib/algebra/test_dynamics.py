import numpy as np
import pytest

from psrlib import PSR, processes, system_dynamics


@pytest.mark.parametrize(("name", "rank"), [("rrxor", 5), ("float_reset", 5), ("tiger", 2)])
def test_entries_are_predictions_and_the_rank_is_the_published_one(name, rank):
    model = getattr(processes, name)()
    length = 2 if name == "tiger" else 4
    matrix, histories, tests = system_dynamics(PSR.from_model(model).as_linear(), length, length)
    assert np.linalg.matrix_rank(matrix) == rank
    assert matrix[-1] == pytest.approx([model.probability(t, histories[-1]) for t in tests])
    joint = system_dynamics(model, histories, tests, joint=True).matrix
    assert joint[-1] == pytest.approx([model.probability(histories[-1] + t) for t in tests])


def test_impossible_histories():
    golden = processes.golden_mean()
    assert (0, 0) not in system_dynamics(golden, 2, 1).histories
    assert not system_dynamics(golden, [[0, 0]], 1, joint=True).matrix.any()
    with pytest.raises(ValueError, match=r"\(0, 0\), which has probability 0"):
        system_dynamics(golden, [[0, 0]], 1)


def test_a_huge_table_is_refused():
    with pytest.raises(ValueError, match="tests is 30, past the limit"):
        system_dynamics(processes.even(), 1, 30)
