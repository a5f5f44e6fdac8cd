import json.decoder

import numpy as np
import pytest

from psrgrade import testing
from psrgrade.run.conditions import forbidding


def test_a_folder_named_like_a_forbidden_module_is_not_that_module():
    namespace = {"__name__": "helper"}
    exec(compile("def one(): return 1", "/envs/json/lib/helper.py", "exec"), namespace)
    with forbidding(["json"]):
        assert namespace["one"]() == 1


def test_a_submodule_of_a_forbidden_module_is_forbidden():
    with pytest.raises(AssertionError, match="calls json"), forbidding(["json"]):
        json.decoder.JSONDecoder()


def test_a_real_answer_of_complex_type_counts_as_real():
    assert testing.as_numbers(np.array([0.5 + 1e-17j, 2]), (2,), "It").tolist() == [0.5, 2]
    with pytest.raises(AssertionError, match="real numbers"):
        testing.as_numbers([0.5 + 0.001j], (1,), "It")
