"""Small result files in other tools' formats. The figures are invented."""

import json

from gpubench.formats.results.cases import as_cases
from gpubench.formats.results.reading import read_source
from gpubench.formats.results.records import Record, ResultSource

BANNER = """\
hipBLASLt version: 1000
Query device success: there are 1 devices. (Target device ID is 0)
Device ID 0 : AMD Instinct MI300X gfx942:sramecc+:xnack-
with 206.1 GB memory, max. SCLK 2100 MHz, max. MCLK 1300 MHz, compute capability 9.4
maxGridDimX 2147483647, sharedMemPerBlock 65.5 KB, maxThreadsPerBlock 1024, warpSize 64

"""

# 1000 cubed in 1 ms is 2000 GFLOP/s.
_HIPBLASLT = {
    **{
        "transA": "T",
        "transB": "N",
        "grouped_gemm": 0,
        "batch_count": 1,
        "m": 1000,
        "n": 1000,
        "k": 1000,
        "alpha": 1,
        "lda": 1000,
    },
    **{
        "stride_a": 10**6,
        "beta": 0,
        "ldb": 1000,
        "stride_b": 10**6,
        "ldc": 1000,
        "stride_c": 10**6,
        "ldd": 1000,
        "stride_d": 10**6,
    },
    **{
        "a_type": "f16_r",
        "b_type": "f16_r",
        "c_type": "f16_r",
        "d_type": "f16_r",
        "compute_type": "f32_r",
        "scaleA": 0,
    },
    **{
        "scaleB": 0,
        "activation_type": "none",
        "bias_vector": 0,
        "bias_type": "non-supported type",
        "rotating_buffer": 0,
    },
    **{"hipblaslt-Gflops": 2000, "hipblaslt-GB/s": 5.58794, "us": 1000},
}
_ROCBLAS = {
    "transA": "N",
    "transB": "T",
    "M": 1000,
    "N": 1000,
    "K": 1000,
    "alpha": 1,
    "lda": 1000,
    "beta": 0,
    "ldb": 1000,
    "ldc": 1000,
}
_CK_PROBLEM = {
    **{
        "split_k": 1,
        "m": 1000,
        "n": 1000,
        "k": 1000,
        "stride_a": 1000,
        "stride_b": 1000,
        "stride_c": 1000,
        "dtype_a": "fp16",
    },
    **{
        "dtype_b": "fp16",
        "dtype_acc": "fp32",
        "dtype_c": "fp16",
        "layout_a": "RowMajor",
        "layout_b": "ColumnMajor",
    },
    **{"layout_c": "RowMajor", "structured_sparsity": 0},
}


def records(text, precision=None):
    return [item for item in read_source(ResultSource("file", text, precision)) if isinstance(item, Record)]


def cases(text, precision=None):
    return [record.measurement for record in as_cases(records(text, precision))]


def table(cells, prefix="", indent=""):
    cells = {name: value for name, value in cells.items() if value is not None}
    return f"{prefix}{','.join(cells)}\n{indent}{','.join(map(str, cells.values()))}\n"


def hipblaslt(prefix="[0]:", solution=None, **cells):
    below = f"    --Solution index: {len(solution)}\n    --Solution name:  {solution}\n" if solution else ""
    return table(_HIPBLASLT | cells, prefix, "    ") + below


def rocblas(us=1000, gflops=2000, **cells):
    return table(_ROCBLAS | cells | {"rocblas-Gflops": f" {gflops}", "us": f" {us}"})


def rocroller_csv(**cells):
    rates = {"hipblaslt-Gflops": None, "hipblaslt-GB/s": None, "us": None}
    empty = dict.fromkeys(
        ["grouped_gemm", "lda", "stride_a", "ldb", "ldc", "ldd", "bias_vector", "bias_type"], ""
    )
    types = {"a_type": "half", "b_type": "half", "c_type": "half", "d_type": "half", "compute_type": "f32"}
    last = {"rocroller-Gflops": 2e6, "gbs": 6000, "US": 1000.0, "macro_tile": "64x64x32", "extra_fields": ""}
    return table(_HIPBLASLT | rates | empty | types | last | cells)


def rocroller(layout="nested", times=(900_000, 1_000_000, 1_100_000), dtype="half", **changes):
    def section(values, indent=""):
        return "".join(f"{indent}{key}: {changes.get(key, value)}\n" for key, value in values.items())

    sizes = {"M": 1000, "N": 1000, "K": 1000, "alpha": 1, "beta": 0}
    types = {
        "type_A": dtype,
        "type_B": dtype,
        "type_C": dtype,
        "type_D": dtype,
        "type_acc": "float",
        "trans_A": "T",
    }
    types |= {"trans_B": "N", "scale_A": "None", "scale_B": "None", "scaleBlockSize": -1}
    solution = {
        "mac_m": 64,
        "mac_n": 64,
        "mac_k": 32,
        "scheduler": "Priority",
        "prefetch": "true",
        "streamK": "false",
    }
    run = {
        "numOuter": 1,
        "numInner": 3,
        "kernelExecute": list(times),
        "checked": "true",
        "correct": "true",
        "rnorm": 1e-5,
    }
    if layout == "old":
        body = "client: GEMMv00\n" + section(sizes | types | solution | run)
    elif layout == "flat":
        twice = "types:\n" + section(types, "  ")
        body = "resultType: GEMM\n" + section(sizes) + twice + section(solution) + twice + section(run)
    else:
        inner = "  types:\n" + section(types, "    ")
        body = f"resultType: GEMM\nproblem:\n{section(sizes, '  ')}{inner}solution:\n"
        body += f"{section(solution | {'streamK': 'None'}, '  ')}{inner}benchmark:\n{section(run, '  ')}"
    return f"---\n{body}...\n"


def _ck_metrics(latency_ms, tflops):
    return {"latency(ms)": latency_ms, "tflops(TFlops)": tflops, "bandwidth(GB/s)": 6.0}


def ck_csv(name="gemm_a", latency_ms=1.0, tflops=2.0, **problem):
    start = {"rocm_version": "7.0.0", "device_name": "gfx942"}
    return table(
        start
        | _CK_PROBLEM
        | problem
        | {"name": name}
        | _ck_metrics(latency_ms, tflops)
        | {"metric": "latency"}
    )


def ck_json(name="gemm_a", latency_ms=1.0, tflops=2.0, **problem):
    sizes = _CK_PROBLEM | {"structured_sparsity": False} | problem
    return (
        json.dumps({"name": name, "problem": sizes, "perf_result": _ck_metrics(latency_ms, tflops)}, indent=1)
        + "\n"
    )


def hip_tests(name="hipMemcpy_HostToDevice/1000000/host pinned/device malloc/10/100", mean_ms=1.0):
    figures = f"Average time: {mean_ms:.6f} ms, Standard deviation: 0.010000 ms, Fastest: 0.900000 ms"
    return f"{'Performance_' + name:<110}\t|\t{figures}, Slowest: 1.200000 ms\n"


def miopen():
    ratios = {f"{name}_exec_time_ratio": 1.25 for name in ("min", "max", "mean", "median")}
    return table({"KernelAndTestInfo": "Scale_float", **ratios, "SD_ocl": 0.001, "SD_hip": 0.002})


def nvbench(values=None, **state):
    values = {"nv/cold/time/gpu/mean": 1e-3, "nv/cold/sample_size": 100} | (values or {})
    summaries = [
        {"tag": tag, "data": [{"name": "value", "type": "float64", "value": str(value)}]}
        for tag, value in values.items()
    ]
    states = [{"name": "Device=0 T=I16", "device": 0, "summaries": summaries, "is_skipped": False} | state]
    device = {
        "id": 0,
        "name": "Example GPU",
        "global_memory_bus_bandwidth": 960 * 10**9,
        "l2_cache_size": 96 << 20,
    }
    document = {"meta": {"version": {"json": {"major": 1}}}, "devices": [device]}
    return json.dumps(document | {"benchmarks": [{"name": "fill", "states": states}]}, indent=1) + "\n"


def google_benchmark(*rows):
    default = {"name": "gemm/64/manual_time", "real_time": 1000.0, "cpu_time": 5.0, "time_unit": "us"}
    return json.dumps({"context": {}, "benchmarks": [default | row for row in rows or [{}]]}, indent=1) + "\n"


def pytest_benchmark(commit="unversioned", dirty=False, **stats):
    stats = {"mean": 1e-3, "median": 9e-4, "iterations": 5} | stats
    entry = {"name": "test_gemm", "fullname": "test_a.py::test_gemm", "params": None, "stats": stats}
    return json.dumps({"commit_info": {"id": commit, "dirty": dirty}, "benchmarks": [entry]}, indent=1) + "\n"


# Each holds one case whose mean is 1 ms.
TABLES = {
    "hipblaslt": hipblaslt(prefix=""),
    "rocblas": rocblas(a_type="f32_r"),
    "rocroller-csv": rocroller_csv(),
    "ck-csv": ck_csv(),
}
SAMPLES = TABLES | {
    "hipblaslt-log": BANNER + hipblaslt(),
    "rocroller": rocroller(),
    "ck-json": ck_json(),
    "hip-tests": hip_tests(),
    "nvbench": nvbench(),
    "google-benchmark": google_benchmark(),
    "pytest-benchmark": pytest_benchmark(),
}
