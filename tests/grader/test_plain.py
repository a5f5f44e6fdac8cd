import contextlib
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from psrgrade.process import plain

quick = settings(max_examples=60, derandomize=True, deadline=None)
dtypes = st.sampled_from(["?", "i1", ">u4", "i8", "f4", "f8", "c16", "U3"])
leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.complex_numbers(),
    st.text(),
    st.floats().map(np.float64),
    arrays(dtypes, array_shapes(min_dims=0, min_side=0, max_side=3)).map(np.transpose),
)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner),
    max_leaves=6,
)


@quick
@given(values)
def test_plain_data_survives(value):
    assert repr(plain.decode(plain.encode(value))) == repr(value)


@pytest.mark.parametrize("value", [print, {1}, np.array([None]), [iter([])]])
def test_other_objects_are_refused(value):
    with pytest.raises(plain.NotPlainError):
        plain.encode(value)


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps(1),
        b'["array", "O", [1], 8]\n' + bytes(8),
        b'["array", "<f8", [1000000000000], 8000000000000]\n' + bytes(8),
        b'["dict", ["tuple", ["list"], 1]]',
        b"[" * 10**5,
    ],
    ids=["pickle", "objects", "short", "unhashable", "deep"],
)
def test_bad_bytes_are_refused(data):
    with pytest.raises(plain.NotPlainError):
        plain.decode(data)


@quick
@given(st.recursive(st.sampled_from(["array", "dict", "list", "<f8", "", 0, -1, 1.0]), st.lists))
def test_decoding_fails_in_only_one_way(flat):
    with contextlib.suppress(plain.NotPlainError):
        value = plain.decode(json.dumps(flat).encode())
        assert isinstance(value, str | int | float | list | dict | np.ndarray)
