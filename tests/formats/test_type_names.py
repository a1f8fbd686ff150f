import pytest

from gpubench.formats.type_names import bench_name, compute_types, dtype_name, tensile_types
from gpubench.model.dtypes import DTYPES
from gpubench.model.errors import InputError


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("f16", "f16_r h fp16_r half H fp16"), ("bf16", "bf16_r B"), ("c64", "f32_c c"), ("bf8_fnuz", "B8N")],
)
def test_every_tools_name_gives_ours(ours, theirs):
    assert set(map(dtype_name, theirs.split())) == {ours}


def test_every_type_of_ours_comes_back_from_its_bench_name():
    assert [dtype_name(bench_name(name)) for name in DTYPES] == list(DTYPES)


def test_an_unknown_type_is_an_error_and_not_four_bytes():
    with pytest.raises(InputError, match="unknown type 'hlaf'; did you mean 'half'"):
        dtype_name("hlaf")


def test_fast_compute_types_accumulate_in_f32():
    assert compute_types("c_f32_fast_f16_r") == ("f32", "f16")
    assert compute_types("c_f64_r") == ("f64", None)


def test_tensile_names_pairs_and_codes():
    assert tensile_types("F8B8N") == ("fp8_fnuz", "bf8_fnuz")
    assert tensile_types(7) == ("bf16", "bf16")
    with pytest.raises(InputError, match="varies between"):
        tensile_types(11)
