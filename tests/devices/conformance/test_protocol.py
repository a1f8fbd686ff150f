"""What devices.protocol promises, on every device."""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpubench.devices.arrays import host_bytes
from gpubench.devices.memory import Arena, download, upload
from gpubench.devices.protocol import Gpu
from gpubench.model.errors import CompileError, DeviceError, Unsupported
from gpubench.model.gemm import Gemm
from tests.support.device_process import TARGETS, Isolated, locate, on_device, open_first

ONE = (1, 1, 1)
SOURCE = """
struct Odd { char tag; double value; int more[3]; };

extern "C" __global__ void arguments(double* out, int a, double b, unsigned c, Odd d, float e, long long f) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d.tag + d.value + d.more[2], out[4] = e, out[5] = f;
}

extern "C" __global__ void places(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int place = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[place] = place;
}

// Reverses 256 values by way of the far end of the dynamic shared memory.
extern "C" __global__ void __launch_bounds__(256) reverse(int* values, int words) {
  extern __shared__ int dynamic[];
  __shared__ int fixed[256];
  dynamic[words - 1 - threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  fixed[threadIdx.x] = dynamic[words - 256 + threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = fixed[threadIdx.x ^ 1];
}

extern "C" __global__ void count(int* total) { atomicAdd(total, 1); }

extern "C" __global__ void hold(volatile int* flag) {
  while (!*flag) {
#ifdef __HIP_DEVICE_COMPILE__
    __builtin_amdgcn_s_sleep(8);
#endif
  }
}
"""


@pytest.fixture(scope="module", params=TARGETS)
def device(request):
    backend, environment = locate(request.param)
    with Isolated(environment) as process:
        yield process.hold(open_first, backend)


def gpu_only(device):
    if not isinstance(device, Gpu):
        pytest.skip("the CPU has no kernels, events or graphs")


def compiled(device, source, include=()):
    gpu_only(device)
    return device.compiler.compile(source, "probe.hip", device.info.architecture, include)


@cache
def kernel(device, name):
    module = _module(device)
    return device.function(module, name)


@cache
def _module(device):
    binary = compiled(device, SOURCE)
    return device.load(binary)


def read(device, address, count, dtype=np.int32):
    return download(device, address, count * np.dtype(dtype).itemsize).view(dtype)


@on_device
def test_it_describes_itself(device):
    info = device.info
    assert info.name and info.uuid and ":" not in info.architecture, info
    assert info.compute_units > 0 and info.card.cache_bytes > 0, info
    assert info.wave_size in (1, 32, 64), info
    assert 0 < device.free_bytes() <= info.memory_bytes


@pytest.mark.parametrize("blocking", [False, True])
@on_device
def test_a_pitched_copy_leaves_the_padding_alone(device, blocking):
    values = np.arange(5 * 48, dtype=np.uint8).reshape(5, 48)
    with Arena(device) as arena:
        source, target = arena.put(values), arena.put(np.full_like(values, 7))
        device.copy_2d(target, source, 33, 5, 48, blocking=blocking)
        device.wait_all()
        copied = read(device, target, values.size, np.uint8).reshape(5, 48)
    assert_array_equal(copied[:, :33], values[:, :33])
    assert_array_equal(copied[:, 33:], 7)


@pytest.mark.parametrize("blocking", [False, True])
@pytest.mark.parametrize("bits", [8, 16, 32])
@on_device
def test_memset_counts_elements_and_takes_a_pattern_with_its_top_bit_set(device, bits, blocking):
    value, dtype = 0xF1E2D3C4 >> (32 - bits), f"uint{bits}"
    with Arena(device) as arena:
        address = arena.put(np.zeros(40, dtype))
        device.memset(address, value, bits, 37, blocking=blocking)
        device.wait_all()
        assert_array_equal(read(device, address, 40, dtype), [value] * 37 + [0] * 3)


@on_device
def test_running_out_of_memory_is_an_error_that_the_device_survives(device):
    with pytest.raises((DeviceError, MemoryError)):
        device.allocate(2 * device.info.memory_bytes, "device")
    with Arena(device) as arena:
        assert_array_equal(read(device, arena.put(np.int32([4, 2])), 2), [4, 2])


@pytest.mark.parametrize("library", ["blas", "blaslt"])
@on_device
def test_one_gemm_plan_serves_any_addresses(device, library):
    gemm = device.plan_gemm(Gemm(16, 8, 32, alpha=2.0), library)
    with Arena(device) as arena:
        for factor in (1, 3):
            a, b = np.full((32, 16), factor, np.float32), np.arange(256, dtype=np.float32).reshape(8, 32)
            d = arena.allocate(16 * 8 * 4)
            gemm.launch({"a": arena.put(a), "b": arena.put(b), "d": d})
            assert_array_equal(read(device, d, 128, np.float32).reshape(8, 16), 2 * b @ a)
    gemm.close()
    assert gemm.notes["library"]


@pytest.mark.parametrize("candidate", [-1, 100_000])
@on_device
def test_a_candidate_past_either_end_is_unsupported(device, candidate):
    with pytest.raises(Unsupported, match=r"no candidate|one algorithm"):
        device.plan_gemm(Gemm(64, 64, 64, dtype="f16"), "blaslt", candidate)


@on_device
def test_arguments_of_mixed_sizes_arrive_intact(device):
    odd = np.zeros(1, np.dtype([("tag", "i1"), ("value", "f8"), ("more", "i4", 3)], align=True))
    odd[0] = 1, 0.5, (0, 0, 20)
    with Arena(device) as arena:
        out = arena.allocate(48)
        arguments = [
            ctypes.c_void_p(out),
            ctypes.c_int32(-3),
            ctypes.c_double(2.25),
            ctypes.c_uint32(2**32 - 1),
            (ctypes.c_ubyte * odd.nbytes).from_buffer_copy(odd.tobytes()),
            ctypes.c_float(0.75),
            ctypes.c_int64(-(2**40)),
        ]
        function = kernel(device, "arguments")
        device.launch(function, ONE, ONE, 0, arguments)
        assert_array_equal(read(device, out, 6, np.float64), [-3, 2.25, 2**32 - 1, 21.5, 0.75, -(2**40)])


@on_device
def test_grids_and_blocks_have_three_dimensions(device):
    function = kernel(device, "places")
    with Arena(device) as arena:
        out = arena.put(np.full(24 * 30, -1, np.int32))
        device.launch(function, (2, 3, 4), (5, 3, 2), 0, [ctypes.c_void_p(out)])
        assert_array_equal(read(device, out, 24 * 30), np.arange(24 * 30))


@on_device
def test_a_block_may_use_all_the_shared_memory(device):
    function = kernel(device, "reverse")
    dynamic_bytes = device.info.shared_bytes - function.shared_bytes
    device.allow_shared(function, dynamic_bytes)
    with Arena(device) as arena:
        values = arena.put(np.arange(256, dtype=np.int32))
        arguments = [ctypes.c_void_p(values), ctypes.c_int32(dynamic_bytes // 4)]
        device.launch(function, ONE, (256, 1, 1), dynamic_bytes, arguments)
        assert_array_equal(read(device, values, 256), 255 - (np.arange(256) ^ 1))
    assert function.shared_bytes >= 1024 and function.registers > 0 and function.spill_bytes == 0, function
    assert (
        1 <= device.resident_blocks(function, 256, dynamic_bytes) < device.resident_blocks(function, 256, 0)
    )


@pytest.mark.parametrize(("threads", "shared_bytes"), [(2048, 0), (512, 0), (256, 1 << 20)])
@on_device
def test_a_launch_beyond_a_limit_is_an_error(device, threads, shared_bytes):
    function = kernel(device, "reverse")
    with pytest.raises(DeviceError, match="LaunchKernel"):
        device.launch(function, ONE, (threads, 1, 1), shared_bytes, [ctypes.c_void_p(), ctypes.c_int32()])


@on_device
def test_a_missing_function_and_a_bad_binary_are_errors(device):
    with pytest.raises(DeviceError, match="GetFunction"):
        kernel(device, "missing")
    with pytest.raises(DeviceError, match="LoadData"):
        device.load(b"not a code object" + bytes(4096))


@on_device
def test_a_compile_error_holds_the_file_the_line_and_the_cause(device):
    with pytest.raises(CompileError, match=r"(?s)probe\.hip.2\b.*nonsense"):
        compiled(device, '\nextern "C" __global__ void broken() { nonsense(); }')


@on_device
def test_include_folders_reach_a_compiler_used_from_several_threads(device, tmp_path):
    gpu_only(device)
    (tmp_path / "with space").mkdir()
    (tmp_path / "with space" / "base.h").write_text("#define BASE 40\n")
    source = '#include "base.h"\nextern "C" __global__ void answer(int* out) { *out = BASE + MORE; }'
    with ThreadPoolExecutor() as pool:
        binaries = list(
            pool.map(lambda n: compiled(device, source.replace("MORE", n), [tmp_path / "with space"]), "12")
        )
    with Arena(device) as arena:
        out = arena.allocate(4)
        for binary, expected in zip(binaries, (41, 42), strict=True):
            device.launch(device.function(device.load(binary), "answer"), ONE, ONE, 0, [ctypes.c_void_p(out)])
            assert_array_equal(read(device, out, 1), expected)


@on_device
def test_work_waits_behind_a_kernel_that_spins_on_pinned_memory(device):
    hold = kernel(device, "hold")
    start, stop = device.create_event(), device.create_event()
    with Arena(device) as arena:
        pinned, source = arena.allocate(8, "pinned"), arena.put(np.int32([9]))
        words = host_bytes(pinned, 8).view(np.int32)
        words[:] = 0
        device.record(start)
        device.launch(hold, ONE, ONE, 0, [ctypes.c_void_p(pinned)])
        try:
            device.copy(pinned + 4, source, 4)
            device.record(stop)
            time.sleep(0.02)
            assert words[1] == 0
            with pytest.raises(DeviceError, match=r"NotReady|NOT_READY"):
                device.elapsed_s(start, stop)
        finally:
            words[0] = 1
        device.wait()
        assert words[1] == 9
    assert device.elapsed_s(start, stop) > 0
    device.destroy_event(start)
    device.destroy_event(stop)


@on_device
def test_a_graph_runs_only_when_replayed_and_keeps_its_arguments(device):
    count = kernel(device, "count")
    with Arena(device) as arena:
        total = arena.put(np.int32([0]))
        argument = ctypes.c_void_p(total)
        graph = device.capture(
            lambda: [device.launch(count, (2, 1, 1), (3, 1, 1), 0, [argument]) for _ in "ab"]
        )
        argument.value = None
        assert_array_equal(read(device, total, 1), 0)
        device.replay(graph)
        device.replay(graph)
        assert_array_equal(read(device, total, 1), 24)
        device.destroy_graph(graph)


@pytest.mark.parametrize("fault", ["raises", "waits"])
@on_device
def test_the_stream_works_again_after_a_failed_capture(device, fault):
    gpu_only(device)
    with pytest.raises(ZeroDivisionError if fault == "raises" else DeviceError):
        device.capture((lambda: 1 / 0) if fault == "raises" else device.wait)
    with Arena(device) as arena:
        address = arena.allocate(4)
        upload(device, address, np.int32([5]))
        assert_array_equal(read(device, address, 1), 5)


@on_device
def test_telemetry_names_the_driver_and_holds_only_believable_figures(device):
    notes = device.telemetry()
    assert notes.get("driver") or notes.get("blas_threads"), notes
    for name in ("clock_mhz", "memory_clock_mhz", "power_w", "temperature_c"):
        assert 0 <= notes.get(name, 0) < 20_000, notes
