import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gpubench.analysis.causes import what_changed
from gpubench.analysis.launches.pairing import pair_operations, short_name
from gpubench.model.trace import Operation, Trace

MATMUL = Operation(
    "matmul",
    code="a",
    grid=(16, 16, 1),
    registers=205,
    shared_bytes=96 << 10,
    arguments=("@256 ^", "40", "0"),
)
CAST = Operation(
    "void at::native::elementwise_kernel<128, 4, f(int)::{lambda(int)#1}>(int, float*)", code="b"
)
FILL = Operation("device", "fill", size_bytes=4096)


def causes(before, after, notes=({}, {})):
    return what_changed([notes[0]], [notes[1]], [Trace(tuple(before))], [Trace(tuple(after))])


@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        (
            {"shared_bytes": 64 << 10, "registers": 194, "spill_bytes": 24, "code": "z"},
            "`matmul`: 24 bytes of spills, shared memory 96 → 64 KiB, registers 205 → 194",
        ),
        ({"grid": (132, 1, 1)}, "`matmul`: grid 16×16 → 132"),
        ({"attributes": (("cluster", "2×1×1"),)}, "`matmul`: cluster off → 2×1×1"),
        ({"arguments": ("@2 ^", "40", "0")}, "`matmul`: alignment of argument 1 256 → 2 bytes"),
        ({"arguments": ("@256 ^", "80", "3f000000")}, "`matmul`: argument 2 64 → 128, argument 3 0 → 0.5"),
        ({"arguments": ("0 0", "40", "0")}, "`matmul`: argument 1 an address → 0"),
        ({"name": "gemv", "code": "z"}, "another kernel: `matmul` → `gemv`"),
        ({"name": "renamed", "grid": (132, 1, 1)}, "`renamed`: grid 16×16 → 132"),
        ({"name": "matmul(int)", "code": "z", "grid": (132, 1, 1)}, "`matmul`: grid 16×16 → 132"),
    ],
)
def test_one_kernel_gets_one_sentence(change, sentence):
    assert causes([MATMUL, CAST], [replace(MATMUL, **change), CAST]) == [sentence]


def test_an_extra_launch_outranks_a_change_within_a_kernel():
    assert causes([MATMUL, FILL], [CAST, replace(MATMUL, registers=200)]) == [
        "launches 2 kernels, was 1: new `elementwise_kernel`",
        "makes 0 fills, was 1: dropped fill of 4,096 bytes",
        "`matmul`: registers 205 → 200",
    ]


def test_a_vendors_choice_and_the_versions_behind_it_are_named():
    old, new = Operation("nvjet_tst_128x256"), Operation("void cutlass::Kernel2<cutlass_80_gemm>(P)")
    notes = [{"libraries": {"torch": version, "numpy": "2"}} for version in ("2.10", "2.11")]

    assert causes([old], [new], notes) == [
        "cuBLAS chose another kernel: `nvjet_tst_128x256` → `cutlass_80_gemm`",
        "torch 2.10 → 2.11",
    ]


def test_a_new_launch_before_a_vendors_kernel_is_not_taken_for_its_successor():
    old, new = Operation("nvjet_tst_NNT"), Operation("nvjet_tst_TNT")
    layout, convolutions = (
        Operation("cudnn::nchwToNhwcKernel()"),
        [Operation(f"xmma_fprop_{n}") for n in "ab"],
    )

    assert causes([old], [CAST, new]) == [
        "cuBLAS chose another kernel: `nvjet_tst_NNT` → `nvjet_tst_TNT`",
        "launches 2 kernels, was 1: new `elementwise_kernel`",
    ]
    assert causes(convolutions[:1], [layout, convolutions[1]])[0].endswith("`xmma_fprop_a` → `xmma_fprop_b`")


def test_a_fusion_names_what_came_and_what_went():
    assert causes([MATMUL, CAST], [Operation("fused")]) == [
        "launches 1 kernel, was 2: new `fused`, dropped `matmul`, `elementwise_kernel`"
    ]


def test_long_names_are_cut_where_they_agree():
    name = "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize128x64x8_stage3_warpsize2x2x1_ffma_aligna{}_cublas"
    (sentence,) = causes([Operation(name.format(4))], [Operation(name.format(1))])

    assert "aligna4" in sentence and "aligna1" in sentence


@pytest.mark.parametrize(("size_bytes", "place"), [(8192, 1), (1 << 30, 0)])
def test_a_fill_of_another_size_leads_only_if_the_difference_takes_time(size_bytes, place):
    told = causes([FILL, MATMUL], [replace(FILL, size_bytes=size_bytes), replace(MATMUL, spill_bytes=24)])

    assert told[place] == f"fill of {size_bytes:,} bytes: was 4,096 bytes"


def test_half_a_double_is_not_shown_as_a_number():
    tenth, third = (
        Operation("k", arguments=(words,)) for words in ("9999999a 3fb99999", "55555555 3fd55555")
    )

    assert causes([tenth], [third]) == ["`k`: another value of argument 1"]


def test_a_source_hash_yields_to_complete_traces_only():
    notes = [{"code_hash": letter * 12} for letter in "ab"]
    partial = [Trace((MATMUL,), ("its code is unknown",))]

    assert causes([MATMUL], [MATMUL], notes) == ["same device code"]
    assert what_changed(notes[:1], notes[1:], partial, partial) == [
        "the same launches as far as is known, but its code is unknown",
        "kernel code aaaaaaaa → bbbbbbbb",
    ]


def test_an_autotuner_that_wavers_is_named():
    one, other = Trace((MATMUL,)), Trace((CAST,))

    assert what_changed([], [], [one] * 3, [other, one, one]) == [
        "the launches of the head differ from process to process"
    ]


def test_a_long_model_gets_a_short_answer():
    before, after = ([Operation(f"k{n}", registers=count) for n in range(2000)] for count in (32, 40))

    assert causes(before, after)[6:] == ["and 1994 more changes to the launches"]


def test_a_name_is_shortened_to_the_function():
    assert short_name(Operation("void (anonymous namespace)::scan<a<b>, (c)2>(d<e>*)")) == "scan"


OPERATIONS = st.lists(
    st.builds(
        Operation,
        name=st.sampled_from(["a", "b", "void a<1>()", "void a<2>()"]),
        kind=st.sampled_from(["kernel", "copy"]),
        code=st.sampled_from("xy"),
        arguments=st.lists(st.sampled_from(["1", "? ?", "@4 ^", "0 1 2"]), min_size=1, max_size=2).map(tuple),
    ),
    min_size=1,
    max_size=4,
)


@given(OPERATIONS, OPERATIONS)
def test_each_operation_is_paired_once_and_any_difference_is_told(before, after):
    pairs = pair_operations(Trace(tuple(before)), Trace(tuple(after)))
    told = causes(before, after)

    assert [pair.after for pair in pairs if pair.after] == after
    assert sorted(repr(pair.before) for pair in pairs if pair.before) == sorted(map(repr, before))
    assert told
    assert (told == ["same device code"]) == (before == after)


@pytest.mark.parametrize(
    ("words", "told"),
    [(("3f800000", "40000000"), "1 → 2"), (("20000000", "40000000"), "536870912 → 1073741824")],
)
def test_both_values_of_an_argument_are_read_as_one_type(words, told):
    assert causes(*([Operation("k", arguments=(word,))] for word in words)) == [f"`k`: argument 1 {told}"]


def test_code_that_one_side_lacks_is_a_gap_and_no_change():
    blind = Trace((replace(MATMUL, code=""),), ("CUPTI is missing",))

    assert what_changed([], [], [Trace((MATMUL,))], [blind]) == [
        "the same launches as far as is known, but CUPTI is missing"
    ]
