"""The stand-in is evidence only if it can say no, and if its matrix cores are AMD's."""

import ctypes
from functools import cache

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpubench.devices.memory import Arena, download
from gpubench.model.errors import CompileError, DeviceError
from tests.support import standin
from tests.support.device_process import Isolated, on_device, open_first

pytestmark = pytest.mark.hip
SOURCE = """
typedef _Float16 f16 __attribute__((vector_size(8)));
typedef short bf16 __attribute__((vector_size(8)));
typedef float sums16 __attribute__((vector_size(16)));
typedef float sums32 __attribute__((vector_size(64)));
#define MFMA(type, size, name)                                                            \\
  extern "C" __global__ void type##_##size(type* a, type* b, sums##size* d) {             \\
    const int lane = threadIdx.x;                                                         \\
    d[lane] = __builtin_amdgcn_mfma_f32_##name(a[lane], b[lane], d[lane], 0, 0, 0);       \\
  }
MFMA(f16, 16, 16x16x16f16) MFMA(f16, 32, 32x32x8f16)
MFMA(bf16, 16, 16x16x16bf16_1k) MFMA(bf16, 32, 32x32x8bf16_1k)

extern "C" __global__ void neighbours(int* out, int with_barrier) {
  extern __shared__ int values[];
  values[threadIdx.x] = __shfl_xor(int(threadIdx.x), 1);
  if (with_barrier) __syncthreads();
  out[threadIdx.x] = values[127 - threadIdx.x];
}

// Each block waits for the next one, so all of them must be resident.
extern "C" __global__ void chain(int* done) {
  __shared__ int own;
  own = blockIdx.x;
  while (blockIdx.x + 1 < gridDim.x && !atomicAdd(done + blockIdx.x + 1, 0)) __builtin_amdgcn_s_sleep(1);
  __syncthreads();
  atomicExch(done + blockIdx.x, own + 1);
}
"""


@pytest.fixture(scope="module")
def device():
    with Isolated(standin.environment()) as process:
        yield process.hold(open_first, "hip")


@cache
def module(device):
    return device.load(device.compiler.compile(SOURCE, "probe.hip", "gfx942", ()))


def run(device, name, blocks, threads, *values, shared_bytes=0):
    """The last array, after the kernel."""
    with Arena(device) as arena:
        arrays = [(arena.put(v), v) for v in values if isinstance(v, np.ndarray)]
        arguments = [ctypes.c_void_p(address) for address, _ in arrays]
        arguments += [ctypes.c_int32(v) for v in values[len(arrays) :]]
        device.launch(
            device.function(module(device), name), (blocks, 1, 1), (threads, 1, 1), shared_bytes, arguments
        )
        address, last = arrays[-1]
        return download(device, address, last.nbytes).view(last.dtype).reshape(last.shape)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize(("size", "depth"), [(16, 16), (32, 8)])
@on_device
def test_mfma_has_amds_lane_layout(device, dtype, size, depth):
    random = np.random.default_rng(0)
    a, b, c = (random.integers(-8, 9, shape) for shape in ((size, depth), (depth, size), (size, size)))
    # From element to lane and register: the other direction of the calculator's two tables.
    i, k = np.indices(a.shape)
    a_lanes, b_lanes = np.zeros((2, 64, 4), np.float16 if dtype == "f16" else ml_dtypes.bfloat16)
    a_lanes[size * (k // 4) + i, k % 4], b_lanes[size * (k // 4) + i, k % 4] = a, b.T
    i, j = np.indices(c.shape)
    place = (16 * (i // 4) + j, i % 4) if size == 16 else (32 * (i // 4) % 64 + j, 4 * (i // 8) + i % 4)
    c_lanes = np.zeros((64, size * size // 64), np.float32)
    c_lanes[place] = c

    assert_array_equal(run(device, f"{dtype}_{size}", 1, 64, a_lanes, b_lanes, c_lanes)[place], a @ b + c)


@on_device
def test_rdna_has_no_mfma_and_a_binary_suits_one_architecture(device):
    with pytest.raises(CompileError, match="mfma"):
        device.compiler.compile(SOURCE, "probe.hip", "gfx1100", ())
    with pytest.raises(DeviceError, match="hipErrorNoBinaryForGpu"):
        device.load(device.compiler.compile("", "empty.hip", "gfx1100", ()))


@on_device
def test_a_missing_barrier_gives_a_wrong_result(device):
    right, racy = (
        run(device, "neighbours", 1, 128, np.zeros(128, np.int32), n, shared_bytes=512) for n in (1, 0)
    )
    assert_array_equal(right, (127 - np.arange(128)) ^ 1)
    assert (racy != right).any()


@on_device
def test_resident_blocks_can_wait_for_each_other_and_keep_their_own_shared_memory(device):
    assert_array_equal(run(device, "chain", 6, 2, np.zeros(6, np.int32)), np.arange(6) + 1)


@pytest.mark.parametrize(
    ("mistake", "status"),
    [
        ({}, "SUCCESS"),
        ({"lda": 7}, "INVALID_VALUE"),
        ({"ldc": 4096}, "INVALID_VALUE"),  # past the end of the allocation
        ({"m": -1}, "INVALID_VALUE"),
        ({"compute": "HIPBLAS_COMPUTE_64F"}, "NOT_SUPPORTED"),
        ({"compute": "HIPBLAS_COMPUTE_32F_FAST_TF32"}, "NOT_SUPPORTED"),
        ({"operation": 0}, "INVALID_ENUM"),  # cuBLAS's value for "as stored"
    ],
)
@on_device
def test_a_gemm_with_a_wrong_argument_is_rejected(device, mistake, status):
    from rocm.bindings import hipblas

    given = {"m": 8, "lda": 8, "ldc": 8, "operation": 111, "compute": "HIPBLAS_COMPUTE_32F", **mistake}
    # Through ctypes, since hip-python refuses a value that is not in its enums.
    gemm = ctypes.CDLL(standin.build("cpu") / "lib" / "libhipblas.so").hipblasGemmStridedBatchedEx
    handle, one, stride = (
        ctypes.c_void_p(int(hipblas.hipblasCreate()[1])),
        ctypes.c_float(1),
        ctypes.c_int64(0),
    )
    with Arena(device) as arena:
        x = ctypes.c_void_p(arena.allocate(256))
        found = gemm(
            handle, given["operation"], 111, given["m"], 8, 8, ctypes.byref(one), x, 0, given["lda"], stride,
            x, 0, 8, stride, ctypes.byref(one), x, 0, given["ldc"], stride, 1,
            hipblas.hipblasComputeType_t[given["compute"]], 160,
        )  # fmt: skip
    assert hipblas.hipblasStatus_t(found).name == f"HIPBLAS_STATUS_{status}", found


@on_device
def test_a_transfer_past_an_allocation_and_a_wrong_free_are_rejected(device):
    with Arena(device) as arena:
        small, large = arena.allocate(256), arena.allocate(1024)
        for mistake in (
            lambda: device.copy(small, large, 257),
            lambda: device.copy_2d(small, large, 8, 3, 128),
            lambda: device.memset(small, 0, 32, 65),
            lambda: device.free(small, "pinned"),
        ):
            with pytest.raises(DeviceError, match="hipErrorInvalidValue"):
                mistake()
