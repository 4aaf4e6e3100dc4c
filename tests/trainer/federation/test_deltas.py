import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from trainer.federation.deltas import BadDeltaError, pack, size_limit, unpack

WEIGHTS = {"w": np.zeros((2, 3), np.float32)}


@settings(max_examples=40)
@given(arrays(np.float32, array_shapes(), elements=st.floats(-1024, 1024, width=32)))
def test_a_change_survives_to_within_half_a_level(tmp_path_factory, tensor):
    delta = {"w": tensor.T}
    assert len(pack(delta)) <= size_limit(delta)
    restored = unpack(pack(delta), tmp_path_factory.getbasetemp() / "delta", delta)["w"]
    assert np.abs(restored - tensor.T).max() <= np.abs(tensor).max() / 253 + 1e-35


@pytest.mark.parametrize(
    ("packed", "reason"),
    [
        (pack({"w": np.ones((3, 2), np.float32)}), "wrong shape"),
        (pack({"v": np.ones((2, 3), np.float32)}), "not the model's"),
        (pack(WEIGHTS | {"embedding": np.ones(1, np.float32)}), "not the model's"),
        (pack({"w": np.full((2, 3), np.nan, np.float32)}), "not finite"),
        (pack({"w": np.full((2, 3), np.inf, np.float32)}), "not finite"),
        (pack({"w": np.full((2, 3), 3e38, np.float32)}), "absurdly large"),
        (pack(WEIGHTS)[:-9], "not compressed safetensors"),
        (b"\x80\x04pickle", "not compressed safetensors"),
        (zstandard.compress(bytes(20_000_000)), "not compressed safetensors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_change_that_does_not_fit_the_model_is_refused(tmp_path, packed, reason):
    with pytest.raises(BadDeltaError, match=reason):
        unpack(packed, tmp_path / "delta", WEIGHTS)
    assert all(path.stat().st_size <= size_limit(WEIGHTS) for path in tmp_path.iterdir())
